package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

const (
	// searchTime is how long a read looks for an agent that may be moving or failing over.
	searchTime  = 4 * time.Second
	searchPause = 20 * time.Millisecond
)

// A selection is some agents of a run, all on one node.
type selection struct {
	Run string
	// Model is needed only by a watch.
	Model  string
	Agents []string
	// Keys is empty, or names one instance of the one agent. A watch may name several.
	Keys []string
	// History asks a watch for what the store still has.
	History bool
}

// An answer to a selection says in Unknown why there is no such key.
type answer struct {
	Readings []lane.Reading
	Unknown  string
}

var (
	getService   = mesh.Service[selection, answer]("agent.get")
	watchService = mesh.Service[selection, []container.Update]("agent.watch")
	traceService = mesh.Service[bool, []managers.Traced]("trace")
)

func (n *Node) serveAgents() {
	getService.Handle(n.cluster.mesh, n.getHere)
	watchService.HandleStream(n.cluster.mesh, n.watchHere)
	keysService.Handle(n.cluster.mesh, n.keysHere)
	valuesService.Handle(n.cluster.mesh, func(ctx context.Context, s selection) (map[string][]lane.Reading, error) {
		return n.container.Values(ctx, s.Run, s.Agents)
	})
	inquiryService.Handle(n.cluster.mesh, n.inquireHere)
	alarmsService.Handle(n.cluster.mesh, n.alarmsHere)
	recordingService.HandleStream(n.cluster.mesh, n.recordingHere)
	traceService.HandleStream(n.cluster.mesh, n.managers.Trace)
}

func (n *Node) find(model, agent string) (*managers.Deployment, int, error) {
	d, err := n.managers.Deployment(model)
	if err != nil {
		return nil, 0, err
	}
	i, ok := d.Model.Find(agent)
	if !ok {
		return nil, 0, managers.Unknown.Errorf("%v", tsdl.NoAgent(d.Model, agent))
	}
	return d, i, nil
}

// checkWhole refuses to read a shard or a packer, whose output only its merger understands.
func checkWhole(a *spec.Agent) error {
	if a.Of == "" {
		return nil
	}
	return managers.Wrong.Errorf("%q is a part of agent %q, which has the attributes", a.Name, a.Of)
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

// Get returns an agent's attributes or, given one key, those of its instance, from whichever node runs it. Without a key,
// a keyed agent gives the instance that wrote last.
func (n *Node) Get(ctx context.Context, model, agent string, key ...string) ([]lane.Reading, error) {
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	for {
		d, i, err := n.find(model, agent)
		if err != nil {
			return nil, err
		}
		if err := checkWhole(&d.Model.Agents[i]); err != nil {
			return nil, err
		}
		if keyed := false; len(key) > 0 {
			if i, keyed = d.Model.FindKey(i, key[0]); !keyed {
				return nil, managers.Wrong.Errorf("agent %q keeps nothing for each key", agent)
			}
		}
		got, err := n.getFrom(ctx, d, i, key)
		switch {
		case got.Unknown != "":
			return nil, managers.Unknown.Errorf("%s", got.Unknown)
		case err == nil && len(key) == 0:
			return n.unmix(ctx, d, i, got.Readings), nil
		case err == nil:
			return got.Readings, nil
		}
		if wakeup.Sleep(ctx, searchPause); ctx.Err() != nil {
			return nil, managers.Unavailable.Errorf("agent %q cannot be reached on node %q: %v", agent, d.Slots[i].Node, err)
		}
	}
}

func (n *Node) getFrom(ctx context.Context, d *managers.Deployment, i int, key []string) (answer, error) {
	switch node, s := d.Slots[i].Node, (selection{Run: d.ID, Agents: []string{d.Model.Agents[i].Name}, Keys: key}); node {
	case n.config.Name:
		return n.getHere(ctx, s)
	case "":
		return answer{}, errors.New("no node can run it")
	default:
		return getService.Call(ctx, n.cluster.mesh, node, s)
	}
}

func (n *Node) getHere(ctx context.Context, s selection) (got answer, err error) {
	switch {
	case len(s.Agents) != 1:
		err = container.ErrNotHere
	case len(s.Keys) == 0:
		got.Readings, err = n.container.Get(ctx, s.Run, s.Agents[0])
	default:
		if got.Readings, err = n.container.GetKey(ctx, s.Run, s.Agents[0], s.Keys[0]); managers.FaultOf(err) == managers.Unknown {
			return answer{Unknown: err.Error()}, nil
		}
	}
	return got, err
}

// Send gives a message to an agent, and returns its reply.
func (n *Node) Send(ctx context.Context, model, agent string, m agents.Message) (agents.Message, error) {
	d, i, err := n.find(model, agent)
	if err == nil {
		err = n.guardMessage(ctx, d, &d.Model.Agents[i], m)
	}
	if err != nil {
		return m, err
	}
	if m.Receivers = []string{model + "/" + agent}; m.Sender == "" {
		m.Sender = n.config.Name
	}
	reply, err := n.managers.Send(ctx, d.Slots[i].Node, m)
	if err == nil { // the content may be a secret
		text := fmt.Sprintf("%s in the ontology %s, with %d bytes", m.Performative, m.Ontology, len(m.Content))
		n.recordCommand(ctx, managers.Event{Kind: managers.EventSend, Model: model, Agent: agent, Text: text})
	}
	return reply, err
}
