package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/guard"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// This file applies the rules of package guard to the requests of callers below admin.

func isAdmin(ctx context.Context) bool { return access.From(ctx).Role.Allows(access.Admin) }

// runningModel returns nil if the model is not known to run.
func (n *Node) runningModel(model string) *managers.Deployment {
	d, _ := n.managers.Deployment(model) // without one, the guards allow less
	return d
}

// Mask returns a model's text without its secrets. The text may be nil.
func (n *Node) Mask(ctx context.Context, source *managers.Source) *managers.Source {
	if source == nil {
		return nil
	}
	text := textOf(source, n.Classes(ctx))
	running, _ := n.managers.Deployments() // the text has the tags of its own time in any case
	for _, d := range running {
		if d.Source != nil { // a later build of a plugin may have more
			text.Tagged = append(text.Tagged, d.Source.Tagged...)
		}
	}
	return new(managers.Source(text.Mask()))
}

// textOf adds the tags that classes have gained since the text was applied.
func textOf(source *managers.Source, classes tsdl.Catalogue) tsdl.Text {
	text := tsdl.Text(*source)
	text.Tagged = slices.Concat(text.Tagged, tsdl.Tagged(classes))
	return text
}

// unmask replaces the masks in a submission by the running model's secrets, and reports whether it had any.
func (n *Node) unmask(ctx context.Context, s *Submission, model string) (bool, error) {
	text := tsdl.Text{Path: s.Path, Files: s.Files, Set: s.Set}
	if s.Kept || !text.HasMasks() {
		return false, nil
	}
	var earlier tsdl.Text
	d := n.runningModel(model)
	classes := n.ClassesOf(ctx, d)
	text.Tagged = tsdl.Tagged(classes)
	if d != nil && d.Source != nil {
		earlier = textOf(d.Source, classes)
		text.Tagged = slices.Compact(slices.Sorted(slices.Values(earlier.Tagged)))
	}
	plain, kept, err := text.Unmask(earlier, !isAdmin(ctx))
	if moved, ok := errors.AsType[tsdl.MovedMask](err); ok {
		err = managers.Forbidden.Errorf("%v", moved)
	}
	if err == nil && !isAdmin(ctx) {
		err = guard.Kept(kept, guard.Versions(d), classes)
	}
	if err != nil {
		return false, err
	}
	s.Files, s.Set, s.tagged = plain.Files, plain.Set, text.Tagged
	s.masked, s.keptValues = map[[2]string]bool{}, map[string]bool{}
	for _, k := range kept {
		s.masked[[2]string{k.Agent, k.Param.Name}], s.keptValues[k.Param.Value] = true, true
	}
	return true, nil
}

// addTags adds those of the classes that a submission is checked against.
func (s *Submission) addTags(tagged []string) {
	if s.tagged != nil {
		tagged = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.tagged, tagged))))
	}
	s.tagged = tagged
}

// given returns what tells the parameters that a submission has written out, given its checked model.
func (s *Submission) given(m *spec.Model) func(agent string, p agents.Param) bool {
	index := sync.OnceValue(m.Index)
	return func(agent string, p agents.Param) bool {
		i, found := index()[agent]
		return found && !s.Kept && !s.masked[[2]string{agent, p.Name}] && m.Agents[i].Param(p.Name) == p
	}
}

// foreignFor returns what tells a check the attributes of other models' agents. A caller that is limited to one
// model learns of only those that its model reads.
func (n *Node) foreignFor(ctx context.Context, s *Submission) func(model, agent string) ([]agents.Attribute, bool) {
	own := access.From(ctx).Model
	if own == "" || s.Kept {
		return n.attributesOf
	}
	d := n.runningModel(own)
	return func(model, agent string) ([]agents.Attribute, bool) {
		if d == nil || !slices.ContainsFunc(d.Model.Agents, func(a spec.Agent) bool { return a.Name == model+"/"+agent }) {
			return nil, false
		}
		return n.attributesOf(model, agent)
	}
}

// openFolders lets callers below admin add files in the folders of a model that the node's own user has started.
func (n *Node) openFolders(m *spec.Model) {
	folders := map[string]bool{}
	for i := range m.Agents {
		if a := &m.Agents[i]; !a.Foreign {
			folders[a.Shape.Files.Dir] = true
		}
	}
	n.folders.Store(&folders)
}

// withGuardedFiles lets check use the classes, with only the files that the caller may name.
func (n *Node) withGuardedFiles(ctx context.Context, model string, classes tsdl.Catalogue, sent guard.Sent, check func(tsdl.Catalogue) error) error {
	if isAdmin(ctx) {
		return check(classes)
	}
	d := n.runningModel(model)
	files := &guard.Files{Catalogue: classes, Earlier: guard.Versions(d), Subfolder: access.From(ctx).Model, Sent: sent}
	files.WasSent = func(a *spec.Agent) bool { return d.Bundle.TableFor(a, d.Source) != "" }
	if n.cluster == nil || n.cluster.files == nil {
		files.Folders = map[string]bool{}
		if own := n.folders.Load(); own != nil {
			files.Folders = *own
		}
	}
	err := check(files)
	if err == nil || files.Refused == "" {
		return err
	}
	for line := range strings.Lines(err.Error()) { // a refusal becomes an event, in which other mistakes have no place
		if strings.Contains(line, files.Refused) {
			return managers.Forbidden.Errorf("%s", strings.TrimSpace(line))
		}
	}
	return managers.Forbidden.Errorf("%s", files.Refused)
}

// checkAs checks a model's file for the caller. What operators have set is not in it yet.
func (n *Node) checkAs(ctx context.Context, s *Submission, src *tsdl.Source, classes tsdl.Catalogue) (m *spec.Model, err error) {
	check := func(classes tsdl.Catalogue) error {
		m, err = tsdl.Check(src, classes)
		return err
	}
	if len(s.keptValues) > 0 && !isAdmin(ctx) {
		classes = guard.Discreet{Catalogue: classes, Kept: func(p agents.Param) bool { return s.keptValues[p.Value] }}
	}
	if s.Kept { // its files were accepted when it was first applied
		err = check(classes)
	} else {
		err = n.withGuardedFiles(ctx, src.Name(), classes, s.delivery.classes.hasTable, check)
	}
	if err != nil {
		return nil, err
	}
	if access.From(ctx).Model != "" && !s.Kept {
		var running *spec.Model
		if d := n.runningModel(m.Name); d != nil {
			running = d.Model
		}
		if err := guard.ForeignInputs(m, running); err != nil {
			return nil, err
		}
	}
	given := s.given(m)
	if s.Kept { // so were its written secrets, with the destinations that it has for them
		given = func(string, agents.Param) bool { return true }
	}
	return m, n.guardSecrets(ctx, classes, m, "", given)
}

// guardSettings refuses a submitted model that, with the settings that it keeps, would send a secret a new way.
func (n *Node) guardSettings(ctx context.Context, s *Submission, file, withSettings *spec.Model, descent *managers.Descent) error {
	if isAdmin(ctx) {
		return nil
	}
	if r, err := n.revisionsOf(file.Name); err == nil && r.deployment == nil && s.rollback == r.latest() { // it is as it was when it was stopped
		return nil
	}
	if err := n.guardBacklogs(ctx, s.Classes(), withSettings, descent); err != nil || file == withSettings {
		return err
	}
	return n.guardSecrets(ctx, s.Classes(), withSettings, "", s.given(file), file)
}

// guardBacklogs applies [guard.Backlog] to a model as it would run, with its agents' state from wherever that comes.
func (n *Node) guardBacklogs(ctx context.Context, classes tsdl.Catalogue, m *spec.Model, descent *managers.Descent) error {
	running := new(spec.Model)
	if d := n.runningModel(m.Name); d != nil {
		running = d.Model
	}
	index, before := sync.OnceValue(running.Index), map[*managers.Aside]*spec.Model{}
	for i := range m.Agents {
		a, name := &m.Agents[i], cmp.Or(m.Agents[i].Of, m.Agents[i].Name)
		err := guard.Backlog(a, classes, func() (params []agents.Param, err error) {
			if kept, restored := descent.Restored[name]; restored {
				if before[kept.Aside] == nil {
					before[kept.Aside], err = n.modelBefore(ctx, kept.Aside)
				}
				return paramsIn(before[kept.Aside], kept.Name, kept.Aside.Settings), err
			}
			if j, found := index()[cmp.Or(descent.Renamed[name], name)]; found && running.Agents[j].Class == a.Class {
				params = running.Agents[j].Params
			}
			return params, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// modelBefore returns the agents, as their file had them, whose state has been set aside.
func (n *Node) modelBefore(ctx context.Context, aside *managers.Aside) (*spec.Model, error) {
	none := new(spec.Model)
	r, err := n.revisionsOf(aside.Model)
	if err != nil {
		return none, err
	}
	for _, revision := range slices.Backward(r.list) {
		if revision.Run != aside.Run || revision.Version >= aside.Version {
			continue
		}
		text, err := n.textOf(ctx, r, revision)
		switch {
		case err != nil:
			return none, err
		case text.Source == nil:
			return text.Checked, nil
		}
		return tsdl.Parse(text.Source.Path, tsdl.Options{Set: text.Source.Set, ReadFile: text.Source.ReadFile}).Unchecked(), nil
	}
	return none, managers.Forbidden.Errorf("the revision whose state would come back is no longer kept, so only an admin can roll back to this one")
}

// paramsIn returns an agent's parameters with its settings.
func paramsIn(m *spec.Model, agent string, settings []spec.Setting) []agents.Param {
	i, found := m.Find(agent)
	if !found {
		return nil
	}
	params := slices.Clone(m.Agents[i].Params)
	own, _ := tsdl.SelectSettings(settings, agent, nil)
	for _, s := range own {
		params = append(slices.DeleteFunc(params, func(p agents.Param) bool { return p.Name == s.Param.Name }), s.Param)
	}
	return params
}

// guardSecrets refuses a model that would use a secret in a way that neither the running model, nor one of the
// accepted ones, nor an admin allows. Unless only is empty, it looks at that one agent.
func (n *Node) guardSecrets(ctx context.Context, classes tsdl.Catalogue, m *spec.Model, only string, given func(string, agents.Param) bool, accepted ...*spec.Model) error {
	if isAdmin(ctx) {
		return nil
	}
	approved := sync.OnceValue(func() map[string]bool { return n.approved(access.From(ctx), classes) })
	rules := guard.Secrets{
		Classes: classes, Earlier: accepted, Given: given, Approved: func(digest string) bool { return approved()[digest] }, Allowed: n.allowsSending,
	}
	if d := n.runningModel(m.Name); d != nil {
		rules.Earlier = append(guard.Versions(d), accepted...)
	}
	return rules.Check(m, only)
}

// approved returns the digests of the pairings that have been applied to the models that a caller sees.
func (n *Node) approved(caller access.Caller, classes tsdl.Catalogue) map[string]bool {
	digests := map[string]bool{}
	known, _ := n.managers.Access()
	for _, p := range known.Pairings {
		digests[p.Digest] = digests[p.Digest] || caller.Sees(p.Model)
	}
	running, _ := n.managers.Deployments() // a node that knows of fewer allows less
	for _, d := range running {
		if caller.Sees(d.Model.Name) {
			for _, digest := range guard.Pairings(d.Model, "", classes) {
				digests[digest] = true
			}
		}
	}
	return digests
}

// allowsSending reports whether every node that has a variable lets anyone send it to an address, since an agent may move to any of them.
func (n *Node) allowsSending(variable, address string) bool {
	if n.cluster == nil {
		return guard.Allows(n.config.Destinations, variable, address)
	}
	offered := false
	for _, node := range n.managers.Nodes() {
		if has := slices.Contains(node.Secrets, variable); has && !guard.Allows(node.Destinations, variable, address) {
			return false
		} else if has {
			offered = true
		}
	}
	return offered
}

// approve remembers the pairings of a model that an admin has applied, so that others can bring them back once they are gone.
func (n *Node) approve(ctx context.Context, classes tsdl.Catalogue, m *spec.Model, only string) {
	if !isAdmin(ctx) || !slices.ContainsFunc(m.Agents, func(a spec.Agent) bool { return len(a.Shape.Secrets) > 0 }) {
		return
	}
	known, _ := n.managers.Access()
	old := map[managers.Pairing]bool{}
	for _, p := range known.Pairings {
		old[p] = true
	}
	req := managers.Request{Action: managers.Approve}
	for _, digest := range guard.Pairings(m, only, classes) {
		if p := (managers.Pairing{Model: m.Name, Digest: digest}); !old[p] {
			req.Pairings = append(req.Pairings, p)
		}
	}
	if len(req.Pairings) == 0 {
		return
	}
	if err := n.changeAccess(ctx, req); err != nil {
		n.config.Log.Warn("cannot remember where the model sends its variables; once it is stopped, only an admin can apply it", "model", m.Name, "error", err)
	}
}

// guardOperator refuses a caller below engineer any parameter but the value of a setpoint. No name stands for all that are set.
func guardOperator(ctx context.Context, d *managers.Deployment, a *spec.Agent, names []string) error {
	if access.From(ctx).Role.Allows(access.Engineer) {
		return nil
	}
	if len(names) == 0 {
		set, _ := tsdl.SelectSettings(d.Settings, cmp.Or(a.Of, a.Name), nil)
		for _, s := range set {
			names = append(names, s.Param.Name)
		}
	}
	return guard.Setpoint(a, names)
}

func (n *Node) guardMessage(ctx context.Context, d *managers.Deployment, a *spec.Agent, m agents.Message) error {
	if isAdmin(ctx) || guard.Answers(a, m.Ontology, n.ClassesOf(ctx, d)) {
		return nil
	}
	return access.From(ctx).Need(access.Admin, "send a message to an agent that has a secret")
}

// narrow takes out of a status all that tells of other models than the caller's.
func narrow(status managers.Status, caller access.Caller) managers.Status {
	if caller.Model == "" {
		return status
	}
	status.Warnings = slices.DeleteFunc(status.Warnings, func(warning string) bool {
		return slices.ContainsFunc(status.Models, func(m managers.ModelStatus) bool {
			return !caller.Sees(m.Name) && (strings.HasPrefix(warning, m.Name+":") || strings.HasPrefix(warning, m.Name+"/"))
		})
	})
	status.Models = slices.DeleteFunc(status.Models, func(m managers.ModelStatus) bool { return !caller.Sees(m.Name) })
	status.Moves = slices.DeleteFunc(slices.Clone(status.Moves), func(m managers.Moved) bool { return !caller.Sees(m.Model) })
	for i := range status.Nodes {
		status.Nodes[i].Negotiation = nil // it names classes
	}
	return status
}
