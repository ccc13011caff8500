package simulate

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"math"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiate"
)

var full = flag.Bool("full", false, "hold hybrid to its aims over 10 seeds, against gossip too, and on 10,000 nodes; try routing on 200 seeds")

func figures(t *testing.T, o Offload) Figures {
	t.Helper()
	result, err := o.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result.Figures
}

func TestHybridMeetsItsAims(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates many hours")
	}
	run, rivals := Offload{Nodes: 100, Seed: 101, Seeds: 3}, []negotiate.Strategy{negotiate.Random, negotiate.ACO}
	if *full {
		run.Seeds, rivals = 10, append(rivals, negotiate.Gossip)
	}
	for _, run.Churn = range []bool{false, true} {
		run.Strategy = negotiate.Hybrid
		hybrid := figures(t, run)
		if hybrid.HPH > 1.6 || hybrid.HitRatio < 0.98 {
			t.Errorf("%+v: %+v", run, hybrid)
		}
		for _, run.Strategy = range rivals {
			rival := figures(t, run)
			if hybrid.CompletionP99 > rival.CompletionP99 || run.Strategy == negotiate.ACO && (hybrid.HPH > rival.HPH || hybrid.MPR > rival.MPR) {
				t.Errorf("%+v has %+v, and hybrid %+v", run, rival, hybrid)
			}
		}
	}
}

func TestHybridsMessagesDoNotGrowWithTheCluster(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates many nodes")
	}
	large := Offload{Strategy: negotiate.Hybrid, Nodes: 600, Seed: 101, Seeds: 1}
	if *full {
		large.Nodes = 10_000
	}
	// Seeds alone make a difference of a few percent.
	small := figures(t, Offload{Strategy: negotiate.Hybrid, Nodes: 100, Seed: 101, Seeds: 5})
	if got := figures(t, large); got.MPR > 1.05*small.MPR {
		t.Errorf("%v messages a request on %d nodes, and %v on 100", got.MPR, large.Nodes, small.MPR)
	}
}

func TestASeedFixesTheRunAndTheScenario(t *testing.T) {
	var tasks float64
	for _, strategy := range negotiate.Strategies() {
		run := Offload{Strategy: strategy, Nodes: 10, Churn: true, Seed: 7, Seeds: 1}
		w := newWorld(run, run.Seed)
		if err := w.run(t.Context()); err != nil {
			t.Fatal(err)
		}
		if y := w.tally; y.lost == 0 || len(y.completions)+y.lost != y.tasks {
			t.Errorf("%s: of %d tasks, %d were completed and %d lost", strategy, y.tasks, len(y.completions), y.lost)
		}
		got := figures(t, run)
		if first := mean([]Figures{w.tally.figures(run.Nodes, w.sent)}); got != first {
			t.Errorf("%s gave %+v, and then %+v", strategy, first, got)
		}
		if tasks = cmp.Or(tasks, got.Tasks); got.Tasks != tasks {
			t.Errorf("%s had %v tasks, and the others %v", strategy, got.Tasks, tasks)
		}
	}
}

func TestTheScenarioHasItsTasksAndLinks(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates many nodes")
	}
	// Ten nodes emit 0.75 tasks a second, and by Little's law each is in a queue until its result.
	f := figures(t, Offload{Strategy: negotiate.None, Nodes: 100, Seed: 1, Seeds: 1})
	if little := f.Tasks / 100 / span.Seconds() * f.CompletionMean; math.Abs(f.Tasks-27_000) > 500 || math.Abs(f.QueueMean/little-1) > 0.03 {
		t.Errorf("got %+v, want 27000 tasks and a mean queue of %v", f, little)
	}
	for nodes, strongest := range map[int]int{10: 4, 25: 5, 50: 6, 100: 7} {
		for i, neighbours := range graph(nodes, dice(1, forGraph, 0)) {
			if want := strongest - []int{0, 0, 1, 1, 1, 2, 2, 2, 2, 2}[i%10]; len(neighbours) < want {
				t.Errorf("node %d of %d has %d links, want at least %d", i, nodes, len(neighbours), want)
			}
		}
	}
}

func TestARunCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (Offload{Strategy: negotiate.Gossip, Nodes: 100, Seeds: maxSeeds}).Run(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkHour(b *testing.B) {
	for _, strategy := range negotiate.Strategies() {
		b.Run(string(strategy), func(b *testing.B) {
			for b.Loop() {
				if _, err := (Offload{Strategy: strategy, Nodes: 100, Seed: 1, Seeds: 1}).Run(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
