package logic

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

func TestTotalIntegratesOnlyTimeThatIsKnown(t *testing.T) {
	a := agenttest.Start(t, totalClass, param("per", "1h"))
	give(a, time.Hour, "x", true)
	a.Advance(5 * time.Hour)
	shows(t, a, "value", "5")
	a.Resume(a.Save())
	a.Pause(24 * time.Hour)
	give(a, 30*time.Minute, "x", math.NaN())
	shows(t, a, "value", "5.5 stale")
	rests(t, a)
	give(a, time.Hour, "x", 4.0)
	a.SetStale("x")
	a.Step(15 * time.Minute)
	shows(t, a, "value", "6.5 stale")
	a.SetTime(time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC))
	give(a, time.Hour, "x", 0.0)
	shows(t, a, "value", "6.5")
	rests(t, a)
}

func TestTotalKeepsSmallAmountsBesideALargeOne(t *testing.T) {
	a := agenttest.Start(t, totalClass, param("mode", "sum"))
	give(a, 0, "x", 1e15)
	for range 1000 {
		give(a, 1, "x", 0.01)
	}
	if got := a.Get("value").Float; got != 1e15+10 {
		t.Errorf("got %v", got)
	}
}

func TestTotalResetsAtARiseAndLosesNoSample(t *testing.T) {
	a := agenttest.Start(t, totalClass, param("mode", "sum"), agenttest.Input("reset", agents.Bool))
	give(a, 0, "x", 1.0, "reset", true)
	give(a, 1, "reset", false)
	shows(t, a, "value", "1")
	give(a, 1, "x", 2.0, "reset", true)
	shows(t, a, "last", "3")
	shows(t, a, "value", "0")
	a.Update()
	give(a, 1, "x", 4.0, "reset", true)
	if shows(t, a, "value", "4"); a.Written("last") {
		t.Error("a reset that stays true has written last")
	}
	shows(t, a, "last", "3")
	a.SetStale("x")
	give(a, 1, "reset", false)
	give(a, 1, "reset", true)
	shows(t, a, "last", "4")
}

func TestTotalKeepsItsValueWhenPerOrModeChanges(t *testing.T) {
	a := agenttest.Start(t, totalClass)
	give(a, 0, "x", 2.0)
	a.Advance(10 * time.Second)
	a.Update(param("per", "1m"))
	a.Advance(time.Minute)
	shows(t, a, "value", "22")
	for _, reading := range []float64{500, 900} {
		a.Update(param("mode", "counter"))
		a.Advance(time.Hour)
		give(a, 1, "x", reading)
		give(a, 1, "x", reading+1)
		a.Update(param("mode", "sum"))
		a.Advance(time.Hour)
	}
	shows(t, a, "value", "24")
}

func TestTotalCountsAMeter(t *testing.T) {
	for _, c := range []struct {
		name, wrap string
		readings   []float64
		want       float64
	}{
		{"first reading", "0", []float64{5000, 5002}, 2},
		{"jitter", "0", []float64{100, 99, 100, 99.5, 101}, 1},
		{"restart", "0", []float64{100, 110, 3, 5}, 15},
		{"restart seen at zero", "0", []float64{100, 0, 0, 4, 0, 30}, 34},
		{"glitch to zero", "0", []float64{5000, 0, 5001}, 1},
		{"glitch to zero with a wrap", "65536", []float64{40000, 0, 40001}, 1},
		{"glitch below zero", "0", []float64{5000, -1, 5001}, 1},
		{"glitch of an idle meter", "0", []float64{4990, 5000, 0, 0, 5000}, 10},
		{"batches of one size", "0", []float64{0, 10, 0, 10, 0, 10}, 30},
		{"single pieces", "0", []float64{1, 0, 1, 0, 1}, 2},
		{"fast wrap to zero", "100", []float64{20, 60, 0, 40}, 120},
		{"no reading", "0", []float64{10, math.NaN(), math.Inf(1), 12}, 2},
		{"wrap", "65536", []float64{65500, 65530, 10}, 46},
		{"wrap to zero", "100", []float64{90, 0}, 10},
		{"jitter over the wrap", "65536", []float64{65535, 1, 65535, 2}, 3},
		{"restart with a wrap", "65536", []float64{20000, 5}, 5},
		{"signed register", "65536", []float64{32760, -32766, -30000}, 2776},
	} {
		a := agenttest.Start(t, totalClass, param("mode", "counter"), param("wrap", c.wrap))
		for _, x := range c.readings {
			give(a, time.Second, "x", x)
			a.Update()
		}
		if got := a.Get("value").Float; got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
	refuses(t, totalClass, "only a counter wraps", param("wrap", "100"))
}

func TestTotalLeavesOutLateReadings(t *testing.T) {
	// A reading comes at a second of the run, and has a second of the meter's clock.
	type reading struct{ came, date, x int }
	for _, c := range []struct {
		name     string
		readings []reading
		rises    []float64
	}{
		{"swapped", []reading{{0, 0, 4}, {20, 20, 16}, {20, 10, 8}, {30, 30, 20}}, []float64{12, 4}},
		{"before the wrap", []reading{{0, 0, 600}, {20, 20, 5}, {20, 10, 800}, {30, 30, 9}}, []float64{405, 4}},
		{"backlog", []reading{{0, 0, 1}, {50, 50, 60}, {50, 10, 10}, {51, 20, 20}, {52, 30, 30}, {53, 40, 40}, {60, 60, 61}}, []float64{59, 1}},
		{"repeats", []reading{{0, 0, 1}, {10, 10, 9}, {20, 0, 1}, {30, 0, 1}, {40, 0, 1}, {50, 50, 10}}, []float64{8, 1}},
		{"restart", []reading{{0, 0, 300}, {20, 20, 3}, {20, 10, 305}, {30, 30, 5}}, []float64{3, 2}},
		{"clock set back", []reading{{0, 900, 1}, {10, 10, 2}, {20, 20, 3}, {30, 30, 4}, {40, 40, 5}}, []float64{3, 1}},
		{"clock stopped", []reading{{0, 900, 1}, {10, 0, 2}, {20, 0, 3}, {30, 0, 4}, {40, 0, 5}}, []float64{3, 1}},
	} {
		a := agenttest.Start(t, totalClass, param("mode", "counter"), param("wrap", "1000"))
		var rises []float64
		var sum float64
		written := 0
		for _, r := range c.readings {
			a.SetTime(time.Unix(1_800_000_000+int64(r.date), 0))
			give(a, time.Duration(r.came)*time.Second-a.Elapsed(), "x", float64(r.x))
			if a.Written("value") {
				written++
			}
			if a.Written("rise") {
				rises, sum = append(rises, a.Get("rise").Float), sum+a.Get("rise").Float
			}
			a.Update()
		}
		if !slices.Equal(rises, c.rises) || a.Get("value").Float != sum || written != len(rises)+1 {
			t.Errorf("%s: got the rises %v, want %v; %d writes, and the total %v", c.name, rises, c.rises, written, a.Get("value"))
		}
	}
}
