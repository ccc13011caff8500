package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
)

// A lane whose agents have got a new build of their plugin runs only if they all start. Otherwise it counts as
// lost, and nothing is held against them. So their records and their waiting samples are untouched when the
// change is taken back.

func (d *Driver) onTrial() bool { return d.trial.Open(d.services.Clock.Now()) }

// tryTasks finds out whether the agents of a lane's tasks start, since otherwise each task would fail by itself.
func (d *Driver) tryTasks(ctx context.Context) error {
	for i := 0; i < len(d.Members) && d.onTrial(); i++ {
		a := d.Members[i].Agent
		if a.Tasks == nil || a.Build == "" {
			continue
		}
		w, err := d.services.Homes.NewWorker(*d.services.Run, a)
		if err == nil {
			err = w.TryStart(ctx)
		}
		if err != nil {
			return fmt.Errorf("agent %q failed to start: %w", a.Name, err)
		}
	}
	return nil
}

// blamesBuild reports whether any of the agents that have failed to start was not failing to before.
func (d *Driver) blamesBuild(failures []lane.Failure) bool {
	failing := map[string]bool{}
	for _, m := range d.Members {
		if m.failedToStart && m.Status.State() == lane.Failed {
			failing[m.Name] = true
		}
	}
	return slices.ContainsFunc(failures, func(f lane.Failure) bool { return !failing[f.Agent] })
}

// noteStarts remembers, of the agents that a lane has just tried to start, which have failed. It comes before their verdicts are cleared.
func (d *Driver) noteStarts(h lane.Host, failures []lane.Failure) {
	failed := map[string]bool{}
	for _, f := range failures {
		failed[f.Agent] = true
	}
	for _, m := range d.Members {
		if !m.aliveIn(h) {
			m.failedToStart = failed[m.Name]
		}
	}
}

// failTrial closes the agents that did start in a host, and returns the lane's loss.
func (d *Driver) failTrial(h lane.Host, failures []lane.Failure) error {
	for _, m := range d.Members {
		m.host = h
	}
	d.stop(true)
	var errs []error
	for _, f := range failures {
		errs = append(errs, fmt.Errorf("agent %q failed to start: %s", f.Agent, f.Message))
	}
	return errors.Join(errs...)
}
