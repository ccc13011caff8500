package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/guard"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// Set changes parameters of a running agent, which keeps its state. The values stay until the
// model's file changes those parameters, or [Node.Unset] ends them. The omitted parameters are left out for as long.
func (n *Node) Set(ctx context.Context, model, agent string, params []agents.Param, omitted ...string) (*managers.Change, error) {
	names := slices.Clone(omitted)
	for _, p := range params {
		names = append(names, p.Name)
	}
	return n.changeSettings(ctx, managers.Deploy, model, agent, names, func(d *managers.Deployment, classes tsdl.Catalogue) (*spec.Model, []spec.Setting, error) {
		return tsdl.Set(d.Model, d.Settings, agent, params, classes, omitted...)
	})
}

// Unset gives the named parameters of an agent, or all for no name, the values of the model's file again.
func (n *Node) Unset(ctx context.Context, model, agent string, names []string) (*managers.Change, error) {
	return n.changeSettings(ctx, managers.Unset, model, agent, names, func(d *managers.Deployment, classes tsdl.Catalogue) (*spec.Model, []spec.Setting, error) {
		return tsdl.Unset(d.Model, d.Settings, agent, names, classes)
	})
}

// An amendment returns a deployment's model and settings, with those of one agent changed.
type amendment func(*managers.Deployment, tsdl.Catalogue) (*spec.Model, []spec.Setting, error)

func (n *Node) changeSettings(ctx context.Context, action managers.Action, model, agent string, names []string, amend amendment) (*managers.Change, error) {
	return n.untilCurrent(ctx, func() (*managers.Change, error) {
		d, i, err := n.find(model, agent)
		if err != nil {
			return nil, err
		}
		req := managers.Request{Action: action, Model: model, Agent: agent, Version: d.Version, Source: d.Source, PriorSettings: d.Settings}
		whole := cmp.Or(d.Model.Agents[i].Of, agent)
		if err := guardOperator(ctx, d, &d.Model.Agents[i], names); err != nil {
			return nil, err
		}
		checking, explain := watchAnswers(ctx)
		classes, err := n.classesToAmend(checking, d, &d.Model.Agents[i])
		if err != nil {
			return nil, err
		}
		sent := classes.hasTable
		if action == managers.Deploy && slices.Contains(names, "path") { // a setting may outlast the table, and then name a node's file
			sent = nil
		}
		given := func(_ string, p agents.Param) bool { return action != managers.Unset && slices.Contains(names, p.Name) }
		err = n.withGuardedFiles(ctx, model, classes, sent, func(classes tsdl.Catalogue) (err error) {
			if !isAdmin(ctx) {
				classes = guard.Discreet{Catalogue: classes, Kept: func(p agents.Param) bool { return !given(whole, p) }}
			}
			if req.Checked, req.Settings, err = amend(d, classes); err != nil {
				return explain(managers.Wrong.Errorf("%v", err))
			}
			return nil
		})
		if err == nil {
			if req.Checked == d.Model { // nothing was set
				req.Checked = new(*d.Model)
				req.Checked.Agents = slices.Clone(d.Model.Agents)
			}
			err = n.guardSecrets(ctx, classes, req.Checked, whole, given)
		}
		if err == nil && !isAdmin(ctx) {
			j, _ := d.Model.Find(whole) // it has just been amended
			err = guard.Backlog(&req.Checked.Agents[j], classes, func() ([]agents.Param, error) { return d.Model.Agents[j].Params, nil })
		}
		if err != nil {
			return nil, err
		}
		if req.Checked.Agents[i].Shape.Reads != d.Model.Agents[i].Shape.Reads {
			req.Files = n.findFiles(ctx, req.Checked, d.Bundle)
		}
		change, err := n.Command(ctx, req)
		if err == nil && len(req.Checked.Agents[i].Shape.Secrets) > 0 {
			n.approve(ctx, classes, req.Checked, whole)
		}
		return change, err
	})
}

// Command makes an operator's request, and returns once it is in force and would outlast a restart.
func (n *Node) Command(ctx context.Context, req managers.Request) (*managers.Change, error) {
	change, err := n.Request(ctx, req)
	// The managers report a single node's failure to save only to a request that has changed an agent.
	// Any other, such as a hold or the same set again, has to find out for itself.
	if err == nil && n.cluster == nil && n.dir != nil && len(change.Changed) == 0 {
		err = n.persist()
	}
	return change, err
}

// keepSettings carries settings over to a model that has just been checked. A run in virtual time
// keeps none, because its results depend on the model alone. If a setting does not go with the
// model, the error gives the command that ends it, followed by the flags.
func keepSettings(classes tsdl.Catalogue, m *spec.Model, settings []spec.Setting, flags string) (*spec.Model, []spec.Setting, error) {
	if len(settings) == 0 || m.Virtual {
		return m, nil, nil
	}
	amended, kept, err := tsdl.KeepSettings(m, settings, classes)
	if misfit, ok := errors.AsType[*tsdl.SettingsError](err); ok {
		unset := fmt.Sprintf("platform unset %s/%s %s%s", m.Name, misfit.Agent, strings.Join(misfit.Params, " "), flags)
		err = managers.Wrong.Errorf("what an operator has set does not go with this file: %v\nNothing has changed. To use the file's values, first run `%s`.", err, unset)
	}
	return amended, kept, err
}
