package signal

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

var statistics = []string{"mean", "std", "min", "max", "median"}

func TestWindowMatchesPandas(t *testing.T) {
	for _, name := range statistics {
		a := agenttest.Start(t, windowClass, param("size", "12"))
		expect(t, feed(a, name, reference(t, "value")...), reference(t, name+"12")...)
	}
}

// The samples have ties, outliers and NaNs, and come at uneven times. A twin that is restarted
// again and again must agree to the last bit.
func TestWindowMatchesADirectCalculation(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	a, twin := agenttest.Start(t, windowClass, param("span", "40")), agenttest.Start(t, windowClass, param("span", "40"))
	var values []float64
	var times []time.Duration
	for range 5000 {
		x, dt := 1000+math.Round(random.NormFloat64()*20)/10, time.Duration(random.ExpFloat64()*3)*time.Millisecond
		if random.IntN(60) == 0 {
			x = []float64{math.NaN(), math.Inf(1), math.Inf(-1), 1e18}[random.IntN(4)]
		}
		if random.IntN(7) == 0 {
			twin.Resume(twin.Save())
		}
		for _, agent := range []*agenttest.Agent{a, twin} {
			agent.Set("x", x)
			agent.Step(dt)
		}
		values, times = append(values, x), append(times, a.Elapsed())
		for a.Elapsed()-times[0] >= 40*time.Millisecond {
			values, times = values[1:], times[1:]
		}
		sorted, n := slices.Sorted(slices.Values(values)), len(values)
		want := []float64{stat.Mean(values, nil), stat.StdDev(values, nil), slices.Min(values), slices.Max(values), (sorted[n/2] + sorted[(n-1)/2]) / 2}
		if math.IsNaN(sorted[0]) {
			want[4] = math.NaN()
		}
		for i, name := range statistics {
			if got := a.Get(name); a.Written(name) && !a.Stale(name) && !near(got.Float, want[i]) || got.String() != twin.Get(name).String() {
				t.Fatalf("%s of %v: got %v, and %v after restarts; want %v", name, values, got, twin.Get(name), want[i])
			}
		}
		if !slices.EqualFunc(a.Get("samples").Floats, values, near) || a.Get("count").Int != int64(n) || (a.Written("std") && !a.Stale("std")) != (n > 1) {
			t.Fatalf("got %v samples, %v; want %v", a.Get("count"), a.Get("samples"), values)
		}
	}
}

func TestWindowOfASteadySignalIsExact(t *testing.T) {
	a := agenttest.Start(t, windowClass, param("size", "3"))
	feed(a, "mean", 1e300, 0.1, 0.1, 0.1)
	if mean, std := a.Get("mean").Float, a.Get("std").Float; mean != 0.1 || std != 0 {
		t.Errorf("got mean %v and std %v", mean, std)
	}
}

func TestWindowChoosesWhenToWrite(t *testing.T) {
	samples := []float64{1, 2, 3, 4, 5, 6, 7}
	sums := func(options ...agenttest.Option) []float64 {
		return feed(agenttest.Start(t, windowClass, options...), "sum", samples...)
	}
	expect(t, sums(param("size", "2"), param("warmup", "2"), param("every", "3")), 3, 9)
	expect(t, sums(param("size", "3"), param("mode", "tumbling")), 6, 15)
	expect(t, sums(param("span", "3s"), param("mode", "tumbling"), agenttest.Period(time.Second)), 6, 15)
}

func TestTumblingSpanClosesByTimer(t *testing.T) {
	a := agenttest.Start(t, windowClass, param("span", "5s"), param("mode", "tumbling"))
	feed(a, "sum", 1, 2)
	a.Update(param("span", "10s"))
	if !a.Next() || a.Next() {
		t.Fatal("want one step by timer")
	}
	expect(t, []float64{a.Elapsed().Seconds(), a.Get("sum").Float}, 11, 3)
	a.Advance(24 * time.Second)
	feed(a, "sum", 7)
	a.Next()
	expect(t, []float64{a.Elapsed().Seconds(), a.Get("median").Float}, 41, 7)
}

func TestASlidingSpanEmptiesWithoutSamples(t *testing.T) {
	a := agenttest.Start(t, windowClass, param("span", "100s"))
	feed(a, "sum", 1, 2, 4)
	a.Advance(91 * time.Second)
	feed(a, "sum", 8) // at 95 s, so the first three leave within a tenth of the span after it
	a.Resume(a.Save())
	var got []float64
	for a.Next() {
		if a.Written("count") {
			got = append(got, a.Elapsed().Seconds(), float64(a.Get("count").Int), a.Get("sum").Float)
		}
	}
	expect(t, got, 105, 1, 8, 195, 0, 0)
	for _, name := range statistics {
		if !a.Stale(name) || a.Stale("count") || a.Stale("sum") {
			t.Errorf("in an empty window, %s is not stale, or count or sum is", name)
		}
	}
}

func TestWindowLeavesOutStaleSamples(t *testing.T) {
	for _, options := range [][]agenttest.Option{
		{param("size", "5")},
		{param("span", "1h")},
		{param("span", "1h"), agenttest.Period(time.Second)},
		{param("size", "5"), param("mode", "tumbling")},
	} {
		a := agenttest.Start(t, windowClass, options...)
		feed(a, "sum", 10)
		repeatStale(a, 3)
		expect(t, feed(a, "sum", 1), 11)
		if a.Stale("sum") || a.Get("count").Int != 2 || a.Notes().Skipped != 3 {
			t.Errorf("got count %v, stale %t, and %+v", a.Get("count"), a.Stale("sum"), a.Notes())
		}
	}
}

func repeatStale(a *agenttest.Agent, times int) {
	for range times {
		a.Set("x", 10.0)
		a.SetStale("x")
		a.Step(time.Second)
	}
}

func TestATumblingWindowPassesOffNoEarlierValueAsGood(t *testing.T) {
	a := agenttest.Start(t, windowClass, param("span", "2s"), param("mode", "tumbling"))
	feed(a, "sum", 1, 2, 3)
	if a.Next(); a.Get("count").Int != 1 || !a.Stale("std") {
		t.Errorf("a span of %v samples has the std %v", a.Get("count"), a.Get("std"))
	}
	repeatStale(a, 1)
	a.Resume(a.Save())
	if a.Next(); a.Get("count").Int != 0 || !a.Stale("mean") {
		t.Errorf("a span of stale samples has the count %v and the mean %v", a.Get("count"), a.Get("mean"))
	}
}

func TestAStaleInputDoesNotCostASpanItsResult(t *testing.T) {
	a := agenttest.Start(t, windowClass, param("span", "1h"), param("mode", "tumbling"))
	feed(a, "sum", 1, 2)
	repeatStale(a, 1)
	a.Next()
	for _, name := range append([]string{"sum", "count"}, statistics...) {
		if !a.Written(name) || a.Stale(name) {
			t.Errorf("%s of two good samples is stale or not written", name)
		}
	}
}

func TestWindowIsBounded(t *testing.T) {
	a := agenttest.Start(t, windowClass, param("span", "1h"), param("limit", "2"))
	expect(t, feed(a, "sum", 1, 2, 3, 4), 1, 3, 5, 7)
	if got := a.Notes().Dropped; got != 2 {
		t.Errorf("dropped %d, want 2", got)
	}
}

func TestWindowKeepsItsSamplesWhenResized(t *testing.T) {
	a := agenttest.Start(t, windowClass, param("size", "4"))
	feed(a, "sum", 1, 2, 3, 4, 5)
	a.Update(param("size", "2"))
	expect(t, feed(a, "sum", 6), 11)
}

func TestWindowProblems(t *testing.T) {
	refuses(t, windowClass, `it needs the parameter "size"`)
	refuses(t, windowClass, "not both", param("size", "2"), param("span", "1s"))
	refuses(t, windowClass, "for sliding windows", param("size", "2"), param("mode", "tumbling"), param("every", "2"))
}

func BenchmarkSeries(b *testing.B) {
	for _, size := range []int{10, 1000, 100_000} {
		for _, all := range []bool{false, true} {
			b.Run(fmt.Sprintf("size=%d/all=%t", size, all), func(b *testing.B) {
				s, random := newSeries(savedSeries{}, all, all), rand.NewPCG(1, 2)
				b.ReportAllocs()
				for b.Loop() {
					if s.len() == size {
						s.pop()
					}
					s.push(0, float64(random.Uint64()>>11))
					s.total()
				}
			})
		}
	}
}
