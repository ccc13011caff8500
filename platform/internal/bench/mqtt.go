package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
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

type mqttFigures struct {
	perCPUSecond, p99, resident, highest float64
	// limit says what ended the search for the highest rate.
	limit string
}

func mqtt(b *bench) error {
	broker, err := startBroker(b)
	if err != nil {
		return err
	}
	if err := b.write("model.xml", relayModel(broker.addr)); err != nil {
		return err
	}
	engine, err := b.serve("model.xml")
	if err != nil {
		return err
	}
	ours, err := measureRelay(b, broker, engine)
	if err != nil {
		return err
	}
	cpu := row{measure: "messages a CPU-second at 10,000 a second", figure: grouped(ours.perCPUSecond), target: "≥ 2 × Node-RED"}
	rate := row{measure: "highest rate a second without loss", figure: ours.rate(), target: "≥ Node-RED"}
	p99 := row{measure: "p99 latency at 1,000 a second", figure: micros(ours.p99), target: "≤ Node-RED"}
	resident := row{measure: "peak memory up to 10,000 a second", figure: mebibytes(ours.resident), target: "≤ 50 MiB", met: met(ours.resident <= 50*mib)}

	engine, name, err := startNodeRED(b, broker.addr)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		b.note(fmt.Sprintf("No comparison with Node-RED: %v.", err))
	case err != nil:
		return err
	default:
		theirs, err := measureRelay(b, broker, engine)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		cpu.peer, cpu.met = "Node-RED "+grouped(theirs.perCPUSecond), met(ours.perCPUSecond >= 2*theirs.perCPUSecond)
		rate.peer, rate.met = "Node-RED "+theirs.rate(), met(ours.highest > 0 && ours.highest >= theirs.highest)
		p99.peer, p99.met = "Node-RED "+micros(theirs.p99), met(ours.p99 <= theirs.p99)
		resident.peer = "Node-RED " + mebibytes(theirs.resident)
		b.note("The peer is " + name + ", with a switch node and a range node.")
	}
	b.report(cpu, rate, p99, resident)
	b.note(fmt.Sprintf("Rates count inputs. Latency includes both passes through the broker. "+
		"A rate counts if every output has arrived %v after the last input was due.", promptly))
	return nil
}

func (f mqttFigures) rate() string { return fmt.Sprintf("%s (%s)", grouped(f.highest), f.limit) }

func relayModel(broker string) string {
	fields := func(of string) string { return input(of, "id", "id") + input(of, "t", "t") + input(of, "temp", "temp") }
	at := parameter("broker", "tcp://"+broker) + parameter("qos", "0")
	return model("mqtt",
		agent("sensor", "mqtt.subscribe", 0, at, parameter("topic", inTopic), parameter("fields", "id:int t:int temp:float")),
		agent("hot", "expr", 0, fields("sensor"), parameter("when", fmt.Sprint("temp > ", threshold)),
			parameter("id", "id"), parameter("t", "t"), parameter("temp", "temp * 1.8 + 32")),
		agent("out", "mqtt.publish", 0, fields("hot"), at, parameter("topic", outTopic)))
}

// A relayTest loads one engine.
type relayTest struct {
	*load
	broker, engine *process
}

// measureRelay stops the engine when it is done.
func measureRelay(b *bench, broker *broker, engine *process) (f mqttFigures, err error) {
	l, err := newLoad(b.ctx, broker.addr)
	if err != nil {
		return f, err
	}
	defer l.close()
	if err := b.await(engine, l.probe); err != nil {
		return f, err
	}
	r, length := relayTest{l, broker.process, engine}, sized(b, 3*time.Second, 300*time.Millisecond)
	if _, err := r.lossless(steadyRate, length); err != nil { // the warm-up
		return f, err
	}
	steady, err := r.lossless(steadyRate, length)
	if err != nil {
		return f, err
	}
	light, err := r.lossless(lightRate, 5*length) // a 99th percentile needs many
	if err != nil {
		return f, err
	}
	u, err := engine.usage()
	if err != nil {
		return f, err
	}
	f = mqttFigures{
		perCPUSecond: float64(steady.sent) / (steady.engineCores * steady.took.Seconds()),
		p99:          percentile(light.latencies, 99), resident: u.peak, limit: "the end of the search",
	}
	f.highest, err = search(steadyRate, highestRate, sized(b, 7, 2), func(rate float64) (bool, error) {
		t, err := r.try(rate, length/2)
		if err != nil || t.sustained() {
			return true, err
		}
		f.limit = t.limit()
		return false, nil
	})
	if err != nil {
		return f, err
	}
	return f, engine.stop()
}

// A trial is a burst, with the share of a core that each party used.
type trial struct {
	burst
	engineCores, brokerCores, loadCores float64
}

func (r relayTest) try(rate float64, length time.Duration) (t trial, err error) {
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

func (r relayTest) lossless(rate float64, length time.Duration) (trial, error) {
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

// search returns the highest rate that held in a number of tries, or zero. It doubles the rate from
// twice low until one fails, which keeps backlogs small, and then bisects.
func search(low, high float64, tries int, holds func(rate float64) (bool, error)) (float64, error) {
	best, failed := 0.0, math.Inf(1)
	for rate := 2 * low; tries > 0 && best < high; tries-- {
		ok, err := holds(rate)
		if err != nil {
			return 0, err
		}
		if ok {
			best = rate
		} else {
			failed = rate
		}
		if rate = (best + failed) / 2; math.IsInf(failed, 1) {
			rate = min(2*best, high)
		}
	}
	return best, nil
}
