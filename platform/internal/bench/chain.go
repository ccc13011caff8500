package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"
)

// A chainCost holds medians: nanoseconds of CPU a step, seconds to load, and peak resident bytes.
type chainCost struct{ step, bare, load, peak, leastPeak float64 }

func chain(b *bench) error {
	steps := sized(b, 200_000_000, 10_000_000)
	empty, err := measureChain(b, exprStage, 0, sized(b, 500_000, 200_000))
	if err != nil {
		return err
	}
	var firstStep, previousLoad float64
	for _, n := range sized(b, []int{1_000, 10_000, 100_000}, []int{1_000, 10_000}) {
		c, err := measureChain(b, exprStage, n, steps/n)
		if err != nil {
			return err
		}
		size := grouped(n) + " agents: "
		each, bytes := (c.load-empty.load)/float64(n), (c.peak-empty.leastPeak)/float64(n)
		step := row{measure: size + "CPU a step", figure: fmt.Sprintf("%.1f ns", c.step), peer: fmt.Sprintf("bare loop %.1f ns", c.bare)}
		load := row{measure: size + "loading time", figure: fmt.Sprintf("%.0f ms, %.1f µs an agent", c.load*1e3, each*1e6)}
		peak := row{measure: size + "peak memory an agent", figure: grouped(bytes) + " B"}
		if n == 1_000 {
			firstStep = c.step
			step.target, step.met = "≤ 2 × the bare loop", met(c.step <= 2*c.bare)
		} else {
			step.target, step.met = "≤ 2.5 × that at 1,000", met(c.step <= 2.5*firstStep)
			peak.target, peak.met = "≤ 3,000 B", met(bytes <= 3000)
		}
		if n == 100_000 { // 1,000 agents load too quickly to compare with
			load.target, load.met = "linear: an agent ≤ 1.5 × that at 10,000", met(each <= 1.5*previousLoad)
		}
		if c.step <= 0 {
			step.figure, step.met = "lost in the noise of loading", ""
		}
		previousLoad = each
		if b.report(step, load, peak); n == 1_000 {
			if err := compareChain(b, n, steps/n, c.step); err != nil {
				return err
			}
		}
	}
	b.note(fmt.Sprintf("CPU a step is net of a run of one instant, whose wall time is the loading time. "+
		"Figures for an agent are net of one instant of an empty model (%.0f ms, %s).", empty.load*1e3, mebibytes(empty.leastPeak)))
	return nil
}

// compareChain sets the cost of a linear step beside that of another formula, and of an actor's.
func compareChain(b *bench, n, instants int, linear float64) error {
	other, err := measureChain(b, absStage, n, instants/4)
	if err != nil {
		return err
	}
	b.report(row{
		measure: grouped(n) + " agents: CPU a step that is not linear",
		figure:  fmt.Sprintf("%.1f ns", other.step), peer: fmt.Sprintf("bare loop %.1f ns", other.bare),
		target: "≤ 2 × the bare loop", met: met(other.step <= 2*other.bare),
	})
	program, err := buildActors(b)
	if err != nil {
		b.note("No comparison with protoactor-go: " + strings.Join(strings.Fields(err.Error()), " "))
		return nil
	}
	actor, err := actorChain(b, program, n, instants/20)
	b.report(row{
		measure: grouped(n) + " agents: steps a CPU-second", figure: fmt.Sprintf("%.1f million, %.1f times as many", 1e3/linear, actor/linear),
		peer: fmt.Sprintf("protoactor-go %.1f million", 1e3/actor), target: "≥ 10 times", met: met(actor >= 10*linear),
	})
	return err
}

// measureChain compares a run of one instant with one that has the given number more.
func measureChain(b *bench, s stage, n, instants int) (chainCost, error) {
	file, length := fmt.Sprintf("chain-%d.xml", n), time.Duration(instants)*time.Millisecond
	if err := b.write(file, model("chain", chainOf(n, s, time.Millisecond, 0), recorder(link(n), "out.csv", length))); err != nil {
		return chainCost{}, err
	}
	var step, bare, load, peak, leastPeak []float64
	steps := float64(instants * max(n, 1))
	for range sized(b, 3, 1) {
		short, err := runChain(b, file, n, 0)
		if err != nil {
			return chainCost{}, err
		}
		long, err := runChain(b, file, n, length)
		if err != nil {
			return chainCost{}, err
		}
		floor, err := bareLoop(n, instants)
		if err != nil {
			return chainCost{}, err
		}
		step, bare = append(step, float64(long.cpu-short.cpu)/steps), append(bare, float64(floor)/steps)
		load, peak, leastPeak = append(load, short.wall.Seconds()), append(peak, long.peak), append(leastPeak, short.peak)
	}
	return chainCost{median(step), median(bare), median(load), median(peak), median(leastPeak)}, nil
}

// runChain runs up to and including the instant at last.
func runChain(b *bench, file string, n int, last time.Duration) (cost, error) {
	c, err := b.simulate(file, "--for", (last + time.Millisecond).String())
	if err != nil {
		return c, err
	}
	return c, b.checkChainEnd("out.csv", n, last)
}

// checkChainEnd checks a recording of n stages, which must end at last.
func (b *bench) checkChainEnd(file string, n int, last time.Duration) error {
	samples, err := b.samplesIn(file)
	if err != nil {
		return err
	}
	if end := samples[len(samples)-1].seconds; !near(end, last.Seconds()) {
		return fmt.Errorf("%s ends at %v s, want %v", file, end, last)
	}
	return checkChain(samples, n, 0)
}

type stepper interface{ step() }

type bareNode struct {
	x     *float64
	value float64
}

func (n *bareNode) step() { n.value = scaled(*n.x) }

// bareLoop returns the CPU time for the chain's arithmetic with nothing but an interface call a step.
func bareLoop(n, instants int) (time.Duration, error) {
	source := new(float64)
	nodes, last := make([]stepper, n), source
	for i := range nodes {
		node := &bareNode{x: last}
		nodes[i], last = node, &node.value
	}
	runtime.GC()
	before, err := cpuTime(os.Getpid())
	if err != nil {
		return 0, err
	}
	for i := range instants {
		*source = float64(i)
		stepAll(nodes)
	}
	after, err := cpuTime(os.Getpid())
	if want := chained(*source, n); !near(*last, want) {
		return 0, fmt.Errorf("the bare loop gave %v, want %v", *last, want)
	}
	return after - before, err
}

// stepAll stays out of line so that the compiler cannot see through the interface.
//
//go:noinline
func stepAll(nodes []stepper) {
	for _, node := range nodes {
		node.step()
	}
}
