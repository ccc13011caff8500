package global

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// With a witness, one machine can have a majority by itself, and then keeps its agents' state on its own disk alone. The other
// can later have a majority too, with copies that are hours old. So a node counts as behind from its death until it holds
// copies again, and takes over no agent meanwhile.

// markBehind adds to a command that the dead and the new nodes of a cluster with a witness lack copies.
func markBehind(s *State, c *Command) {
	nodes := s.nodesAfter(c)
	if !slices.ContainsFunc(slices.Collect(maps.Values(nodes)), func(n *contract.Node) bool { return n.Witness }) {
		return
	}
	for name, n := range nodes {
		if !n.Witness && n.Behind == 0 && (s.Nodes[name] == nil || !n.Alive) {
			behind := *n
			if behind.Behind = s.Revision + 1; s.Nodes[name] == nil {
				behind.Behind = 1 // it has never had any
			}
			c.set(behind)
		}
	}
}

// decideCatchUp believes a node that it holds its copies, unless it has been dead again since it began to get them.
// Its agents return in the same command, so it is not ready before it runs them.
func decideCatchUp(s *State, c *Command, req *contract.Request) {
	if n := s.Nodes[req.Node]; n != nil && n.Alive && (n.Behind != 0 || n.Starting) && n.DiedAt == req.Version {
		current := *n
		current.Behind, current.Starting = 0, false
		relocate(s, c.set(current))
	}
}

// Outdated reports whether there are nodes that are behind, and no live node holds data but they.
func Outdated(nodes map[string]*contract.Node) (outdated bool) {
	for _, n := range nodes {
		if n.Alive && !n.Witness && n.Behind == 0 {
			return false
		}
		outdated = outdated || n.Behind != 0
	}
	return outdated
}

// stranded reports whether the agents of a node, which may be nil, must wait for it.
func (p *placer) stranded(n *contract.Node) bool { return p.outdated && n != nil && !n.Alive }

// Stranded names the dead nodes that may have the only recent state: those with agents that are not pinned, and those that have
// outlasted all the live ones. These may have state that was set aside, and tables and plugins.
func (s *State) Stranded() (names []string) {
	if !Outdated(s.Nodes) {
		return nil
	}
	models := slices.Collect(maps.Values(s.Models))
	for _, name := range slices.Sorted(maps.Keys(s.Nodes)) {
		n := s.Nodes[name]
		if n.Alive || n.Witness {
			continue
		}
		outlasted := true
		for _, other := range s.Nodes {
			outlasted = outlasted && (!other.Alive || other.Witness || n.Fresher(other))
		}
		if outlasted || slices.ContainsFunc(models, func(d *contract.Deployment) bool { return s.HasMovable(d, name) }) {
			names = append(names, name)
		}
	}
	return names
}

// refuseOldCopies refuses a deployment in which an agent takes over state, by a rollback, a new name, a pin or new shards,
// while the latest may be on a dead node alone. On a node that is behind, that may be so although no death is known yet.
func (p *placer) refuseOldCopies(d *contract.Deployment) error {
	const refusal = "agent %q cannot take over its state, so nothing has changed: %s"
	stranded := p.state.Stranded()
	for i := range d.Slots {
		slot := &d.Slots[i]
		switch n := p.nodes[slot.Node]; {
		case !p.placed(*slot) || slot.Inherited == 0 && slot.Born == slot.Epoch:
		case stranded != nil:
			return contract.Wrong.Errorf(refusal, d.Model.Agents[i].Name, ExplainStranded(stranded[0]))
		case n != nil && n.Alive && n.Behind != 0:
			return contract.Failed.Errorf(refusal, d.Model.Agents[i].Name, "node "+n.Name+" is still catching up; try again once it is ready")
		}
	}
	return nil
}

// Partner returns the other of two machines with a witness, if a node may go on without it.
func (s *State) Partner(node string) (partner string) {
	self := s.Nodes[node]
	if self == nil || self.Witness || len(s.Nodes) != 3 {
		return ""
	}
	for name, n := range s.Nodes {
		switch {
		case n == self || n.Witness:
		case partner != "" || n.Fresher(self):
			return ""
		default:
			partner = name
		}
	}
	return partner
}

// ExplainStranded says what an operator can do about one of [State.Stranded].
func ExplainStranded(node string) string {
	return fmt.Sprintf("only node %s has the agents' latest state, so they wait for it; if it is lost for good, `platform remove %[1]s` lets them go on from an older one", node)
}
