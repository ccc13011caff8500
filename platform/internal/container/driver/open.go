package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/home"
)

// A startError lists agents that failed to start. Their lane can run, and will retry them.
type startError struct{ error }

// load reads the records of the lane's agents.
func (d *Driver) load() (err error) {
	d.records = make([]*checkpoint.Record, len(d.Members))
	for i := range d.Members {
		m := d.member(i)
		if d.records[i], err = d.services.Checkpoints.Load(m.Agent, m.Slot); err != nil {
			return err
		}
	}
	return nil
}

// Open starts the agents that are not alive as the model now describes them, and wires the lane. Launch does
// so too, for a lane that has not been opened.
func (d *Driver) Open(ctx context.Context) error {
	h, err := d.home.Host(ctx)
	if err != nil {
		return err
	}
	d.mu.Lock()
	d.host = h
	d.mu.Unlock()
	if err := d.tryTasks(ctx); err != nil {
		return err
	}
	failures, err := d.startAgents(ctx, h)
	if err != nil {
		return err
	}
	onTrial := d.onTrial()
	if onTrial && d.blamesBuild(failures) {
		return d.failTrial(h, failures)
	}
	d.noteStarts(h, failures)
	d.trial = managers.Trial{}
	plan := d.completePlan()
	if d.recorder != nil {
		d.beginTape(h, plan)
	}
	for i, m := range d.Members {
		if rec := d.records[i]; rec != nil && !m.started {
			m.Status.Inherit(rec.Snapshot.Counters)
		}
		m.host, m.reset, m.verdict, m.started = h, m.verdict == spec.Reset, spec.Same, true
		m.Status.Advance(lane.Initialized)
	}
	var failed []error
	for _, f := range failures {
		failed = append(failed, fmt.Errorf("agent %q failed to start: %s", f.Agent, f.Message))
		if d.launched {
			d.failed(f, lane.MinInstant)
			d.services.Reporter.Failure(f.Agent, f.Message, 0)
		}
	}
	runner, err := h.Open(ctx, plan, d.Wake)
	if err != nil {
		return errors.Join(append(failed, err)...)
	}
	d.mu.Lock()
	d.runner, d.records = runner, nil
	d.mu.Unlock()
	if failed != nil && !onTrial { // those were failing before, which must not keep a new build out
		return startError{errors.Join(failed...)}
	}
	return nil
}

// startAgents obeys each member's verdict. It closes the agents that are alive in an outdated form, and starts
// them and those that are not alive.
func (d *Driver) startAgents(ctx context.Context, h lane.Host) (failures []lane.Failure, err error) {
	homes, shapes := d.services.Homes, map[*agents.Shape]*agents.Shape{}
	specs := make([]host.Spec, 0, len(d.Members))
	var restarted, reset []*Instance
	for i, m := range d.Members {
		switch {
		case m.aliveIn(h):
			continue
		case m.host != nil && m.verdict == spec.Reset:
			reset = append(reset, m.Instance)
		case m.host != nil:
			restarted = append(restarted, m.Instance)
		}
		a := d.member(i).Agent
		if shapes[a.Shape] == nil {
			shapes[a.Shape] = homes.Confine(a.Shape)
		}
		s := host.Spec{Name: a.Name, Class: a.Class, Shape: shapes[a.Shape], Role: a.Role, Keyed: a.Keyed, Leased: d.leased, AllKeys: a.Keyed != nil && d.onTrial()}
		if s.Params, err = homes.Params(a); err != nil {
			return nil, err
		}
		if rec := d.records[i]; rec != nil {
			s.State, s.Replay = rec.Snapshot.State, m.host == nil && !d.losses.skipped
			if rec.Snapshot.Outage && !m.started {
				d.services.Reporter.InheritOutage(m.Name)
			}
		}
		m.keys = nil
		if a.Keyed != nil {
			m.keys, s.Keys = checkpoint.NewKeyLog(d.records[i])
		}
		specs = append(specs, s)
	}
	d.services.Stop(restarted, true)
	d.services.Stop(reset, false)
	if len(specs) == 0 {
		return nil, nil
	}
	result := make(chan []lane.Failure, 1)
	err = d.limit(ctx, h, func(ctx context.Context) error {
		failures, err := h.Start(ctx, *d.services.Run, specs)
		result <- failures
		return err
	})
	if err != nil {
		return nil, err
	}
	return <-result, nil
}

// limit gives up on a call that outlasts the longest timeout of the lane's members.
func (d *Driver) limit(ctx context.Context, h lane.Host, call func(context.Context) error) error {
	if d.guarded {
		longest := spec.DefaultTimeout
		for i := range d.plan.Members {
			longest = max(longest, d.plan.Members[i].Timeout)
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, longest, fmt.Errorf("starting agent %q took longer than %v", d.Members[0].Name, longest))
		defer cancel()
	}
	return home.Await(ctx, h, call)
}

// completePlan adds the records to the plan, and all that the lane would otherwise have to be told.
func (d *Driver) completePlan() *lane.Plan {
	plan := d.plan
	if d.services.Replays { // the lane may be opened again
		plan.Members, plan.Imports = slices.Clone(plan.Members), slices.Clone(plan.Imports)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.orders.commands, d.orders.places, d.keys = nil, nil, map[int]*checkpoint.KeyLog{}
	for i, m := range d.Members {
		planned, rec := &plan.Members[i], d.records[i]
		planned.Exported, planned.Held, planned.Operations = d.outlets[i] != nil, d.held[i], d.operations[i]
		planned.Since = d.member(i).Slot.Since
		d.newParts = d.newParts || d.services.Replays && rec == nil && isPart(m.Agent)
		if rec != nil {
			planned.Snapshot, planned.Stopped = rec.Snapshot, rec.Stopped && !m.started
			planned.Snapshot.Stopped = planned.Snapshot.Stopped || m.stopped
			if planned.Stopped && m.Slot.Inherited != 0 && rec.Snapshot.Period != m.Agent.Shape.Period { // it has missed no tick while it was set aside
				planned.Since = max(planned.Since, d.services.Clock.Now())
			}
		} else if m.stopped {
			planned.Snapshot = &lane.Snapshot{Stopped: true, Position: lane.Position{At: lane.MinInstant}, Tick: lane.Never, Timer: lane.Never, Wake: lane.Never}
		}
		if m.keys != nil {
			d.keys[i] = m.keys
		}
	}
	for i := range d.imports { // a lane that was lost goes back to its latest records
		rec := d.records[d.imports[i].Member]
		if rec == nil || d.losses.count == 0 {
			continue
		}
		for _, seen := range rec.Snapshot.Inputs {
			if seen.Agent == plan.Imports[i].Agent {
				plan.Imports[i].After = seen.Position
			}
		}
	}
	d.watchLapses(plan.Imports)
	return &plan
}

// release closes the lane, and leaves its agents alive.
func (d *Driver) release() {
	d.mu.Lock()
	runner := d.runner
	d.runner = nil
	notify(&d.reported)
	notify(&d.saved)
	notify(&d.metered)
	notify(&d.settled)
	d.endAmendment(nil)
	if d.tape != nil {
		d.tape.Close()
		d.tape = nil
	}
	d.mu.Unlock()
	if runner != nil {
		runner.Close()
	}
}
