package control

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

var oneInput = agenttest.Input("u", agents.Float)

func outputs(t *testing.T, a *agenttest.Agent, want ...float64) {
	t.Helper()
	for i, y := range want {
		if got := a.Get("y" + strconv.Itoa(i)).Float; math.IsNaN(got) || math.Abs(got-y) > 1e-9 {
			t.Errorf("y%d at %v: got %v, want %v", i, a.Elapsed(), got, y)
		}
	}
}

func TestStateSpaceIsExactAtAnyStep(t *testing.T) {
	a := agenttest.Start(t, stateSpaceClass, oneInput, param("a", "0 1; -4 0"), param("b", "0; 4"), param("x0", "3 0"))
	a.Set("u", 1.0)
	a.Step(0)
	random := rand.New(rand.NewPCG(5, 6))
	for i := range 200 {
		now := a.Elapsed().Seconds()
		outputs(t, a, 1+2*math.Cos(2*now), -4*math.Sin(2*now))
		if i == 100 {
			a.Resume(a.Save())
		}
		a.Step(time.Duration(1<<random.IntN(16)-1) * time.Millisecond)
	}
}

func TestStateSpaceSettlesAStiffSystem(t *testing.T) {
	a := agenttest.Start(t, stateSpaceClass, oneInput, param("a", "-1e4 0; 1 -1"), param("b", "1e4; 0"))
	a.Set("u", 2.0)
	a.Step(0)
	a.Step(time.Minute)
	outputs(t, a, 2, 2)
}

func TestStateSpaceHoldsTheInputsOfTheStepBefore(t *testing.T) {
	a := agenttest.Start(t, stateSpaceClass, oneInput, agenttest.Period(time.Second),
		param("a", "0"), param("b", "1"), param("c", "1; 0"), param("d", "0; 10"))
	for _, step := range [][3]float64{{1, 0, 10}, {5, 1, 50}, {math.NaN(), 6, 50}, {0, 11, 0}} {
		a.Set("u", step[0])
		a.Step(time.Second)
		if outputs(t, a, step[1:]...); a.Stale("y0") != math.IsNaN(step[0]) {
			t.Errorf("for %v, stale is %t", step[0], a.Stale("y0"))
		}
	}
	a.Update(param("c", "2; 0"))
	if n := testing.AllocsPerRun(10, func() { _ = a.TryStep(time.Second) }); n != 0 {
		t.Errorf("a step allocates %v times", n)
	}
	outputs(t, a, 22, 0)
}

func TestStateSpaceMarksAnOverflow(t *testing.T) {
	for _, rate := range []string{"1000", "1e308"} {
		a := agenttest.Start(t, stateSpaceClass, param("a", rate), param("x0", "1"))
		a.Step(0)
		a.Step(time.Hour)
		if outputs(t, a, 1); !a.Stale("y0") {
			t.Errorf("at the rate %s, y0 is not stale", rate)
		}
	}
}

func TestStateSpaceProblems(t *testing.T) {
	for want, option := range map[string]agenttest.Option{
		`"a": it must be square, but is 1×2`:                                 param("a", "1 2"),
		`"a": row 2 is of length 1`:                                          param("a", "1 2; 3"),
		`"b": it must be 2×2 (rows × columns), with a row for each state`:    param("b", "1 2"),
		`"b": it must be 2×1 (rows × columns), with a column for each input`: param("b", "1 2; 3 4"),
		`"c": it must be 1×2`:                                                param("c", "1"),
		`"d": it must be 2×1`:                                                param("d", "1"),
		`"x0": it must be 1×2`:                                               param("x0", "1 2 3"),
		`input "s": it must be a number`:                                     agenttest.Input("s", agents.String),
	} {
		_, err := agenttest.Check(stateSpaceClass, oneInput, param("a", "1 0; 0 1"), param("b", "1; 1"), option)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// A second output keeps a system off the way for small ones.
func TestASmallSystemGivesTheSameBits(t *testing.T) {
	inputs := []float64{0, math.Copysign(0, -1), 1, -0.3, 1e308, math.Inf(1), math.NaN()}
	random := rand.New(rand.NewPCG(7, 8))
	for _, system := range [][4]string{{"-0.7", "2", "1", "0"}, {"3", "1e300", "-1", "0.1"}, {"0 1; -4 -3", "0; 4", "1 0", "0"}, {"0 1; 0 0", "0; -1", "0.3 -2", "5"}} {
		start := func(c, d string) *agenttest.Agent {
			return agenttest.Start(t, stateSpaceClass, oneInput, param("a", system[0]), param("b", system[1]), param("c", c), param("d", d))
		}
		small, large := start(system[2], system[3]), start(system[2]+";"+system[2], system[3]+";"+system[3])
		for i := range 300 {
			u, dt := inputs[random.IntN(min(1+i/20, len(inputs)))], time.Duration(random.IntN(3))*time.Second
			for _, a := range []*agenttest.Agent{small, large} {
				a.Set("u", u)
				a.Step(dt)
			}
			got, want := small.Get("y0").Float, large.Get("y0").Float
			if math.Float64bits(got) != math.Float64bits(want) || small.Stale("y0") != large.Stale("y0") {
				t.Fatalf("%q at step %d: got %v, want %v", system, i, got, want)
			}
		}
	}
}
