package node

import (
	"cmp"
	"context"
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

// given returns what tells the parameters that a submission has written out, given its checked model.
func (s *Submission) given(m *spec.Model) func(agent string, p agents.Param) bool {
	index := sync.OnceValue(m.Index)
	return func(agent string, p agents.Param) bool {
		i, found := index()[agent]
		return found && !s.Kept && !s.masked[[2]string{agent, p.Name}] && m.Agents[i].Param(p.Name) == p
	}
}

func anyGiven(string, agents.Param) bool { return true }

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
	if len(s.maskedNames) > 0 && !isAdmin(ctx) {
		classes = guard.Discreet{Catalogue: classes, Kept: func(p agents.Param) bool { return s.maskedNames[p.Name] }}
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
	if s.DryRun && !s.Kept && !isAdmin(ctx) {
		s.estranged = guard.Estrange(m, func(agent, param string) bool { return !s.masked[[2]string{agent, param}] })
	}
	given := s.given(m)
	if s.Kept { // so were its written secrets, with the destinations that it has for them
		given = anyGiven
	}
	return m, s.qualify(n.guardSecrets(ctx, classes, m, "", given))
}

const estrangedNote = "in a preview, each secret that is written out counts as changed unless an admin asks; masks are compared exactly"

// qualify says of a refusal that it may not hold for an apply.
func (s *Submission) qualify(err error) error {
	if s.estranged && managers.FaultOf(err) == managers.Forbidden {
		return managers.Forbidden.Errorf("%v (%s)", err, estrangedNote)
	}
	return err
}

// guardSettings refuses a submitted model that, with the settings that it keeps, would send a secret a new way.
func (n *Node) guardSettings(ctx context.Context, s *Submission, file, withSettings *spec.Model, descent *managers.Descent) error {
	if isAdmin(ctx) {
		return nil
	}
	if r, err := n.revisionsOf(file.Name); err == nil && r.deployment == nil && s.rollback == r.latest() { // it is as it was when it was stopped
		if file == withSettings {
			return nil
		}
		return n.guardSecrets(ctx, s.Classes(), withSettings, "", anyGiven, file)
	}
	if err := n.guardBacklogs(ctx, s.Classes(), withSettings, descent); err != nil || file == withSettings {
		return err
	}
	return n.guardSecrets(ctx, s.Classes(), withSettings, "", s.given(file), file)
}

// guardOperator refuses a caller below engineer any parameter but the value of a setpoint. No name stands for all that are set.
func guardOperator(ctx context.Context, d *managers.Deployment, a *spec.Agent, names []string) error {
	if access.From(ctx).Role.Allows(access.Engineer) {
		return nil
	}
	if len(names) == 0 {
		set, _ := tsdl.SelectSettings(d.Settings, cmp.Or(a.Of, a.Name), nil)
		for _, s := range set {
			names = append(names, s.Name())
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
