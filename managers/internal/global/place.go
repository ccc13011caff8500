package global

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// A placer gives nodes to the agents that need one, and leaves all others where they are.
type placer struct {
	nodes map[string]*contract.Node
	names []string
	// epoch is that of the placements: the revision that will commit them.
	epoch uint64
	// load counts the agents on each node.
	load map[string]int
}

func newPlacer(s *State, nodes map[string]*contract.Node) *placer {
	p := &placer{nodes: nodes, names: slices.Sorted(maps.Keys(nodes)), epoch: s.Revision + 1, load: map[string]int{}}
	for _, d := range s.Models {
		for _, slot := range d.Slots {
			p.load[slot.Node]++
		}
	}
	return p
}

// obstacle says why a node cannot run an agent, or nothing if it can.
func obstacle(n *contract.Node, d *contract.Deployment, a *tsdl.Agent) string {
	switch hosts, listed := d.Files[a.Shape.Reads]; {
	case n == nil:
		return "is not in the cluster"
	case n.Solo:
		return ""
	case !n.Alive:
		return "is dead"
	case !n.Ready():
		return "is still joining"
	case !slices.Contains(n.Classes, a.Class):
		return "has no class " + a.Class
	case listed && !slices.Contains(hosts, n.Name):
		return "has no file " + a.Shape.Reads
	case a.Where != "" && !tsdl.Matches(a.Where, n.Labels):
		return "does not match " + a.Where
	}
	for _, param := range a.Params {
		if param.Env != "" && !slices.Contains(n.Secrets, param.Env) {
			return "does not offer the variable " + param.Env
		}
	}
	return ""
}

// place changes the slots of d, whose model is m, and returns the agents whose slots it changed.
// Neighbours in the model's order stay together, in shares that even out the nodes' loads.
func (p *placer) place(d *contract.Deployment, m *tsdl.Model) (placed []int) {
	var homeless []int
	reasons := map[int]string{}
	for _, i := range m.Order {
		a, slot := &m.Agents[i], &d.Slots[i]
		switch n := p.nodes[slot.Node]; {
		case a.Foreign:
		case len(p.names) == 1 && p.nodes[p.names[0]].Solo:
			placed = p.assign(placed, d, i, p.names[0], "")
		case a.Container != "":
			placed = p.assign(placed, d, i, a.Container, "it is pinned")
		case slot.Node == "":
			homeless, reasons[i] = append(homeless, i), slot.Reason
		case obstacle(n, d, a) != "":
			homeless, reasons[i] = append(homeless, i), "node "+slot.Node+" "+obstacle(n, d, a)
		case n.Draining && len(p.candidates(d, a)) > 0:
			homeless, reasons[i] = append(homeless, i), "node "+slot.Node+" is draining"
		}
	}
	node := ""
	for left, i := range homeless {
		candidates := p.candidates(d, &m.Agents[i])
		if !slices.Contains(candidates, node) || p.load[node] >= p.share(candidates, len(homeless)-left) {
			if node = ""; len(candidates) > 0 {
				node = slices.MinFunc(candidates, func(a, b string) int { return p.load[a] - p.load[b] })
			}
		}
		placed = p.assign(placed, d, i, node, reasons[i])
	}
	return placed
}

func (p *placer) candidates(d *contract.Deployment, a *tsdl.Agent) (names []string) {
	for _, name := range p.names {
		if n := p.nodes[name]; !n.Draining && obstacle(n, d, a) == "" {
			names = append(names, name)
		}
	}
	return names
}

// share is the load that each of the nodes would have if they took some more agents evenly.
func (p *placer) share(nodes []string, more int) int {
	for _, name := range nodes {
		more += p.load[name]
	}
	return max(more/len(nodes), 1)
}

func (p *placer) assign(placed []int, d *contract.Deployment, agent int, node, reason string) []int {
	slot := &d.Slots[agent]
	if slot.Node == node {
		return placed
	}
	p.load[slot.Node]--
	p.load[node]++
	if slot.Born == 0 {
		slot.Born, reason = p.epoch, ""
	}
	slot.Node, slot.Epoch, slot.Prior, slot.Reason, slot.Manual = node, p.epoch, slot.Epoch, reason, false
	return append(placed, agent)
}

// admit refuses a deployment with an agent that no node can run. A pinned agent may wait for its
// node in real time, with a note.
func (p *placer) admit(d *contract.Deployment, change *contract.Change) error {
	for i := range d.Model.Agents {
		a, node := &d.Model.Agents[i], d.Slots[i].Node
		n := p.nodes[node]
		switch {
		case a.Foreign, node != "" && obstacle(n, d, a) == "":
		case node != "" && !n.Ready() && !d.Model.Virtual:
			change.Notes = append(change.Notes, fmt.Sprintf("agent %q waits for node %s, which %s", a.Name, node, obstacle(n, d, a)))
		case node != "":
			return contract.Wrong.Errorf("%s: agent %q is pinned to node %s, which %s", a.Place, a.Name, node, obstacle(n, d, a))
		case d.Slots[i].Born == 0 || d.Slots[i].Epoch == p.epoch:
			return contract.Wrong.Errorf("%s: no node can run agent %q: %s", a.Place, a.Name, p.obstacles(d, a))
		}
	}
	return nil
}

func (p *placer) obstacles(d *contract.Deployment, a *tsdl.Agent) string {
	var all []string
	for _, name := range p.names {
		why := obstacle(p.nodes[name], d, a)
		if why == "" {
			why = "is draining"
		}
		all = append(all, name+" "+why)
	}
	return strings.Join(all, "; ")
}

// move returns d with an agent on the node that an operator chose, or nil if that already holds.
func (p *placer) move(d *contract.Deployment, agent, node string) (*contract.Deployment, error) {
	i, err := find(d, agent)
	if err != nil {
		return nil, err
	}
	switch a, n := &d.Model.Agents[i], p.nodes[node]; {
	case d.Slots[i].Node == node && (d.Slots[i].Manual || d.Model.Virtual || a.Container != ""):
		return nil, nil
	case d.Slots[i].Node == node:
	case d.Model.Virtual:
		return nil, errVirtual(d)
	case a.Container != "":
		return nil, contract.Wrong.Errorf("agent %q is pinned to node %s by its container", agent, a.Container)
	case obstacle(n, d, a) != "":
		return nil, contract.Wrong.Errorf("agent %q cannot move to node %s, which %s", agent, node, obstacle(n, d, a))
	case n.Draining:
		return nil, contract.Wrong.Errorf("agent %q cannot move to node %s, which is draining", agent, node)
	}
	next := revise(d)
	p.assign(nil, next, i, node, "an operator moved it")
	next.Slots[i].Manual = true
	return next, nil
}
