package node

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/guard"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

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
		params = slices.DeleteFunc(params, func(p agents.Param) bool { return p.Name == s.Name() })
		if s.Param.Name != "" {
			params = append(params, s.Param)
		}
	}
	return params
}
