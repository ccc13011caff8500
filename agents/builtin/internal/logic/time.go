package logic

import (
	"fmt"
	"hash/fnv"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
)

// lostPoll is how often an agent looks whether a lost producer is back, which triggers nothing.
const lostPoll = time.Second

// A stopwatch adds up the time between steps while it runs.
type stopwatch struct {
	Time    time.Duration
	Running bool
}

// pass begins a step. The watch then stands, unless the step sets it running again.
func (s *stopwatch) pass(dt time.Duration) {
	if s.Running {
		s.Time, s.Running = s.Time+dt, false
	}
}

// A waker gives an agent without a period the steps that no sample triggers.
type waker struct {
	// Setup is a hash of what the pending step was worked out from.
	Setup uint64 `state:"setup"`

	env agents.Env
	// idle says that it is known to have asked for no step.
	idle, clocked bool
}

// start asks for a step at once if an update has changed the period or one of the parameters.
func (w *waker) start(env agents.Env, params ...any) {
	hash := fnv.New64a()
	fmt.Fprintln(hash, env.Shape().Period, params)
	if w.Setup != 0 && w.Setup != hash.Sum64() {
		env.Wake()
	}
	w.env, w.Setup, w.clocked = env, hash.Sum64(), env.Shape().Period > 0
}

// wakeIn asks for a step after the given time, or for none after [agents.Forever].
func (w *waker) wakeIn(t agents.Tick, wait time.Duration) {
	switch {
	case w.clocked:
	case wait < agents.Forever-t.Elapsed:
		w.env.WakeAt(t.Elapsed + wait)
		w.idle = false
	case !w.idle:
		w.env.CancelWake()
		w.idle = true
	}
}

// untilChange returns how soon an input's quality may change without a write, or [agents.Forever].
func untilChange(in *agents.Input, t agents.Tick) time.Duration {
	if lost(in) {
		return lostPoll
	}
	if left := lifeLeft(in, t); left >= 0 && left != agents.Forever {
		return left + 1
	}
	return agents.Forever
}

// lifeLeft returns the time until an input reaches its max-age, which is negative once it is older.
func lifeLeft(in *agents.Input, t agents.Tick) time.Duration {
	maxAge := time.Duration(port.Of(in).Cell.MaxAge) * time.Millisecond
	if maxAge == 0 || !in.Has() {
		return agents.Forever
	}
	return maxAge - port.Age(in, t)
}

func lost(in *agents.Input) bool { return port.Of(in).Cell.Flags&cell.Lost != 0 }
