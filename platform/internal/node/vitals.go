package node

import (
	"context"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/historian"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// Vitals are what a node can tell of itself, without asking others.
type Vitals struct {
	// Status has only this node's agents.
	managers.Status
	Node managers.NodeStatus
	container.Tally
	Store   storage.Stats
	History historian.Stats
	// Raft is nil on a single machine.
	Raft *managers.Raft
	// Received and Sent count bytes exchanged with other nodes.
	Received, Sent uint64
}

// Vitals returns the node's present figures.
func (n *Node) Vitals(ctx context.Context) Vitals {
	v := Vitals{Status: n.managers.OwnStatus(ctx), Tally: n.container.Tally(), Raft: n.managers.Raft()}
	for i := range v.Models {
		v.Models[i].Agents = slices.DeleteFunc(v.Models[i].Agents, func(a managers.AgentStatus) bool { return a.Node != n.config.Name })
	}
	if i := slices.IndexFunc(v.Nodes, func(s managers.NodeStatus) bool { return s.Name == n.config.Name }); i >= 0 {
		v.Node = v.Nodes[i]
	}
	if n.store != nil {
		v.Store = n.store.Stats()
	}
	if n.historian != nil {
		v.History = n.historian.Stats()
	}
	if n.cluster != nil {
		v.Received, v.Sent = n.cluster.mesh.Traffic()
	}
	return v
}

// TakeCounts is [container.Container.TakeCounts]. Only the metrics may call it.
func (n *Node) TakeCounts(each func(model, agent string, counts container.Counts)) {
	n.container.TakeCounts(each)
}
