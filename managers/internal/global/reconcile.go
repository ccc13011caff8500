package global

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers/feature"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// A Member is a node as the membership protocol sees it.
type Member struct {
	Name, ID, Addr string
	Alive, Witness bool
	Build          feature.Build
}

// A View is what the leader observes.
type View struct {
	// Members leaves out nodes that the leader has not heard of since it started.
	Members []Member
	// Servers names the nodes that raft knows.
	Servers []string
	// Complete says that the leader has been up for long enough to have heard of every live node.
	Complete bool
}

// reconcile returns the command that brings the state in line with the view: one comparison for
// new nodes, lost nodes and returning ones. Once all is settled, the command is empty.
func reconcile(s *State, v View) *Command {
	c, seen := new(Command), map[string]bool{}
	for _, m := range v.Members {
		seen[m.Name] = true
		switch n := s.Nodes[m.Name]; {
		case n == nil:
			// A node that has lost its data folder must leave raft before it joins again.
			if m.Alive && (len(s.Nodes) == 0 || !slices.Contains(v.Servers, m.Name) || len(v.Servers) == 1) {
				c.set(contract.Node{Name: m.Name, ID: m.ID, Alive: true, Witness: m.Witness, Build: m.Build})
			}
		case n.ID != m.ID && m.Alive:
			c.Forget = append(c.Forget, m.Name)
		case n.Alive != m.Alive:
			changed := *n
			changed.Alive = m.Alive
			c.set(changed)
		}
	}
	var late []string
	for name, n := range s.Nodes {
		if !seen[name] && n.Alive && v.Complete {
			changed := *n
			changed.Alive = false
			c.set(changed)
			late = append(late, name)
		}
	}
	markBehind(s, c)
	raiseLevel(s, c, v.Members)
	relocate(s, c, late...)
	return c
}

// relocate adds to a command what its change of nodes means for the models. The late nodes count
// as dead only because they have not come up since the leader did.
func relocate(s *State, c *Command, late ...string) {
	p := newPlacer(s, s.nodesAfter(c))
	for _, name := range slices.Sorted(maps.Keys(s.Models)) {
		d := s.Models[name]
		switch {
		case d.Failure != "", s.Ended(d):
		case !d.Model.Virtual && len(late) == 0 && p.settled(d):
		case !d.Model.Virtual:
			next := revise(d)
			planReturns(next, late)
			if p.begin(next, d.Model).relocate(len(c.Nodes) > 0); slices.ContainsFunc(next.Slots, p.placed) {
				c.put(name, next)
			}
		default:
			lost := slices.IndexFunc(d.Slots, func(slot contract.Slot) bool {
				n := p.nodes[slot.Node]
				return !n.Ready() || n.Boot != s.Nodes[slot.Node].Boot
			})
			if lost >= 0 {
				next := revise(d)
				next.Failure = fmt.Sprintf("node %s was lost, and a run in virtual time cannot fail over", d.Slots[lost].Node)
				c.put(name, next)
			}
		}
	}
}
