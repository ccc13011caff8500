package global

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// decideDeploy works out whose state each agent gets, then the next deployment, and then where its agents run.
func decideDeploy(s *State, c *Command, req *contract.Request, now int64) (*contract.Change, error) {
	old := s.Models[req.Model]
	req, err := req.Expand(old)
	if err != nil {
		return nil, err
	}
	if req.Failed.Request != "" {
		req = asRollback(s, req, now)
	}
	u, err := newSuccession(s, req, now)
	if err != nil {
		return nil, err
	}
	d, change, err := u.deploy()
	if d == nil || err != nil {
		return change, err
	}
	c.put(req.Model, d)
	p := newPlacer(u.state, s.Nodes)
	switch {
	case d.Failure != "":
		return change, nil
	case req.Restart != "" && u.Ended == nil:
		p.keepMoves(d, old)
	case !u.NewRun && old != nil && old.Planning != d.Planning:
		change.Notes = append(change.Notes, "running agents keep their nodes; stop the model first to plan them all afresh")
	}
	u.returnToNodes(p, d)
	err = p.begin(d, d.Model).deploy(change)
	if old != nil && old.ID == d.ID && hasKeys(d.Model) {
		p.renewResharded(d, u.before)
	}
	if u.revises() {
		u.complete(c, d, change, p.solo())
	}
	if err == nil && req.Failed.Request == "" {
		err = p.refuseOldCopies(d)
	}
	return change, err
}

// deploy returns the deployment that runs the request's model in place of old, which may be nil.
// It is nil if nothing would change. New agents have no node yet.
func deploy(old *contract.Deployment, req *contract.Request, now int64) (*contract.Deployment, *contract.Change, error) {
	m := req.Checked
	d := &contract.Deployment{
		ID: req.ID, Model: m, Source: req.Source, Settings: req.Settings, Slots: make([]contract.Slot, len(m.Agents)),
		Limit: cmp.Or(req.Limit, m.Duration), Files: req.Files, Planning: req.Planning, Operations: req.Operations,
	}
	change := &contract.Change{Model: m.Name}
	if err := replaceBundle(d, old, req, change, now); err != nil {
		return nil, nil, err
	}
	switch {
	case outdated(req, old):
		return nil, nil, contract.Outdated.Errorf("model %q has changed meanwhile", m.Name)
	case old == nil:
		change.Added = ownAgents(m)
		return d, change, resume(d, req.Earlier, change, now)
	case req.Restart != "":
		change.Added, change.Parameters = ownAgents(m), changedParameters(m, old.Model, spec.Diff(old.Model, m))
		noteRestart(d, old, change)
		inherit(d, old.Earlier(), change)
		return d, change, nil
	case req.Action == contract.Unset:
		d.Failure, d.FailedToStart = old.Failure, old.FailedToStart
	case req.Fresh:
		return nil, nil, contract.Wrong.Errorf("a model %q is running already; stop it, or use apply to update it", m.Name)
	case old.Failure != "":
		return nil, nil, contract.Wrong.Errorf("model %q has failed; stop it, or apply it again", m.Name)
	}
	if req.Files == nil {
		d.Files = old.Files
	}
	d.ID, d.Started, d.Start, d.Planning = old.ID, old.Started, old.Start, cmp.Or(d.Planning, old.Planning)
	if req.Limit == 0 && m.Duration == old.Model.Duration {
		d.Limit = old.Limit
	}
	diff := spec.Diff(old.Model, m)
	update(d, old, diff, change, now)
	beginTrial(d, old, diff, req, now)
	noteLimit(d, old, change, now)
	holdAdded(d, old, change)
	keepOperations(d, old.Operations, change, now)
	change.Parameters = changedParameters(m, old.Model, diff)
	noteSettings(d, old.Settings, change)
	header := func(m *spec.Model) spec.Model {
		return spec.Model{Author: m.Author, Duration: m.Duration, Virtual: m.Virtual, Seed: m.Seed, Checkpoint: m.Checkpoint, Record: m.Record, Zone: m.Zone}
	}
	sameAgents := len(change.Added)+len(change.Changed)+len(change.Removed) == 0 && slices.Equal(d.Settings, old.Settings)
	sameHeader := reflect.DeepEqual(header(m), header(old.Model)) && m.Start.Equal(old.Model.Start)
	sameFiles := d.Source.Equal(old.Source) && maps.EqualFunc(d.Files, old.Files, slices.Equal) && slices.Equal(m.Uses, old.Model.Uses)
	switch {
	case sameAgents && d.Limit == old.Limit && d.Planning == old.Planning && d.Bundle.Equal(old.Bundle) && sameHeader && (m.Virtual || sameFiles):
		return nil, change, nil
	case old.Model.Virtual:
		return nil, nil, errVirtual(old)
	case m.Virtual || m.Seed != old.Model.Seed:
		return nil, nil, contract.Wrong.Errorf("the clock and the seed of a running model cannot change; stop %q first", m.Name)
	}
	return d, change, nil
}

// outdated reports whether a request was worked out from another deployment than old, which may be nil.
func outdated(req *contract.Request, old *contract.Deployment) bool {
	if old == nil {
		old = new(contract.Deployment)
	}
	// A change to one agent carries the rest of the model with it, so it must name the version.
	versioned := req.Version != 0 || req.Agent != ""
	return versioned && req.Version != old.Version || req.Restart != "" && req.Restart != old.ID || !slices.Equal(req.PriorSettings, old.Settings)
}

func ownAgents(m *spec.Model) []string {
	names := slices.Grow([]string(nil), len(m.Agents))
	for i := range m.Agents {
		if !m.Agents[i].Foreign {
			names = append(names, m.Agents[i].Name)
		}
	}
	return names
}

func errVirtual(d *contract.Deployment) error {
	return contract.Wrong.Errorf("model %q runs in virtual time, where results depend on the model alone; it can only be stopped", d.Model.Name)
}

// update carries over the slots of the agents that stay, and notes what becomes of each agent.
func update(d, old *contract.Deployment, diff spec.Difference, change *contract.Change, now int64) {
	if !old.Started {
		now = 0
	}
	for i, c := range diff.Agents {
		a := &d.Model.Agents[i]
		switch {
		case a.Foreign:
			continue
		case c.Verdict == spec.Added:
			d.Slots[i].Since, change.Added = now, append(change.Added, a.Name)
			continue
		}
		if d.Slots[i] = old.Slots[c.Old]; c.Verdict == spec.Same {
			continue
		}
		d.Slots[i].Since, d.Slots[i].WiredBefore = now, 0
		if c.Verdict != spec.Reset && sameProducers(old.Model, c.Old, d.Model, i) {
			d.Slots[i].WiredBefore = now - old.Slots[c.Old].ReadsSince()
		}
		change.Changed = append(change.Changed, a.Name)
		change.Verdicts = append(change.Verdicts, contract.Verdict{Agent: a.Name, Verdict: c.Verdict.String(), Reason: c.Reason})
		if c.Verdict == spec.Reset {
			change.Reset = append(change.Reset, a.Name)
		}
	}
	for _, i := range diff.Removed {
		if a := &old.Model.Agents[i]; !a.Foreign {
			change.Removed = append(change.Removed, a.Name)
		}
	}
}

func sameProducers(m *spec.Model, i int, other *spec.Model, j int) bool {
	return slices.EqualFunc(m.Agents[i].Inputs, other.Agents[j].Inputs, func(x, y spec.Input) bool {
		return m.Agents[x.Agent].Name == other.Agents[y.Agent].Name
	})
}

// noteLimit tells how an update moves the end of a running model.
func noteLimit(d, old *contract.Deployment, change *contract.Change, now int64) {
	switch left := time.Duration(d.Start-now) + d.Limit; {
	case !d.Started:
	case d.EndsWithFiles() && !old.EndsWithFiles():
		change.Notes = append(change.Notes, "the model now ends after the last row of its files, since it has no duration and no network source")
	case d.Limit == old.Limit:
	case d.Limit == 0:
		change.Notes = append(change.Notes, "the model no longer has a duration")
	case left <= 0:
		change.Notes = append(change.Notes, fmt.Sprintf("the model ends now, since it has run for longer than its new duration of %v", d.Limit))
	default:
		change.Notes = append(change.Notes, fmt.Sprintf("with its new duration, the model ends in %v", left.Round(time.Second)))
	}
}

// noteRestart tells that a model which has ended runs again.
func noteRestart(d, old *contract.Deployment, change *contract.Change) {
	note := "the model has ended, so all its agents start afresh"
	if d.Model.Virtual != old.Model.Virtual {
		note += ", now in " + clockName(d.Model.Virtual) + " time"
	}
	if slices.ContainsFunc(old.Operations, func(o spec.Operation) bool { return o.Verb == spec.Force && o.Until == 0 }) {
		note += "; its forces have ended with it"
	}
	change.Notes = append(change.Notes, note)
}

func clockName(virtual bool) string {
	if virtual {
		return "virtual"
	}
	return "real"
}

// resume makes a new deployment continue an earlier run. In real time its limit counts from now.
func resume(d *contract.Deployment, earlier *contract.Earlier, change *contract.Change, now int64) error {
	if earlier == nil {
		return nil
	}
	if earlier.Virtual != d.Model.Virtual {
		return contract.Wrong.Errorf("the data folder holds a run of %q in %s time, which cannot go on in %s time; use another folder",
			d.Model.Name, clockName(earlier.Virtual), clockName(d.Model.Virtual))
	}
	d.ID, d.Start = earlier.ID, earlier.Start
	inherit(d, earlier, change)
	keepOperations(d, earlier.Operations, change, now)
	for i := range d.Slots {
		if !d.Model.Virtual {
			d.Slots[i].Since = now
		}
	}
	return nil
}

// hold returns d with one agent, those of a use, or all for "", held or resumed. It is nil if they already are.
func hold(d *contract.Deployment, agent string, held bool) (*contract.Deployment, error) {
	next := revise(d)
	next.Held = held && (agent == "" || d.Held)
	if agent == "" {
		for i := range next.Slots {
			next.Slots[i].Held = held
		}
	} else if members, found := d.Model.Members(agent); found {
		for _, i := range members {
			next.Slots[i].Held = held
		}
	} else {
		return nil, contract.Unknown.Errorf("%v", tsdl.NoAgent(d.Model, agent))
	}
	switch {
	case next.Held == d.Held && slices.Equal(next.Slots, d.Slots):
		return nil, nil
	case d.Model.Virtual:
		return nil, errVirtual(d)
	}
	return next, nil
}

// revise returns a copy of d for a command that keeps its model.
func revise(d *contract.Deployment) *contract.Deployment {
	next := *d
	next.Model, next.Source, next.Settings, next.Slots = nil, nil, nil, slices.Clone(d.Slots)
	return &next
}

func find(d *contract.Deployment, agent string) (int, error) {
	i, ok := d.Model.Find(agent)
	if !ok {
		return 0, contract.Unknown.Errorf("%v", tsdl.NoAgent(d.Model, agent))
	}
	return i, nil
}
