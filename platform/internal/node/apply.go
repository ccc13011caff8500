package node

import (
	"context"
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

// Apply checks a model, and deploys or updates it. A model that has ended starts afresh, but
// keeps what operators have set.
func (n *Node) Apply(ctx context.Context, s *Submission) (*managers.Change, error) {
	m, err := n.check(ctx, s)
	if err != nil {
		return nil, err
	}
	_, change, err := n.deploy(ctx, s, m)
	return change, err
}

// Preview checks a model, and tells what applying it would change. The model has the settings that it would keep.
func (n *Node) Preview(ctx context.Context, s *Submission) (*spec.Model, *managers.Change, error) {
	s.DryRun = true
	m, err := n.check(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	return n.deploy(ctx, s, m)
}

// deploy gives other nodes the files of a checked model, and asks the global manager for the change. It also returns
// the model with the settings that it keeps.
func (n *Node) deploy(ctx context.Context, s *Submission, m *spec.Model) (*spec.Model, *managers.Change, error) {
	planning, err := s.Planning()
	if err != nil {
		return nil, nil, err
	}
	if s.Name != "" && s.Name != m.Name {
		return nil, nil, managers.Wrong.Errorf("the model is now called %q, and the one that is running %q", m.Name, s.Name)
	}
	notes := append(n.loosen(m), s.delivery.notes...)
	if !s.DryRun {
		if err := n.secure(ctx, s.delivery); err != nil {
			return nil, nil, err
		}
	}
	req := managers.Request{
		Action: managers.Deploy, Model: m.Name, Limit: s.Limit, DryRun: s.DryRun, Planning: planning, Source: s.source(), Version: s.Base, Fresh: s.Fresh,
		Text: n.keepText(ctx, s), Date: n.time.Clock.Date(),
	}
	attempt := func() (*managers.Change, error) { return n.deployOver(ctx, s, m, &req) }
	var change *managers.Change
	if s.Base == 0 {
		change, err = n.untilCurrent(ctx, attempt)
	} else {
		change, err = attempt()
	}
	if err == nil && !s.DryRun {
		n.approve(ctx, s.Classes(), m, "")
	}
	if change != nil {
		change.Notes = append(notes, change.Notes...)
	}
	return req.Checked, change, err
}

// deployOver completes a request from what is running now, and makes it.
func (n *Node) deployOver(ctx context.Context, s *Submission, m *spec.Model, req *managers.Request) (*managers.Change, error) {
	var before managers.ModelStatus
	var running *spec.Model
	var notes []string
	req.PriorSettings, req.Restart, req.PriorText, req.Rollback = nil, "", "", s.rollback
	d := n.runningModel(m.Name)
	if d != nil {
		if !s.DryRun {
			n.rememberRunning(ctx, d)
			req.PriorText, notes = n.keepRunningText(ctx, d)
		}
		for _, status := range n.Status(ctx).Models {
			if status.Name == m.Name {
				before = status
			}
		}
		req.PriorSettings = d.Settings
		if before.Ended {
			req.Restart = d.ID
		} else {
			running = d.Model
		}
	}
	err := n.addBundle(req, s.delivery)
	if err != nil {
		return nil, err
	}
	descent, settings, told, err := n.descend(ctx, d, m, req)
	if err != nil {
		return nil, err
	}
	req.Checked, req.Settings, err = keepSettings(s.Classes(), m, settings, "")
	if err = s.explain(err); err == nil {
		err = n.guardSettings(ctx, s, m, req.Checked, descent)
	}
	if err != nil {
		return nil, s.qualify(err)
	}
	if s.estranged && d != nil {
		notes = append(notes, estrangedNote)
	}
	req.Files = n.findFiles(ctx, req.Checked, req.Bundle)
	var lost []string
	if running != nil {
		lost = n.warnOfLostStates(ctx, running, req.Checked)
	}
	change, err := n.Request(ctx, *req)
	if err != nil {
		return nil, err
	}
	change.Notes = slices.Concat(n.warnOfReaders(ctx, m.Name, change), notes, told, change.Notes, noteUnsent(req.Files), lost, stillFailed(before.Agents, change))
	return change, nil
}

// untilCurrent repeats a request for as long as someone else's change gets in before it.
func (n *Node) untilCurrent(ctx context.Context, request func() (*managers.Change, error)) (*managers.Change, error) {
	for {
		changed := n.managers.Changed()
		change, err := request()
		if managers.FaultOf(err) != managers.Outdated {
			return change, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, err
		}
	}
}

// loosen drops the placements that one user's machine cannot honour, and says what it cannot do.
func (n *Node) loosen(m *spec.Model) (notes []string) {
	if n.cluster == nil {
		return soloNotes(m)
	}
	if n.cluster.files != nil {
		return nil
	}
	nodes := n.managers.Peers().Alive
	nodes = append(nodes, n.config.Name)
	for i := range m.Agents {
		a, note := &m.Agents[i], ""
		if a.Where != "" {
			a.Where, note = "", "local nodes have no labels, so where is ignored"
		}
		if a.Container != "" && !slices.Contains(nodes, a.Container) {
			a.Container, note = "", fmt.Sprintf("no node is called %q, so its agents run on any", a.Container)
		}
		if note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

func soloNotes(m *spec.Model) (notes []string) {
	if slices.ContainsFunc(m.Agents, func(a spec.Agent) bool { return a.Container != "" || a.Where != "" }) {
		notes = append(notes, "all agents run here, whatever their container or where")
	}
	if slices.ContainsFunc(m.Agents, func(a spec.Agent) bool { return a.Foreign }) {
		notes = append(notes, "inputs from other models stay stale here; they need `platform node`")
	}
	return notes
}

// Stop ends a model, and sets its state aside.
func (n *Node) Stop(ctx context.Context, model string) (*managers.Change, error) {
	req := managers.Request{Action: managers.Stop, Model: model}
	var notes []string
	if d, err := n.managers.Deployment(model); err == nil && n.dir != nil {
		n.rememberRunning(ctx, d)
		req.PriorText, notes = n.keepRunningText(ctx, d)
	}
	change, err := n.Command(ctx, req)
	if err != nil {
		return nil, err
	}
	if n.dir == nil || n.cluster != nil && n.cluster.files == nil { // `platform run` ends with its model
		change.SetAside = nil
	}
	change.Notes = slices.Concat(notes, n.warnOfReaders(ctx, model, nil), change.Notes)
	return change, nil
}
