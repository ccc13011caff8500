package node

import (
	"context"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// StatusOf is [Node.Status] with only one model and, unless the name is empty, only the agent or use of that name.
func (n *Node) StatusOf(ctx context.Context, model, name string) (managers.Status, error) {
	d, err := n.managers.Deployment(model)
	if err != nil {
		return managers.Status{}, err
	}
	members, found := d.Model.Members(name)
	if !found && name != "" {
		return managers.Status{}, managers.Unknown.Errorf("%v", tsdl.NoAgent(d.Model, name))
	}
	wanted := map[string]bool{}
	for _, i := range members {
		wanted[d.Model.Agents[i].Name] = true
	}
	other := func(agent string) bool { return name != "" && !wanted[agent] }
	status := n.Status(ctx)
	status.Moves = slices.DeleteFunc(slices.Clone(status.Moves), func(m managers.Moved) bool { return m.Model != model || other(m.Agent) })
	status.Models = slices.DeleteFunc(status.Models, func(m managers.ModelStatus) bool { return m.Name != model })
	for i := range status.Models {
		m := &status.Models[i]
		m.Agents = slices.DeleteFunc(m.Agents, func(a managers.AgentStatus) bool { return other(a.Name) })
		m.Forces = slices.DeleteFunc(m.Forces, func(f managers.ForceStatus) bool { return other(f.Agent) })
		m.Settings = slices.DeleteFunc(m.Settings, func(s managers.SettingStatus) bool { return other(s.Agent) })
	}
	return status, nil
}
