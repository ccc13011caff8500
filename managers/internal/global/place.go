package global

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/plan"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// A placer gives nodes to the agents that need one, and leaves all others where they are.
type placer struct {
	state *State
	nodes map[string]*contract.Node
	names []string
	// epoch is that of the placements: the revision that will commit them.
	epoch uint64
	// slots holds, by model, those that it has changed.
	slots map[string][]contract.Slot
	usage func() map[string]*contract.Usage
	// described says that the nodes are those of a file, and not a cluster's.
	described bool
	effort    plan.Effort
	// handsOver, unless empty, is a node that is shutting down and gives up its agents.
	handsOver string
	// outdated is as [Outdated] reports for the nodes.
	outdated bool
}

func newPlacer(s *State, nodes map[string]*contract.Node) *placer {
	return &placer{
		state: s, nodes: nodes, names: slices.Sorted(maps.Keys(nodes)), epoch: s.Revision + 1,
		slots: map[string][]contract.Slot{}, usage: sync.OnceValue(s.reports), effort: plan.Brisk, outdated: Outdated(nodes),
	}
}

// obstacle says why a node cannot run an agent, or nothing if it can.
func obstacle(n *contract.Node, d *contract.Deployment, a *spec.Agent) string {
	switch hosts, listed := d.Files[a.Shape.Reads]; {
	case n == nil:
		return "is not in the cluster"
	case n.Solo:
		return ""
	case n.Witness:
		return "is a witness"
	case !n.Alive:
		return "is dead"
	case !n.Ready():
		return "is still joining"
	case a.Build != "" && d.Bundle.Plugin(a.Build).Obstacle(n.Accepts) != "":
		return d.Bundle.Plugin(a.Build).Obstacle(n.Accepts)
	case a.Build == "" && !slices.Contains(n.Classes, a.Class):
		return "has no class " + a.Class
	case a.Build == "" && len(n.Builtin) > 0 && a.Custom == slices.Contains(n.Builtin, a.Class):
		return "has another class in place of " + a.DescribeClass()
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
	for _, pairing := range a.Sends {
		if variable, address, _ := strings.Cut(pairing, "="); !secret.Allows(n.Destinations, variable, address) {
			return "has no --allow-env-to for this use of the variable " + variable
		}
	}
	return ""
}

// closed says why a node takes no agents from others, though it may keep those that it has. One that is behind
// would go on from an old copy if the other node were lost in the middle of the move.
func closed(n *contract.Node) string {
	if n.Behind != 0 {
		return cmp.Or(retiring(n), "is still catching up")
	}
	return retiring(n)
}

// retiring says why a node does not even take agents that are new.
func retiring(n *contract.Node) string {
	switch {
	case n.Draining:
		return "is draining"
	case n.Leaving:
		return "is shutting down"
	}
	return ""
}

// A placing is the work of a placer on one deployment.
type placing struct {
	*placer
	// d has its model, and slots that may be changed.
	d *contract.Deployment
	// homeless lists the agents that must get a node, and leaving those that should get another.
	homeless, leaving []int
	reasons           map[int]string
	// choices remembers the candidates of agents that are alike.
	choices map[wishes][]string
}

// wishes are all that an obstacle depends on in an agent.
type wishes struct {
	class, reads, where, secrets string
	isNew                        bool
}

// begin puts the agents that have no choice in their slots, and lists those that need the planner.
func (p *placer) begin(slots *contract.Deployment, m *spec.Model) *placing {
	d := *slots
	d.Model, p.slots[m.Name] = m, d.Slots
	w := &placing{placer: p, d: &d, reasons: map[int]string{}, choices: map[wishes][]string{}}
	for i := range m.Agents {
		a, slot := &m.Agents[i], &d.Slots[i]
		switch n := p.nodes[slot.Node]; {
		case a.Foreign:
		case p.solo():
			p.assign(slot, p.names[0], "")
		case a.Container != "":
			p.assign(slot, a.Container, "it is pinned")
		case p.returns(slot.ReturnTo, &d, a):
			p.assignManually(slot, slot.ReturnTo)
		case p.returns(slot.Left, &d, a):
			p.assign(slot, slot.Left, "node "+slot.Left+" is back")
		case slot.Node == "":
			w.evict(i, slot.Reason)
		case p.stranded(n):
		case obstacle(n, &d, a) != "":
			w.evict(i, "node "+slot.Node+" "+obstacle(n, &d, a))
		case slot.Node == p.handsOver && len(w.candidates(i)) > 0:
			w.handOver(i)
		case n.Draining && len(w.candidates(i)) > 0:
			w.leaving, w.reasons[i] = append(w.leaving, i), "node "+slot.Node+" is draining"
		}
	}
	return w
}

// settled reports whether all of a deployment's agents are where they can stay. That is the usual answer, and needs no copy of the slots.
func (p *placer) settled(d *contract.Deployment) bool {
	for i := range d.Slots {
		a, slot := &d.Model.Agents[i], &d.Slots[i]
		switch n := p.nodes[slot.Node]; {
		case a.Foreign:
		case p.returns(slot.ReturnTo, d, a), p.returns(slot.Left, d, a), a.Container != "" && a.Container != slot.Node, obstacle(n, d, a) != "", n.Draining:
			return false
		}
	}
	return true
}

func (p *placer) solo() bool { return len(p.names) == 1 && p.nodes[p.names[0]].Solo }

func (w *placing) evict(agent int, reason string) {
	if len(w.candidates(agent)) == 0 {
		w.assign(&w.d.Slots[agent], "", reason)
	} else {
		w.homeless, w.reasons[agent] = append(w.homeless, agent), reason
	}
}

// candidates returns the nodes that could take an agent that is not pinned.
func (w *placing) candidates(agent int) []string {
	a := &w.d.Model.Agents[agent]
	key := wishes{class: a.Class, reads: a.Shape.Reads, where: a.Where, secrets: strings.Join(a.Sends, "\n"), isNew: w.d.Slots[agent].Born == 0}
	for _, param := range a.Params {
		if param.Env != "" {
			key.secrets += param.Env + "="
		}
	}
	names, known := w.choices[key]
	if !known {
		names = slices.DeleteFunc(slices.Clone(w.names), func(name string) bool {
			n := w.nodes[name]
			return retiring(n) != "" || !key.isNew && closed(n) != "" || obstacle(n, w.d, a) != ""
		})
		w.choices[key] = names
	}
	return names
}

// deploy places the new agents of a deployment, and refuses it if they or its new estimates do not fit.
func (w *placing) deploy(change *contract.Change) error {
	if err := w.admit(change); err != nil || w.solo() {
		return err
	}
	revised := w.revised()
	if len(w.homeless) == 0 && len(revised) == 0 && !slices.ContainsFunc(w.d.Slots, w.placed) {
		return nil
	}
	q := w.pose(w.homeless, revised)
	s, err := q.solve(w.planning())
	switch {
	case err != nil:
		return err
	case s.Misfit != nil && s.Solver != contract.RoundRobin:
		return q.refusal(w.planning(), s)
	case s.Misfit != nil:
		change.Notes = append(change.Notes, q.refusal(w.planning(), s).Error())
	}
	w.carryOut(q, s.Nodes, nil)
	return nil
}

// relocate finds nodes for the agents that have lost theirs, even at the price of an overload, and
// for those on draining nodes that fit elsewhere. Unless the nodes have just changed, those have
// been searched for in vain before, so it only looks whether room has come free.
func (w *placing) relocate(nodesChanged bool) {
	if len(w.homeless) > 0 {
		q := w.pose(w.homeless, nil)
		// Agents on one node keep no samples for each other. A single new owner resumes them all from one
		// checkpoint, while two could each find a different one.
		s := plan.Unite(&q.Problem, w.planning().TrafficWeight, q.insist(w.planning()), w.formerNodes(q))
		w.carryOut(q, s.Nodes, s.Short)
	}
	if len(w.leaving) > 0 {
		q := w.pose(w.leaving, nil)
		if nodesChanged {
			if s := q.insist(w.planning()); s.Misfit == nil {
				w.carryOut(q, s.Nodes, nil)
				return
			}
		}
		w.carryOut(q, plan.Evacuate(&q.Problem, w.planning().TrafficWeight, q.present), nil)
	}
}

// formerNodes numbers the nodes that a question's agents come from. Those may have left the cluster, and the agents
// may have been without a node since.
func (w *placing) formerNodes(q *question) []int {
	from, numbers := make([]int, len(q.agents)), map[string]int{"": plan.Nowhere}
	for k, i := range q.agents {
		node := cmp.Or(w.d.Slots[i].Node, w.d.Slots[i].From)
		if _, known := numbers[node]; !known {
			numbers[node] = len(numbers)
		}
		from[k] = numbers[node]
	}
	return from
}

// carryOut gives agents their planned nodes. Short, unless nil, lists what each node lacks.
func (w *placing) carryOut(q *question, nodes []int, short [][]plan.Resource) {
	for k, i := range q.agents {
		node, reason := q.Nodes[nodes[k]].Name, w.reasons[i]
		if short != nil && len(short[nodes[k]]) > 0 {
			reason += fmt.Sprintf("; no node had room, so %s is short of %v", node, short[nodes[k]][0])
		}
		w.assign(&w.d.Slots[i], node, strings.TrimPrefix(reason, "; "))
	}
}

func (w *placing) planning() contract.Planning { return cmp.Or(w.d.Planning, contract.DefaultPlanning) }

// placed reports whether the placer has changed a slot's node.
func (p *placer) placed(slot contract.Slot) bool { return slot.Epoch == p.epoch }

func (p *placer) assign(slot *contract.Slot, node, reason string) {
	if slot.Node == node {
		return
	}
	if slot.Left == node {
		slot.Left = ""
	}
	if slot.Born == 0 {
		slot.Born, reason = p.epoch, ""
	}
	if owner := p.nodes[slot.Node]; slot.Node != "" {
		if !slot.FailedOver {
			slot.FirstLost = slot.Epoch
		}
		slot.From, slot.FailedOver = slot.Node, owner == nil || !owner.Alive
	}
	slot.Node, slot.Epoch, slot.Prior, slot.Reason, slot.Manual = node, p.epoch, slot.Epoch, reason, false
}

// admit refuses a deployment with an agent that no node can run. A pinned agent may wait for its
// node in real time, with a note.
func (w *placing) admit(change *contract.Change) error {
	d := w.d
	for i := range d.Model.Agents {
		a, node := &d.Model.Agents[i], d.Slots[i].Node
		n := w.nodes[node]
		switch _, planned := w.reasons[i]; {
		case a.Foreign, planned, node != "" && obstacle(n, d, a) == "":
		case node != "" && !n.Ready() && (n == nil || !n.Witness) && !d.Model.Virtual && !w.described:
			change.Notes = append(change.Notes, fmt.Sprintf("agent %q waits for node %s, which %s", a.Name, node, obstacle(n, d, a)))
		case node != "":
			return contract.Wrong.Errorf("%s: agent %q is pinned to node %s, which %s", a.Place, a.Name, node, obstacle(n, d, a))
		case d.Slots[i].Born == 0 || w.placed(d.Slots[i]):
			return contract.Wrong.Errorf("%s: no node can run agent %q: %s", a.Place, a.Name, w.obstacles(d, a))
		}
	}
	return nil
}

func (p *placer) obstacles(d *contract.Deployment, a *spec.Agent) string {
	var all []string
	for _, name := range p.names {
		why := obstacle(p.nodes[name], d, a)
		if why == "" {
			why = closed(p.nodes[name])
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
	case p.stranded(p.nodes[d.Slots[i].Node]):
		return nil, contract.Wrong.Errorf("agent %q cannot move: %s", agent, ExplainStranded(d.Slots[i].Node))
	case closed(n) != "":
		return nil, contract.Wrong.Errorf("agent %q cannot move to node %s, which %s", agent, node, closed(n))
	}
	next := revise(d)
	p.assignManually(&next.Slots[i], node)
	return next, nil
}
