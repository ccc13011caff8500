package event

import (
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

func TestAlarmWaitsAndReturns(t *testing.T) {
	a := agenttest.Start(t, alarmClass, param("for", "5s"))
	step := func(x bool, dt time.Duration, want string) {
		t.Helper()
		a.Set("x", x)
		a.Step(dt)
		if got := a.Get("state").Text; got != want {
			t.Errorf("at %v it is %s, want %s", a.Elapsed(), got, want)
		}
	}
	step(true, time.Second, "normal")
	step(false, 4*time.Second, "normal")
	step(true, time.Second, "normal")
	a.Update(param("for", "5s"), param("text", "new"))
	if !a.Next() || a.Elapsed() != 11*time.Second || !a.Get("active").Bool {
		t.Errorf("it has not become active by its timer at 11s, but is %v at %v", a.Get("active"), a.Elapsed())
	}
	a.Set("x", false)
	a.SetStale("x")
	a.Step(time.Second)
	if !a.Get("active").Bool || a.Stale("active") {
		t.Error("a stale input has ended it, or made it stale")
	}
	step(false, time.Second, "returned")
}

func TestAlarmTellsOfEachBeginningAndEndOnce(t *testing.T) {
	a := agenttest.Start(t, alarmClass, param("text", "Too hot"), param("priority", "2"))
	step := func(x, stale, written bool) {
		t.Helper()
		if a.Set("x", x); stale {
			a.SetStale("x")
		}
		a.Step(time.Second)
		for _, name := range []string{"event", "text", "priority"} {
			if a.Written(name) != written || written && a.Stale(name) {
				t.Errorf("at %v, %s is written: %v, and stale: %v", a.Elapsed(), name, a.Written(name), a.Stale(name))
			}
		}
		if written && (a.Get("event").Bool != x || a.Get("text").Text != "Too hot" || a.Get("priority").Int != 2) {
			t.Errorf("at %v it tells %v, %v and %v", a.Elapsed(), a.Get("event"), a.Get("text"), a.Get("priority"))
		}
	}
	step(false, false, false)
	step(true, true, true)
	a.Resume(a.Save())
	step(true, false, false)
	step(false, true, false)
	step(false, false, true)
	step(false, false, false)
}

func TestAlarmRefusesALongText(t *testing.T) {
	if _, err := agenttest.Check(alarmClass, param("text", strings.Repeat("é", maxAlarmText+1))); err == nil || !strings.Contains(err.Error(), "longer than") {
		t.Errorf("the error is %v", err)
	}
}
