package global

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// This file decides what an apply, a rollback or a stop does to agents' state: which is set aside, which goes on under
// another name, and which comes back.

// replacedMark follows the name of a running agent whose name goes to one with other state.
const replacedMark = " (replaced)"

// A succession is one apply or rollback.
type succession struct {
	*contract.Descent
	state *State
	req   *contract.Request
	now   int64
	// old is the deployment that is there, if any, and before is the same under the names that its agents are to have.
	old, before *contract.Deployment
	// resumes says that old, which may be nil, is that of a single node's earlier process.
	resumes bool
}

func newSuccession(s *State, req *contract.Request, now int64) (*succession, error) {
	if req.Rollback != 0 && req.Version != 0 && s.stoppedSince(req.Model, req.Version) {
		req = new(*req)
		req.Version = 0
	}
	u := &succession{state: s, req: req, now: now, old: s.Models[req.Model], before: s.Models[req.Model]}
	if outdated(req, u.old) {
		return nil, contract.Outdated.Errorf("model %q has changed meanwhile", req.Model)
	}
	if u.old == nil && req.Legacy != nil {
		u.takeLegacy()
	}
	if !u.revises() {
		u.Descent = &contract.Descent{NewRun: u.old == nil}
		return u, nil
	}
	var err error
	u.Descent, err = u.state.Archive.Trace(contract.Succession{
		Old: u.old, Over: req.Restart != "", Resumes: u.resumes, Model: req.Checked, Version: u.version(), Now: now, Rollback: req.Rollback, Lost: req.Lost,
	})
	if err == nil && !u.NewRun && len(u.Renamed)+len(u.Restored) > 0 {
		u.before = u.renamed()
	}
	return u, err
}

// stoppedSince reports whether a model is stopped, and has been neither applied nor stopped after a revision of the state.
func (s *State) stoppedSince(model string, version uint64) bool {
	return s.Models[model] == nil && version <= s.Revision &&
		!slices.ContainsFunc(s.Archive.Revisions, func(r contract.Revision) bool { return r.Model == model && r.Version > version }) &&
		!slices.ContainsFunc(s.Archive.Asides, func(a *contract.Aside) bool { return a.Model == model && a.Version > version })
}

// revises reports whether the request makes a revision. One that changes the settings of an agent does not.
func (u *succession) revises() bool { return u.req.Action == contract.Deploy && u.req.Agent == "" }

// version is the revision of the state that will commit the change.
func (u *succession) version() uint64 { return u.state.Revision + 1 }

func (u *succession) inherits(name string) bool {
	return u.Renamed[name] != "" || u.Restored[name].Aside != nil
}

// renamed returns the old deployment as it would be if its agents had their new names already.
func (u *succession) renamed() *contract.Deployment {
	names, d := u.NewNames(), *u.old
	d.Settings = slices.Clone(d.Settings)
	for i := range d.Settings {
		d.Settings[i].Agent = spec.Renamed(d.Settings[i].Agent, names)
	}
	d.Model = new(*d.Model)
	d.Model.Agents = slices.Clone(d.Model.Agents)
	for i := range d.Model.Agents {
		a := &d.Model.Agents[i]
		if whole := cmp.Or(a.Of, a.Name); names[whole] == "" && u.inherits(whole) {
			names[whole] = whole + replacedMark
		}
		a.Name, a.Of = spec.Renamed(a.Name, names), spec.Renamed(a.Of, names)
	}
	d.Operations = slices.Clone(d.Operations)
	for i := range d.Operations {
		d.Operations[i].Agent = spec.Renamed(d.Operations[i].Agent, names)
	}
	d.Source = new(contract.Source) // so that a rename alone counts as a change
	return &d
}

// deploy is like the function of its name. Agents that come back have their holds.
func (u *succession) deploy() (*contract.Deployment, *contract.Change, error) {
	req, before := *u.req, u.before
	switch {
	case u.Ended != nil:
		req.Version, req.Restart, req.PriorSettings, before = 0, "", nil, nil
	case u.resumes:
		before = nil
	case before != nil:
		req.PriorSettings = before.Settings
	}
	d, change, err := deploy(before, &req, u.now)
	if err != nil {
		return nil, nil, err
	}
	if change.Notes = append(change.Notes, u.Notes...); d == nil {
		return nil, change, nil
	}
	if u.Ended != nil {
		u.goOnFromEnd(d, change)
	}
	for i := 0; len(u.Restored) > 0 && i < len(d.Slots); i++ {
		if k := u.Restored[cmp.Or(d.Model.Agents[i].Of, d.Model.Agents[i].Name)]; k.Aside != nil {
			d.Slots[i].Held = d.Slots[i].Held || k.Held
			if k.Held && !d.Held && d.Model.Agents[i].Of == "" {
				change.Notes = append(change.Notes, "agent "+strconv.Quote(d.Model.Agents[i].Name)+" is held, as it was")
			}
		}
	}
	return d, change, nil
}

// goOnFromEnd makes a new run continue one that was stopped or has ended.
func (u *succession) goOnFromEnd(d *contract.Deployment, change *contract.Change) {
	d.Start, d.Held = u.Ended.Start, u.Ended.Held || u.old != nil && u.old.Held
	for i := range d.Slots {
		d.Slots[i].Since, d.Slots[i].Held = u.now, d.Held
	}
	if d.Held {
		change.Notes = append(change.Notes, "the model is held, as it was")
	}
	if u.old != nil {
		diff := spec.Diff(u.old.Model, d.Model)
		noteSettings(d, u.old.Settings, change)
		change.Parameters = changedParameters(d.Model, u.old.Model, diff)
		for _, i := range diff.Removed {
			if a := &u.old.Model.Agents[i]; !a.Foreign {
				change.Removed = append(change.Removed, a.Name)
			}
		}
	}
}

// returnToNodes puts the agents that come back on the nodes to which an operator had moved them.
func (u *succession) returnToNodes(p *placer, d *contract.Deployment) {
	for i := 0; len(u.Restored) > 0 && i < len(d.Slots); i++ {
		a := &d.Model.Agents[i]
		if k := u.Restored[a.Name]; k.Aside != nil && k.MovedTo != "" && a.Container == "" && p.available(k.MovedTo, d, a) {
			p.assignManually(&d.Slots[i], k.MovedTo)
		}
	}
}

// complete gives the placed agents their origins, and adds the revision and its aside to the command.
func (u *succession) complete(c *Command, d *contract.Deployment, change *contract.Change, solo bool) {
	reset := map[string]bool{}
	for _, name := range change.Reset {
		whole, _ := spec.SplitPart(name)
		reset[whole] = true
	}
	counted := change
	if u.resumes && u.old != nil {
		counted = u.goOnFromLegacy(d, reset)
	}
	aside := u.aside(d, reset)
	u.renew(d, reset)
	if solo {
		u.keepOutboxesApart(d, aside)
	}
	u.describe(d, aside, reset, change)
	e := c.archive()
	if aside != nil && len(aside.Agents)+len(aside.Settings) > 0 {
		aside.Version, aside.At, aside.Used = u.version(), u.now, u.now
		e.Asides = append(e.Asides, aside)
	}
	for _, k := range u.Restored {
		if !slices.Contains(e.Used, k.Aside.Version) {
			e.Used, e.Now = append(e.Used, k.Aside.Version), u.now
		}
	}
	if u.resumes {
		if u.addLegacy(c, d, change) {
			return
		}
	} else {
		change.Revision = listCurrent(u.state, c, u.old, u.req)
	}
	e.Revisions = append(e.Revisions, contract.Revision{
		Model: d.Model.Name, Number: change.Revision, Version: u.version(), Time: u.req.Date.UTC(), By: u.req.By, Rollback: u.req.Rollback,
		Text: u.req.Text, Bundle: d.Bundle, Run: d.ID, Line: cmp.Or(u.Line, d.ID),
		Added: len(counted.Added), Changed: len(counted.Changed), Removed: len(counted.Removed),
	})
}

// listCurrent sees that the archive has the revision which is about to be replaced, with its text. It returns the number of the
// next one. The deployment may be nil.
func listCurrent(s *State, c *Command, d *contract.Deployment, req *contract.Request) (next int) {
	next = s.Archive.NextNumber(req.Model)
	if d == nil {
		return next
	}
	current, listed := s.Archive.Current(d)
	if !listed || current.Text == "" && req.PriorText != "" {
		current.Text = req.PriorText
		c.archive().Revisions = append(c.archive().Revisions, current)
	}
	return max(next, current.Number+1)
}

// aside lists what the change takes from the old deployment. It is nil if that has no state.
func (u *succession) aside(d *contract.Deployment, reset map[string]bool) *contract.Aside {
	switch {
	case u.old == nil || !u.old.HasState() && !u.resumes:
		return nil
	case u.NewRun:
		return u.state.Archive.WholeAside(u.old, u.version(), u.now)
	}
	index, names := d.Model.Index(), u.NewNames()
	aside := contract.NewAside(u.old, func(name string) bool {
		_, stays := index[name]
		return !stays || reset[name] || u.inherits(name) || names[name] != ""
	})
	for i := range aside.Agents {
		name := names[aside.Agents[i].Name]
		aside.Agents[i].Renamed = name != "" && !reset[name]
	}
	type key struct{ agent, param string }
	kept := map[key]bool{}
	for _, s := range d.Settings {
		kept[key{s.Agent, s.Name()}] = true
	}
	for _, s := range u.old.Settings {
		if !kept[key{spec.Renamed(s.Agent, names), s.Name()}] {
			aside.Settings = append(aside.Settings, s)
		}
	}
	aside.Line = u.Line
	return aside
}

// renew makes new agents of those that are reset or take over other state, even where they keep their names and
// nodes. So their records never replace those that are set aside.
func (u *succession) renew(d *contract.Deployment, reset map[string]bool) {
	if len(reset)+len(u.Renamed)+len(u.Restored) == 0 {
		return
	}
	var index map[string]int
	if len(u.Renamed) > 0 {
		index = u.old.Model.Index()
	}
	for i := range d.Slots {
		slot := &d.Slots[i]
		whole, suffix := spec.SplitPart(d.Model.Agents[i].Name)
		switch k := u.Restored[whole]; {
		case reset[whole]:
			slot.Origin, slot.Inherited = "", 0
		case k.Aside != nil:
			slot.Origin, slot.Inherited = k.Aside.OriginOf(k.KeptAgent).Part(suffix), u.now
		case u.Renamed[whole] != "":
			slot.Origin, slot.Inherited = u.old.OriginOf(index[u.Renamed[whole]]).Part(suffix), u.now
		default:
			continue
		}
		slot.Epoch, slot.Born, slot.Prior, slot.FirstLost = u.version(), u.version(), 0, 0
		slot.From, slot.FailedOver, slot.Reason = "", false, ""
	}
	// An heir and its readers get new lanes, and their records tell by Since whether they know of it.
	isHeir := func(i int) bool { return d.Slots[i].Inherited != 0 && d.Slots[i].Born == u.version() }
	for i := range d.Slots {
		if slot := &d.Slots[i]; isHeir(i) || slices.ContainsFunc(d.Model.Agents[i].Inputs, func(in spec.Input) bool { return isHeir(in.Agent) }) {
			slot.Since, slot.WiredBefore = u.now, u.now-slot.ReadsSince()
		}
	}
}

// keepOutboxesApart gives an origin of its own to each new agent whose name another's outbox goes by. On a single node,
// the keys of outboxes have no epochs to tell the two apart.
func (u *succession) keepOutboxesApart(d *contract.Deployment, added *contract.Aside) {
	taken := map[string]bool{}
	note := func(origin contract.Origin) {
		if _, name, _ := origin.Split(); name != "" {
			taken[name] = true
		}
	}
	for i := range d.Slots {
		note(d.Slots[i].Origin)
	}
	for _, aside := range append(slices.Clone(u.state.Archive.Asides), added) {
		for i := 0; aside != nil && aside.Run == d.ID && i < len(aside.Agents); i++ {
			note(aside.OriginOf(&aside.Agents[i]))
		}
	}
	for i := 0; len(taken) > 0 && i < len(d.Slots); i++ {
		whole, suffix := spec.SplitPart(d.Model.Agents[i].Name)
		if slot := &d.Slots[i]; slot.Origin == "" && slot.Born == u.version() && taken[whole] {
			slot.Origin = contract.NewOrigin(d.ID, whole+"@"+strconv.FormatInt(u.now, 10), slot.Born).Part(suffix)
		}
	}
}

// describe completes a change with what becomes of the agents' state.
func (u *succession) describe(d *contract.Deployment, aside *contract.Aside, reset map[string]bool, change *contract.Change) {
	back := map[contract.Origin]bool{}
	for _, k := range u.Restored {
		back[k.Aside.OriginOf(k.KeptAgent)] = true
	}
	for i := 0; aside != nil && i < len(aside.Agents); i++ {
		if k := &aside.Agents[i]; !k.Renamed && (len(back) == 0 || !back[aside.OriginOf(k)]) {
			change.SetAside = append(change.SetAside, k.Name)
		}
	}
	if len(u.Renamed)+len(u.Restored) == 0 {
		return
	}
	verdicts, replaced := map[string]contract.Verdict{}, map[string]bool{}
	for _, v := range change.Verdicts {
		verdicts[v.Agent] = v
	}
	change.Removed = slices.DeleteFunc(change.Removed, func(name string) bool {
		whole, _ := spec.SplitPart(name)
		whole, marked := strings.CutSuffix(whole, replacedMark)
		replaced[whole] = replaced[whole] || marked
		return marked
	})
	change.Added = slices.DeleteFunc(change.Added, func(name string) bool {
		whole, _ := spec.SplitPart(name)
		return replaced[whole]
	})
	change.Changed, change.Verdicts = nil, nil
	for i := range d.Model.Agents {
		name := d.Model.Agents[i].Name
		v, changed := verdicts[name]
		switch former := u.Renamed[name]; {
		case former != "" && !reset[name]:
			change.Renamed = append(change.Renamed, contract.Rename{From: former, To: name})
			v, changed = contract.Verdict{Agent: name, Verdict: "renamed", Reason: "it was " + former}, true
		case u.Restored[name].Aside != nil:
			change.Restored = append(change.Restored, name)
			v, changed = contract.Verdict{Agent: name, Verdict: "restored", Reason: "it gets back the state that was set aside"}, replaced[name]
		}
		if changed {
			change.Changed, change.Verdicts = append(change.Changed, name), append(change.Verdicts, v)
		}
	}
}

// setAsideAll adds to a command that stops a model what it takes to undo that.
func setAsideAll(s *State, c *Command, d *contract.Deployment, req *contract.Request, change *contract.Change, now int64) {
	listCurrent(s, c, d, req)
	if !d.HasState() {
		return
	}
	aside := s.Archive.WholeAside(d, s.Revision+1, now)
	c.archive().Asides = append(c.archive().Asides, aside)
	for i := range aside.Agents {
		change.SetAside = append(change.SetAside, aside.Agents[i].Name)
	}
}
