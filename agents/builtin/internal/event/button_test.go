package event

import (
	"slices"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// pressed returns a button in real time whose pulse has just begun, at 1 s.
func pressed(t *testing.T, presses int) *agenttest.Agent {
	var b *button
	class := buttonClass
	class.New = func() agents.Agent {
		b = new(button)
		return b
	}
	a := agenttest.Start(t, class, agenttest.RealTime())
	a.Next()
	for range presses {
		b.Operate(spec.Operation{Verb: spec.Press, At: time.Second - 1})
	}
	a.Step(time.Second)
	if !a.Get("value").Bool {
		t.Fatal("the press has had no effect")
	}
	return a
}

func changes(a *agenttest.Agent) (times []time.Duration) {
	for a.Next() {
		if a.Written("value") {
			times = append(times, a.Elapsed()/time.Second)
		}
	}
	return times
}

func TestButtonDrawsOutAPulseThatNobodyCouldSee(t *testing.T) {
	a := pressed(t, 1)
	a.Update(agenttest.RealTime())
	a.Step(3 * time.Second)
	if got := changes(a); !slices.Equal(got, []time.Duration{5}) {
		t.Errorf("the pulse ends at %d s", got)
	}
}

func TestButtonForgetsPressesThatHaveWaitedThroughAStop(t *testing.T) {
	a := pressed(t, 3)
	a.Pause(time.Hour)
	a.Step(0)
	if got := changes(a); a.Get("value").Bool || got != nil || a.Notes().Dropped != 2 {
		t.Errorf("after the stop it has changed at %d s, and dropped %d presses", got, a.Notes().Dropped)
	}
}

func TestButtonPausesForAWholePulseBeforeTheNext(t *testing.T) {
	for name, options := range map[string][]agenttest.Option{"virtual": nil, "real": {agenttest.RealTime()}} {
		b, class := new(button), buttonClass
		class.New = func() agents.Agent {
			b = new(button)
			return b
		}
		a := agenttest.Start(t, class, options...)
		a.Next()
		var got []time.Duration
		for _, at := range []time.Duration{time.Second, 2*time.Second + time.Millisecond, 6 * time.Second} {
			b.Operate(spec.Operation{Verb: spec.Press, At: at})
			if a.Step(at - a.Elapsed()); a.Written("value") {
				got = append(got, at/time.Second)
			}
			got = append(got, changes(a)...)
		}
		if !slices.Equal(got, []time.Duration{1, 2, 3, 4, 6, 7}) {
			t.Errorf("in %s time, it changes at %d s", name, got)
		}
	}
}
