package host

import "github.com/tsdlplatform/tsdl-platform/internal/spec"

// An Observer is told at once what happens to the agents of a run. Any goroutine may call it, and it must not
// block. Nothing that an agent or a lane does may depend on it, since a replay has none.
type Observer interface {
	Alarm(agent string, change spec.AlarmChange)
	// Outage is told the cause as one begins, and "" as it ends.
	Outage(agent, cause string)
	// Failure is told the time of the step that failed, or zero.
	Failure(agent, message string, at int64)
}

// AlarmChanged implements [spec.AlarmListener].
func (e env) AlarmChanged(change spec.AlarmChange) {
	if observer := e.in.run.Observer; observer != nil {
		observer.Alarm(e.Name(), change)
	}
}
