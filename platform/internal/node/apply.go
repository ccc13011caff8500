package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// A Submission is the text of a model, with all the files that it includes.
type Submission struct {
	// Path names the model's own file among the Files.
	Path    string            `json:"path"`
	Files   map[string][]byte `json:"files"`
	Set     map[string]string `json:"set,omitempty"`
	Virtual bool              `json:"virtual,omitempty"`
	// Start overrides the date at which a virtual run begins.
	Start string `json:"start,omitempty"`
	// Limit overrides the model's duration.
	Limit  time.Duration `json:"limit_ns,omitempty"`
	DryRun bool          `json:"dry_run,omitempty"`
	// Name, unless empty, is the name that the model must have.
	Name string `json:"name,omitempty"`
	// Fresh refuses to update a model that is running.
	Fresh bool `json:"fresh,omitempty"`
	// Base, unless zero, is the version that the running model must have.
	Base uint64 `json:"base_version,omitempty"`
	// Tables has those that the model reads, by their paths from its folder. Without it, the model keeps those that it has.
	Tables map[string][]byte `json:"tables,omitzero"`
	// Plugins has an element for each plugin that the model names. One that it leaves out keeps the build that it has.
	Plugins []PluginOffer `json:"plugins,omitempty"`
	// Bundle, unless nil, is that of an earlier revision, and replaces the running model's.
	Bundle *managers.Bundle `json:"-"`
	// Kept says that the text is one that the cluster has kept, so that the caller need not know its secrets.
	Kept bool `json:"-"`
	PlanOptions

	// rollback, unless zero, is the revision that the text is of, and checked stands for a text that was not kept.
	rollback int
	checked  *spec.Model
	// The check fills these in. tagged is as in [tsdl.Text], masked has each agent and parameter whose secret was masked,
	// and maskedNames has those parameters alone. estranged is the result of [guard.Estrange].
	tagged      []string
	masked      map[[2]string]bool
	maskedNames map[string]bool
	estranged   bool
	delivery    *delivery
}

// Classes returns those that the model has been checked against.
func (s *Submission) Classes() tsdl.Catalogue { return s.delivery.classes }

// maxSource bounds the text that is kept with a running model.
const maxSource = 4 << 20

// source returns nil for no submission, or one that is too large to keep.
func (s *Submission) source() *managers.Source {
	if s == nil || len(s.Files) == 0 {
		return nil
	}
	size := 0
	for _, text := range s.Files {
		size += len(text)
	}
	if size > maxSource {
		return nil
	}
	return s.wholeSource()
}

func (s *Submission) wholeSource() *managers.Source {
	return &managers.Source{Path: s.Path, Files: s.Files, Set: s.Set, Tagged: s.tagged}
}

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

// deploy also returns the model with the settings that it keeps.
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
	if err == nil {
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

// stillFailed tells of the failed agents that a change leaves as they are.
func stillFailed(before []managers.AgentStatus, change *managers.Change) (notes []string) {
	touched := setOf(slices.Concat(change.Added, change.Changed, change.Removed))
	for _, r := range change.Renamed {
		touched[r.From] = true
	}
	for _, a := range before {
		if a.State == lane.Failed.String() && !touched[a.Name] {
			notes = append(notes, fmt.Sprintf("agent %q has failed: %s", a.Name, a.Error))
		}
	}
	return notes
}

// parse reads a submission for its caller, and replaces its masks.
func (n *Node) parse(ctx context.Context, s *Submission) (*tsdl.Source, error) {
	src := n.read(ctx, s)
	if err := access.From(ctx).NeedModel(src.Name()); err != nil {
		return nil, cmp.Or(src.Err(), err) // a mistake may have hidden its name
	}
	unmasked, err := n.unmask(ctx, s, src.Name())
	if unmasked {
		src = n.read(ctx, s)
	}
	return src, err
}

// read parses a submission as it is.
func (n *Node) read(ctx context.Context, s *Submission) *tsdl.Source {
	sent := &managers.Source{Files: s.Files}
	options := tsdl.Options{Set: s.Set, Virtual: s.Virtual, Start: s.Start, Foreign: n.foreignFor(ctx, s), ReadFile: sent.ReadFile}
	if n.cluster != nil && n.cluster.files != nil {
		options.Files = new(agents.Files)
	}
	return tsdl.Parse(s.Path, options)
}

func (n *Node) check(ctx context.Context, s *Submission) (*spec.Model, error) {
	src, err := n.parse(ctx, s)
	if err != nil {
		return nil, err
	}
	if s.delivery, err = n.receive(ctx, s, src); err != nil {
		return nil, err
	}
	s.addTags(tsdl.Tagged(s.Classes()))
	m, err := n.checkAs(ctx, s, src, s.Classes())
	if err != nil || n.cluster != nil {
		return m, err
	}
	for _, a := range m.Agents {
		for _, p := range a.Params {
			if _, err := n.secret(p.Env); p.Env != "" && err != nil {
				return nil, managers.Wrong.Errorf("%s: agent %q, parameter %q: %v", a.Place, a.Name, p.Name, err)
			}
		}
	}
	return m, nil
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
