package global

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// With a witness, one machine can have a majority by itself, and then keeps its agents' state on its own disk alone. The other
// can later have a majority too, with copies that are hours old. So a node counts as behind from its death until it holds
// copies again, and no agent fails over while only such nodes are alive.

// markBehind adds to a command that the dead and the new nodes of a cluster with a witness lack copies.
func markBehind(s *State, c *Command) {
	nodes := s.nodesAfter(c)
	if !slices.ContainsFunc(slices.Collect(maps.Values(nodes)), func(n *contract.Node) bool { return n.Witness }) {
		return
	}
	for name, n := range nodes {
		was := s.Nodes[name]
		if !n.Witness && (was == nil || !n.Alive && (was.Alive || n.Behind == 0)) {
			behind := *n
			behind.Behind = s.Revision + 1
			c.set(behind)
		}
	}
}

// decideCatchUp believes a node that it holds its copies, unless it has been dead again since it began to get them.
func decideCatchUp(s *State, c *Command, req *contract.Request) {
	if n := s.Nodes[req.Node]; n != nil && n.Alive && (n.Behind != 0 || n.Starting) && n.Behind == req.Version {
		current := *n
		current.Behind, current.Starting = 0, false
		c.set(current)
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

// Stranded names the dead nodes that may have the only recent state of agents which are not pinned.
func (s *State) Stranded() (names []string) {
	if !Outdated(s.Nodes) {
		return nil
	}
	models := slices.Collect(maps.Values(s.Models))
	for _, name := range slices.Sorted(maps.Keys(s.Nodes)) {
		if !s.Nodes[name].Alive && slices.ContainsFunc(models, func(d *contract.Deployment) bool { return s.HasMovable(d, name) }) {
			names = append(names, name)
		}
	}
	return names
}

// ExplainStranded says what an operator can do about one of [State.Stranded].
func ExplainStranded(node string) string {
	return fmt.Sprintf("only node %s has its agents' latest state, so they wait for it; if it is lost for good, `platform remove %[1]s` lets them go on from an older one", node)
}
