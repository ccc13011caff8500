package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

// statsFile is where workloads have `run --stats` write.
const statsFile = "stats.json"

// platform starts the measured binary in the background.
func (b *bench) platform(out io.Writer, args ...string) (*process, error) {
	return b.start(out, b.binary, args...)
}

// client runs a client command, and returns what it prints.
func (b *bench) client(args ...string) (string, error) { return b.output(b.binary, args...) }

// status calls `status --json`.
func (b *bench) status() (status managers.Status, err error) {
	text, err := b.client("status", "--json")
	if err != nil {
		return status, err
	}
	return status, json.Unmarshal([]byte(text), &status)
}

// serve runs a model in real time, and returns once it answers client commands.
func (b *bench) serve(model string) (*process, error) {
	p, err := b.platform(nil, "run", model)
	if err != nil {
		return nil, err
	}
	return p, b.await(p, func() error {
		_, err := b.status()
		return err
	})
}

// A cost is what a whole run took.
type cost struct {
	usage
	wall time.Duration
}

// simulate runs a model to its end in virtual time.
func (b *bench) simulate(model string, args ...string) (cost, error) {
	p, err := b.platform(nil, append([]string{"run", model, "--virtual"}, args...)...)
	if err != nil {
		return cost{}, err
	}
	u, err := p.finish()
	return cost{u, p.wall}, err
}

// A tally is the final status of a run's agents.
type tally []managers.AgentStatus

// stats reads statsFile. An agent that has failed or dropped a sample is an error.
func (b *bench) stats() (tally, error) {
	text, err := os.ReadFile(b.path(statsFile))
	if err != nil {
		return nil, err
	}
	var status managers.Status
	if err := json.Unmarshal(text, &status); err != nil {
		return nil, fmt.Errorf("%s: %w", statsFile, err)
	}
	var agents tally
	for _, m := range status.Models {
		agents = append(agents, m.Agents...)
	}
	for _, a := range agents {
		if a.Failures > 0 || a.Dropped > 0 {
			return nil, fmt.Errorf("agent %q had %d failures and dropped %d samples: %s", a.Name, a.Failures, a.Dropped, a.Error)
		}
	}
	return agents, nil
}

// agent returns a status with no steps if there is no such agent.
func (t tally) agent(name string) managers.AgentStatus {
	if i := slices.IndexFunc(t, func(a managers.AgentStatus) bool { return a.Name == name }); i >= 0 {
		return t[i]
	}
	return managers.AgentStatus{Name: name}
}

func (t tally) slips() (missed, late uint64) {
	for _, a := range t {
		missed += a.Missed
		late += a.Late
	}
	return missed, late
}

// checkTicks sees that an agent accounts for each of its ticks. One whose first input is late has
// nothing to step on.
func (t tally) checkTicks(name string, period, length time.Duration) error {
	a, due := t.agent(name), uint64(length/period)
	if _, late := t.slips(); a.Steps == 0 || a.Steps+a.Missed > due || a.Steps+a.Missed < due && late == 0 {
		return fmt.Errorf("agent %q took %d steps and missed %d, of %d ticks", name, a.Steps, a.Missed, due)
	}
	return nil
}
