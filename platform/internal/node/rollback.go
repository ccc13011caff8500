package node

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
)

const (
	// stateSearchTime bounds the search for state that was set aside.
	stateSearchTime  = 20 * time.Second
	stateSearchPause = 100 * time.Millisecond
)

// RollbackOptions say which revision to go back to.
type RollbackOptions struct {
	// Revision is zero for the one before the present one or, if the model is stopped, for its last.
	Revision int  `json:"revision,omitempty"`
	DryRun   bool `json:"dry_run,omitempty"`
	// Base, unless zero, is the version that a dry run has given. The model must not have changed since.
	Base uint64 `json:"base_version,omitempty"`
}

// Rollback applies an earlier revision of a model again, and gives each of its agents the state that it had, wherever
// that is now. The change's notes tell of any state that could not be brought back.
func (n *Node) Rollback(ctx context.Context, model string, options RollbackOptions) (*managers.Change, error) {
	r, err := n.revisionsOf(model)
	if err != nil {
		return nil, err
	}
	switch {
	case options.Revision != 0:
	case r.deployment == nil:
		options.Revision = r.latest()
	case len(r.list) == 1:
		return nil, managers.Wrong.Errorf("model %q has no earlier revision to go back to", model)
	default:
		options.Revision = r.list[len(r.list)-2].Number
	}
	revision, err := r.find(options.Revision)
	if err != nil {
		return nil, err
	}
	text, err := n.textOf(ctx, r, revision)
	if err != nil {
		return nil, err
	}
	s := &Submission{
		Name: model, Virtual: text.Virtual, Start: text.Start, Limit: text.Limit, DryRun: options.DryRun, Base: options.Base,
		Bundle: revision.Bundle.OrEmpty(), Kept: true, rollback: revision.Number,
	}
	m, err := n.checkRevision(ctx, s, text)
	if err != nil {
		return nil, fmt.Errorf("revision %d no longer fits this cluster, so nothing has changed: %w", revision.Number, err)
	}
	_, change, err := n.deploy(ctx, s, m)
	return change, err
}

// checkRevision completes a submission with the text of a revision, and checks it.
func (n *Node) checkRevision(ctx context.Context, s *Submission, text *revisionText) (m *spec.Model, err error) {
	if source := text.Source; source != nil {
		s.Path, s.Files, s.Set, s.tagged = source.Path, source.Files, source.Set, source.Tagged
		return n.check(ctx, s)
	}
	s.checked, s.delivery = text.Checked, &delivery{bundle: s.Bundle, running: n.runningBundle(s.Name)}
	s.delivery.classes, err = n.classesWith(ctx, "", s.Bundle, nil)
	return text.Checked, err
}

// descend works out where the agents of a request's model get their state from, and has the request name those whose state is
// not to be had. It returns the settings that the model is to keep. The deployment that is there may be nil.
func (n *Node) descend(ctx context.Context, old *managers.Deployment, m *spec.Model, req *managers.Request) (descent *managers.Descent, settings []spec.Setting, notes []string, err error) {
	archive, version := n.managers.Archive()
	if old != nil {
		if current, listed := archive.Current(old); !listed && req.Rollback == current.Number { // it has its state
			req.Rollback = 0
		}
	}
	succession := managers.Succession{Old: old, Over: req.Restart != "", Model: m, Version: version + 1, Now: n.time.Clock.Now(), Rollback: req.Rollback}
	descent, err = archive.Trace(succession)
	if err != nil {
		return nil, nil, nil, err
	}
	gone, away, err := n.missingState(ctx, descent)
	if err != nil {
		return nil, nil, nil, err
	}
	req.Lost = slices.Concat(gone, away)
	if len(gone) > 0 {
		notes = append(notes, "could not bring back the state of "+managers.ListNames(gone)+", because no node has a checkpoint of it")
	}
	if len(away) > 0 {
		notes = append(notes, "could not bring back the state of "+managers.ListNames(away)+
			", because the nodes that may have it are out of reach; it stays set aside, so roll back to its revision once they are back")
	}
	settings, recalled := descent.CarrySettings(req.PriorSettings, m)
	for _, s := range managers.ShowSettings(settings[len(settings)-recalled:]) {
		notes = append(notes, fmt.Sprintf("%s gets back its setting %s=%v", s.Agent, s.Parameter, s.Set))
	}
	return descent, settings, notes, nil
}

// missingState names the agents that are to get state back of which no node in reach has a record: those for which all
// nodes have said so, and the others.
func (n *Node) missingState(ctx context.Context, descent *managers.Descent) (gone, away []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, stateSearchTime)
	defer cancel()
	for missing := maps.Clone(descent.Restored); len(missing) > 0; {
		wanted := map[*managers.Aside][]string{}
		for name, k := range missing {
			wanted[k.Aside] = append(wanted[k.Aside], name)
		}
		earlier := map[string]managers.Kept{}
		for aside, names := range wanted {
			some := *aside
			some.Agents, some.Settings = nil, nil
			for _, name := range names {
				some.Agents = append(some.Agents, *missing[name].KeptAgent)
			}
			found, err := n.surveyState(ctx, &some)
			if err != nil {
				return nil, nil, err
			}
			for _, name := range names {
				switch k := missing[name]; {
				case found.Has(k.Name):
				case k.Before != nil && found.Conclusive():
					earlier[name] = *k.Before
				case found.Silent > 0:
					away = append(away, name)
				default:
					gone = append(gone, name)
				}
			}
		}
		missing = earlier
	}
	slices.Sort(gone)
	slices.Sort(away)
	return gone, away, nil
}

// surveyState finds out which of an aside's agents have a record. It takes none for missing while a live node has yet to answer.
func (n *Node) surveyState(ctx context.Context, aside *managers.Aside) (*container.Collection, error) {
	for {
		found, err := n.container.Survey(ctx, aside)
		if err != nil || !found.Awaited || !slices.ContainsFunc(aside.Agents, func(k managers.KeptAgent) bool { return !found.Has(k.Name) }) {
			return found, err
		}
		if !wakeup.Sleep(ctx, stateSearchPause) {
			return nil, managers.Unavailable.Errorf("node %s cannot reach the nodes that may have the state which was set aside; nothing has changed", n.config.Name)
		}
	}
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

// warnOfReaders tells which other models read agents that a change takes out of a model. Without a change, it takes all.
func (n *Node) warnOfReaders(ctx context.Context, model string, change *managers.Change) (notes []string) {
	var gone map[string]bool
	if change != nil {
		gone = setOf(change.Removed)
		for _, r := range change.Renamed {
			gone[r.From] = true
		}
		for _, name := range slices.Concat(change.Added, change.Changed) {
			delete(gone, name)
		}
		if len(gone) == 0 {
			return nil
		}
	}
	others, _ := n.managers.Deployments() // those that this node knows of will do
	for _, d := range others {
		var read []string
		for i := range d.Model.Agents {
			a := &d.Model.Agents[i]
			if agent, ours := strings.CutPrefix(a.Name, model+"/"); ours && a.Foreign && (change == nil || gone[agent]) {
				read = append(read, a.Name)
			}
		}
		reader := fmt.Sprintf("model %q", d.Model.Name)
		if !access.From(ctx).Sees(d.Model.Name) {
			reader = "another model"
		}
		if len(read) > 0 {
			notes = append(notes, fmt.Sprintf("warning: %s reads %s, and gets no more values from there", reader, managers.ListNames(read)))
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}
