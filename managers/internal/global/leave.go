package global

import (
	"maps"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// decideLeave closes a node to further agents and, for [contract.HandOver], moves those that it has. Only that request
// moves them, so a cluster that was stopped as a whole starts with its agents where they were.
func decideLeave(s *State, c *Command, req *contract.Request) {
	n := s.Nodes[req.Node]
	if n == nil || n.Boot != req.Self.Boot { // the request has outlived its process
		return
	}
	if !n.Leaving {
		leaving := *n
		leaving.Leaving = true
		c.set(leaving)
	}
	if req.Action != contract.HandOver {
		return
	}
	p := newPlacer(s, s.nodesAfter(c))
	p.handsOver = req.Node
	for _, name := range slices.Sorted(maps.Keys(s.Models)) {
		d := s.Models[name]
		if !s.HasMovable(d, req.Node) {
			continue
		}
		next := revise(d)
		if p.begin(next, d.Model).relocate(true); slices.ContainsFunc(next.Slots, p.placed) {
			c.put(name, next)
		}
	}
}

// handOver finds an agent another node even at the price of an overload, as a failover would a moment later. It
// returns once its node is back, or a rolling upgrade would leave the last node empty, and the others with its load.
func (w *placing) handOver(agent int) {
	slot := &w.d.Slots[agent]
	if slot.Manual {
		slot.ReturnTo = slot.Node
	} else if slot.ReturnTo == "" && w.nodes[slot.Left] == nil {
		slot.Left = slot.Node
	}
	w.evict(agent, "node "+slot.Node+" was shut down")
}

// returns reports whether an agent that is not pinned can now go back to a node, which may be empty.
func (p *placer) returns(node string, d *contract.Deployment, a *spec.Agent) bool {
	return node != "" && a.Container == "" && p.available(node, d, a) && !p.nodes[node].Starting
}

// HasMovable reports whether a node runs agents of a model that another could go on with.
func (s *State) HasMovable(d *contract.Deployment, node string) bool {
	if d.Model.Virtual || d.Failure != "" || s.Ended(d) {
		return false
	}
	for i := range d.Slots {
		if d.Slots[i].Node == node && d.Model.Agents[i].Container == "" {
			return true
		}
	}
	return false
}
