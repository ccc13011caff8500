package node

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/lane"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

const (
	// searchTime is how long a read looks for an agent that may be moving or failing over.
	searchTime  = 4 * time.Second
	searchPause = 20 * time.Millisecond
)

// A selection is some agents of a run, all on one node.
type selection struct {
	Run    string
	Agents []string
}

var (
	getService   = mesh.Service[selection, []lane.Reading]("agent.get")
	watchService = mesh.Service[selection, []container.Update]("agent.watch")
	traceService = mesh.Service[bool, []managers.Traced]("trace")
)

func (n *Node) serveAgents() {
	getService.Handle(n.cluster.mesh, func(ctx context.Context, s selection) ([]lane.Reading, error) {
		if len(s.Agents) != 1 {
			return nil, container.ErrNotHere
		}
		return n.container.Get(ctx, s.Run, s.Agents[0])
	})
	watchService.HandleStream(n.cluster.mesh, func(ctx context.Context, s selection, send func([]container.Update) error) error {
		return n.container.Watch(ctx, s.Run, s.Agents, send)
	})
	traceService.HandleStream(n.cluster.mesh, n.managers.Trace)
}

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

func (n *Node) locate(model, agent string) (run, node string, ok bool) {
	d, i, err := n.find(model, agent)
	if err != nil {
		return "", "", false
	}
	return d.ID, d.Slots[i].Node, true
}

func (n *Node) attributesOf(model, agent string) ([]agents.Attribute, bool) {
	d, i, err := n.find(model, agent)
	if err != nil {
		return nil, false
	}
	return slices.Clone(d.Model.Agents[i].Shape.Attributes), true
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// Get returns an agent's attributes, from whichever node runs it.
func (n *Node) Get(ctx context.Context, model, agent string) ([]lane.Reading, error) {
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	for {
		d, i, err := n.find(model, agent)
		if err != nil {
			return nil, err
		}
		var readings []lane.Reading
		switch node := d.Slots[i].Node; node {
		case n.config.Name:
			readings, err = n.container.Get(ctx, d.ID, agent)
		case "":
			err = errors.New("no node can run it")
		default:
			readings, err = getService.Call(ctx, n.cluster.mesh, node, selection{d.ID, []string{agent}})
		}
		if err == nil {
			return readings, nil
		}
		if pause(ctx, searchPause); ctx.Err() != nil {
			return nil, managers.Unavailable.Errorf("agent %q cannot be reached on node %q: %v", agent, d.Slots[i].Node, err)
		}
	}
}

// Send gives a message to an agent, and returns its reply.
func (n *Node) Send(ctx context.Context, model, agent string, m agents.Message) (agents.Message, error) {
	d, i, err := n.find(model, agent)
	if err != nil {
		return m, err
	}
	if m.Receivers = []string{model + "/" + agent}; m.Sender == "" {
		m.Sender = n.config.Name
	}
	return n.managers.Send(ctx, d.Slots[i].Node, m)
}
