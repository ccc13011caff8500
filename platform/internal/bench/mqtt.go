package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"
)

// The rates that the targets name, and the bounds of the search for the highest, in messages a second.
const (
	lightRate   = 1_000
	steadyRate  = 10_000
	highestRate = 320_000
)

// promptly is how soon after its schedule ends a load must have been sent and answered.
const promptly = 100 * time.Millisecond

func mqtt(b *bench) error {
	ours, err := startRelay(b, func(broker string) (*process, string, error) {
		if err := b.write("model.xml", relayModel(broker)); err != nil {
			return nil, "", err
		}
		engine, err := b.serve("model.xml")
		return engine, "the platform", err
	})
	if err != nil {
		return err
	}
	defer ours.close()
	relays := []*relayTest{ours}
	theirs, err := startRelay(b, func(broker string) (*process, string, error) { return startNodeRED(b, broker) })
	switch {
	case errors.Is(err, exec.ErrNotFound):
		b.note(fmt.Sprintf("No comparison with Node-RED: %v.", err))
	case err != nil:
		return err
	default:
		defer theirs.close()
		relays = append(relays, theirs)
	}
	if err := measureRelays(b, relays); err != nil {
		return err
	}

	cpu := row{measure: "messages a CPU-second at 10,000 a second", figure: grouped(ours.perCPUSecond), target: "≥ 2 × Node-RED"}
	rate := row{measure: "highest rate a second without loss", figure: ours.rate(), target: "> Node-RED"}
	p99 := row{measure: "p99 latency at 1,000 a second", figure: spread(ours.p99s, micros), target: "< Node-RED"}
	resident := row{measure: "peak memory up to 10,000 a second", figure: mebibytes(ours.resident), target: "≤ 50 MiB", met: met(ours.resident <= 50*mib)}
	if theirs != nil {
		cpu.peer, cpu.met = "Node-RED "+grouped(theirs.perCPUSecond), met(ours.perCPUSecond >= 2*theirs.perCPUSecond)
		rate.peer, rate.met = "Node-RED "+theirs.rate(), met(median(ours.highest) > median(theirs.highest))
		p99.peer, p99.met = "Node-RED "+spread(theirs.p99s, micros), met(median(ours.p99s) < median(theirs.p99s))
		resident.peer = "Node-RED " + mebibytes(theirs.resident)
		b.note("The peer is " + theirs.name + ", with a switch node and a range node.")
	}
	b.report(cpu, rate, p99, resident)
	b.note(fmt.Sprintf("Rate and latency are the median and the range of %d runs. Rates count inputs. Latency includes both passes through the broker. "+
		"A rate counts if every output has arrived %v after the last input was due.", len(ours.highest), promptly))
	return nil
}

// spread gives the median of some figures, and their range.
func spread(figures []float64, format func(float64) string) string {
	return fmt.Sprintf("%s (%s to %s)", format(median(figures)), format(slices.Min(figures)), format(slices.Max(figures)))
}

func relayModel(broker string) string {
	fields := func(of string) string { return input(of, "id", "id") + input(of, "t", "t") + input(of, "temp", "temp") }
	at := parameter("broker", "tcp://"+broker) + parameter("qos", "0")
	return model("mqtt",
		agent("sensor", "mqtt.subscribe", 0, at, parameter("topic", inTopic), parameter("fields", "id:int t:int temp:float")),
		agent("hot", "expr", 0, fields("sensor"), parameter("when", fmt.Sprint("temp > ", threshold)),
			parameter("id", "id"), parameter("t", "t"), parameter("temp", "temp * 1.8 + 32")),
		agent("out", "mqtt.publish", 0, fields("hot"), at, parameter("topic", outTopic)))
}

// A relayTest loads one engine through a broker of its own, and keeps its figures.
type relayTest struct {
	*load
	name           string
	broker, engine *process

	perCPUSecond, resident float64
	// These have an element for each run.
	p99s, highest []float64
	// limit says what ended the latest search for the highest rate.
	limit string
}

func (r *relayTest) rate() string { return spread(r.highest, grouped[float64]) + "; " + r.limit }

// startRelay returns once the engine answers.
func startRelay(b *bench, start func(broker string) (engine *process, name string, err error)) (*relayTest, error) {
	broker, err := startBroker(b)
	if err != nil {
		return nil, err
	}
	r := &relayTest{broker: broker.process}
	if r.engine, r.name, err = start(broker.addr); err != nil {
		return nil, err
	}
	if r.load, err = newLoad(b.ctx, broker.addr); err != nil {
		return nil, err
	}
	if err := b.await(r.engine, r.probe); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// measureRelays lets the engines take turns, so that a slow minute of the machine hits them alike.
// The searches come last, since their backlogs would disturb latency and memory.
func measureRelays(b *bench, relays []*relayTest) error {
	runs, length := sized(b, 5, 2), sized(b, 3*time.Second, 300*time.Millisecond)
	for _, stage := range []struct {
		runs    int
		measure func(*relayTest, time.Duration) error
	}{{1, (*relayTest).measureCPU}, {runs, (*relayTest).measureLatency}, {runs, (*relayTest).measureRate}} {
		for range stage.runs {
			for _, r := range relays {
				if err := stage.measure(r, length); err != nil {
					return fmt.Errorf("%s: %w", r.name, err)
				}
			}
		}
	}
	return nil
}

func (r *relayTest) measureCPU(length time.Duration) error {
	if _, err := r.lossless(steadyRate, length); err != nil { // the warm-up
		return err
	}
	t, err := r.lossless(steadyRate, length)
	r.perCPUSecond = float64(t.sent) / (t.engineCores * t.took.Seconds())
	return err
}

// measureLatency also notes the peak of memory so far.
func (r *relayTest) measureLatency(length time.Duration) error {
	t, err := r.lossless(lightRate, length)
	if err != nil {
		return err
	}
	u, err := r.engine.usage()
	r.p99s, r.resident = append(r.p99s, percentile(t.latencies, 99)), u.peak
	return err
}

// measureRate saves time by searching from the median so far, in small strides.
func (r *relayTest) measureRate(length time.Duration) error {
	first, stride := 2.0*steadyRate, 2.0
	if before := median(r.highest); before > 0 {
		first, stride = before, 1.125
	}
	r.limit = "limit: the end of the search"
	rate, err := search(first, stride, func(rate float64) (bool, error) {
		t, err := r.try(rate, length/2)
		if err != nil || t.sustained() {
			return true, err
		}
		r.limit = t.limit()
		return false, nil
	})
	r.highest = append(r.highest, rate)
	return err
}

// A trial is a burst, with the share of a core that each party used.
type trial struct {
	burst
	engineCores, brokerCores, loadCores float64
}

func (r *relayTest) try(rate float64, length time.Duration) (t trial, err error) {
	before, err := cpuTime(os.Getpid())
	if err != nil {
		return t, err
	}
	cores, err := coresDuring(func() (err error) {
		t.burst, err = r.send(rate, length)
		return err
	}, r.engine, r.broker)
	if err != nil {
		return t, err
	}
	after, err := cpuTime(os.Getpid())
	t.engineCores, t.brokerCores, t.loadCores = cores[0], cores[1], (after-before).Seconds()/t.took.Seconds()
	return t, err
}

func (r *relayTest) lossless(rate float64, length time.Duration) (trial, error) {
	t, err := r.try(rate, length)
	if err == nil && t.lost > 0 {
		err = fmt.Errorf("%d outputs were lost at %s messages a second", t.lost, grouped(rate))
	}
	return t, err
}

func (t trial) sustained() bool { return t.lost == 0 && t.took <= t.length+promptly }

// limit names the likeliest cause of a rate that was not sustained.
func (t trial) limit() string {
	const busy = 0.85
	switch {
	case t.brokerCores > busy:
		return "limit: the broker"
	case t.sending > t.length+promptly:
		return "limit: the generator, or the broker's intake"
	case t.engineCores < busy && t.engineCores+t.brokerCores+t.loadCores > busy*float64(runtime.NumCPU()):
		return "limit: the cores that it shares with broker and generator"
	case t.lost > 0:
		return "above it, outputs were lost"
	}
	return "above it, a backlog grew"
}

// search returns the highest rate that held, to within 7%, or zero if none above lightRate did. It multiplies or
// divides the first rate by the stride until one has held and one has failed, which keeps backlogs small, and then bisects.
func search(first, stride float64, holds func(rate float64) (bool, error)) (float64, error) {
	best, failed := 0.0, math.Inf(1)
	for rate := first; failed > 1.07*best && best < highestRate && rate > lightRate; {
		ok, err := holds(rate)
		if err != nil {
			return 0, err
		}
		if ok {
			best = rate
		} else {
			failed = rate
		}
		switch {
		case best == 0:
			rate /= stride
		case math.IsInf(failed, 1):
			rate = min(rate*stride, highestRate)
		default:
			rate = (best + failed) / 2
		}
	}
	return best, nil
}
