package driver

import (
	"errors"
	"fmt"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
)

// A lane whose agents have got a new build of their plugin runs only if they all start. Otherwise it counts as
// lost, and nothing is held against them. So their records and their waiting samples are untouched when the
// change is taken back.

func (d *Driver) onTrial() bool { return d.trial.Open(d.services.Clock.Now()) }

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
