package node

import (
	"context"
	"errors"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/lane"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

func (n *Node) find(model, agent string) (*managers.Deployment, int, error) {
	d, err := n.managers.Deployment(model)
	if err != nil {
		return nil, 0, err
	}
	i, ok := d.Model.Find(agent)
	if !ok {
		return nil, 0, managers.Unknown.Errorf("model %q has no agent %q", model, agent)
	}
	return d, i, nil
}

// Set changes parameters of a running agent, which keeps its state.
func (n *Node) Set(ctx context.Context, model, agent string, params []agents.Param) (*managers.Change, error) {
	for {
		d, _, err := n.find(model, agent)
		if err != nil {
			return nil, err
		}
		amended, err := tsdl.Amend(d.Model, agent, params, n.config.Classes)
		if err != nil {
			return nil, managers.Wrong.Errorf("%v", err)
		}
		change, err := n.Request(ctx, managers.Request{Action: managers.Deploy, Model: model, Agent: agent, Checked: amended, Version: d.Version})
		if managers.FaultOf(err) != managers.Outdated || ctx.Err() != nil {
			return change, err
		}
	}
}

// Get returns an agent's attributes.
func (n *Node) Get(ctx context.Context, model, agent string) ([]lane.Reading, error) {
	d, _, err := n.find(model, agent)
	if err != nil {
		return nil, err
	}
	return n.container.Get(ctx, d.ID, agent)
}

// Watch sends the samples of one agent, or of all for "", until ctx or the run ends. It calls
// send with no updates as soon as it has found the agent.
func (n *Node) Watch(ctx context.Context, model, agent string, send func([]container.Update) error) error {
	d, err := n.managers.Deployment(model)
	if agent != "" {
		d, _, err = n.find(model, agent)
	}
	if err != nil {
		return err
	}
	var names []string
	for a := range slices.Values(d.Model.Agents) {
		if a.Name == agent || agent == "" && len(a.Shape.Attributes) > 0 {
			names = append(names, a.Name)
		}
	}
	if err := send(nil); err != nil {
		return err
	}
	if err := n.container.Watch(ctx, d.ID, names, send); !errors.Is(err, container.ErrNotHere) {
		return err
	}
	return managers.Unknown.Errorf("a watched agent has left model %q", model)
}
