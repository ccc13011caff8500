package builds

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

type counted struct {
	Program
	running *atomic.Int64
}

func (c counted) Close() error {
	c.running.Add(-1)
	return nil
}

func plugin(build string) managers.Plugin {
	return managers.Plugin{Name: "p", Build: build, Programs: map[string]string{"linux/arm64": build}}
}

func TestABuildRunsOnceForAsLongAsItIsNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running, launches atomic.Int64
		s := New(Config{Platform: "linux/arm64", Launch: func(context.Context, string, string) (Program, error) {
			launches.Add(1)
			running.Add(1)
			return counted{running: &running}, nil
		}})
		after := func(d time.Duration, wantRunning, wantLaunches int64) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			if running.Load() != wantRunning || launches.Load() != wantLaunches {
				t.Fatalf("%d run after %d launches, want %d after %d", running.Load(), launches.Load(), wantRunning, wantLaunches)
			}
		}
		if err := s.Ask(t.Context(), plugin("1"), func(tsdl.Catalogue) {}); err != nil {
			t.Fatal(err)
		}
		s.Keep("a", []managers.Plugin{plugin("1")})
		s.Keep("b", []managers.Plugin{plugin("1")})
		after(time.Hour, 1, 1)
		s.Keep("a", []managers.Plugin{plugin("2")})
		after(time.Hour, 2, 2)
		s.Keep("b", nil)
		after(lingerTime/2, 2, 2)
		after(lingerTime, 1, 2)
		s.Close()
		after(0, 0, 2)
	})
}

func TestANodeThatDoesNotAcceptPluginsLaunchesNone(t *testing.T) {
	s := New(Config{}) // Launch is nil
	defer s.Close()
	s.Keep("a", []managers.Plugin{plugin("1")})
	if _, err := s.Home("1").Host(t.Context()); !errors.Is(err, errNotAccepted) {
		t.Errorf("got %v", err)
	}
}

func TestANameCannotLeaveItsFolder(t *testing.T) {
	for name, want := range map[string]bool{"smoother": true, "kälte v2": true, "": false, "..": false, "../lock": false, `a\b`: false, "a\x1b[2J": false} {
		if ValidName(name) != want {
			t.Errorf("ValidName(%q) is %t", name, !want)
		}
	}
}
