package node_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/catalogue"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/randommodel"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// runToEnd runs a model for a time, or to its end for zero.
func runToEnd(t *testing.T, config node.Config, path string, limit time.Duration) {
	t.Helper()
	config.Name, config.Log = "here", logger(t)
	n := must(node.Open(config))(t)
	run := must(n.Run(t.Context(), must(tsdl.Check(tsdl.Parse(path, tsdl.Options{}), config.Classes))(t), nil, limit))(t)
	stuck := time.AfterFunc(30*time.Second, func() { panic("the run of " + path + " does not end") })
	defer stuck.Stop()
	if err := run.Wait(t.Context()); err != nil {
		t.Error(err)
	}
	if err := n.Close(); err != nil {
		t.Error(err)
	}
}

func outputs(t *testing.T, dir string) (all string) {
	for _, name := range randommodel.Outputs {
		all += string(must(os.ReadFile(filepath.Join(dir, name)))(t))
	}
	return all
}

func sameText(t *testing.T, way, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("%s, line %d:\n got %s\nwant %s", way, i+1, gotLines[i], wantLines[i])
		}
	}
	if len(gotLines) != len(wantLines) {
		t.Fatalf("%s: %d lines, want %d", way, len(gotLines), len(wantLines))
	}
}

var moreSeeds = flag.Uint64("seeds", 0, "how many random models to try")

// seeds returns how many random models a test should try.
func seeds(usual uint64) uint64 {
	if testing.Short() {
		usual /= 5
	}
	return cmp.Or(*moreSeeds, usual)
}

func oneLane(string) int { return 0 }

func TestRandomModelsGiveTheSameBytesHoweverTheyRun(t *testing.T) {
	classes := newClasses(t)
	for seed := range seeds(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			run := func(share float64, isolate func(string) int) string {
				dir := t.TempDir()
				path := must(randommodel.Write(dir, seed, randommodel.Options{Failing: "flaky", Class: func(_ int, class string) string {
					if random.Float64() < share {
						return inPlugin + class
					}
					return class
				}}))(t)
				runToEnd(t, node.Config{Classes: classes, Isolate: isolate}, path, 0)
				return outputs(t, dir)
			}
			split := func(lanes int) func(string) int { return func(string) int { return random.IntN(lanes) } }
			want := run(0, oneLane)
			if rows := strings.Count(want, "\n"); rows < 20 {
				t.Fatalf("the model wrote only %d rows", rows)
			}
			sameText(t, "as the container splits it", run(0, nil), want)
			sameText(t, "in two lanes", run(0, split(2)), want)
			sameText(t, "in a lane for each agent", run(0, split(1000)), want)
			sameText(t, "in a plugin", run(1, nil), want)
			sameText(t, "half in a plugin", run(0.5, nil), want)
			sameText(t, "half in a plugin, split at random", run(0.5, split(2)), want)
		})
	}
}

func TestRandomModelsResumeToTheSameBytes(t *testing.T) {
	classes := must(catalogue.New(logger(t)))(t)
	for seed := range seeds(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			whole, pieces, data := t.TempDir(), t.TempDir(), t.TempDir()
			runToEnd(t, node.Config{Classes: classes}, must(randommodel.Write(whole, seed, randommodel.Options{}))(t), time.Second)
			path := must(randommodel.Write(pieces, seed, randommodel.Options{}))(t)
			for i, limit := range []time.Duration{95, 400, 1000} {
				random := rand.New(rand.NewPCG(seed, uint64(i)))
				split := func(string) int { return random.IntN(3) }
				runToEnd(t, node.Config{Classes: classes, DataDir: data, Isolate: split}, path, limit*time.Millisecond)
			}
			sameText(t, "resumed twice", outputs(t, pieces), outputs(t, whole))
		})
	}
}

func chain(t *testing.T, agents int, sinkPeriod string) string {
	var text strings.Builder
	text.WriteString(`<model clock="virtual"><agent name="a0" class="sine" period="1"/>`)
	for i := 1; i <= agents; i++ {
		fmt.Fprintf(&text, `<agent name="a%d" class="expr"><input name="a%d" as="x"/><parameter name="value">x * 1.0001 + 1</parameter></agent>`, i, i-1)
	}
	fmt.Fprintf(&text, `<agent name="out" class="csv.write" period=%q><input name="a%d"/><parameter name="path">out.csv</parameter></agent></model>`, sinkPeriod, agents)
	path := filepath.Join(t.TempDir(), "chain.xml")
	if err := os.WriteFile(path, []byte(text.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestALongChainGivesTheSameBytesAsAPipeline(t *testing.T) {
	classes, path := must(catalogue.New(logger(t)))(t), chain(t, 3000, "event")
	var results []string
	for _, isolate := range []func(string) int{oneLane, nil} {
		runToEnd(t, node.Config{Classes: classes, Isolate: isolate}, path, 300*time.Millisecond)
		results = append(results, string(must(os.ReadFile(filepath.Join(filepath.Dir(path), "out.csv")))(t)))
	}
	if rows := strings.Count(results[0], "\n"); rows != 301 {
		t.Fatalf("%d rows, want 301", rows)
	}
	sameText(t, "as a pipeline", results[1], results[0])
}

func TestStepsDoNotAllocate(t *testing.T) {
	classes, path := must(catalogue.New(logger(t)))(t), chain(t, 100, "1h")
	allocations := func(limit time.Duration) int64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		runToEnd(t, node.Config{Classes: classes}, path, limit)
		runtime.ReadMemStats(&after)
		return int64(after.Mallocs - before.Mallocs)
	}
	const instants = 50_000
	short := allocations(time.Millisecond)
	if extra := allocations(instants*time.Millisecond) - short; extra > instants/10 {
		t.Errorf("%d allocations in %d instants of 100 steps each", extra, instants)
	}
}
