package global

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/plan"
)

// alike is the ratio up to which a difference in speed may be an accident of calibration.
const alike = 1.3

// informed returns a copy of the state from which the planner can reach the nodes' reports.
func (s *State) informed(usage func() map[string]*contract.Usage) *State {
	informed := *s
	informed.usage = usage
	return &informed
}

func (s *State) reports() map[string]*contract.Usage {
	if s.usage == nil {
		return nil
	}
	return s.usage()
}

// A question is what the planner is asked about one deployment.
type question struct {
	plan.Problem
	effort plan.Effort
	// agents holds the model's index of each of the problem's agents, and present its node so far.
	agents, present []int
	// index finds the problem's nodes by name.
	index map[string]int
}

func (q *question) solve(how contract.Planning) (*plan.Solution, error) {
	return plan.Solve(&q.Problem, how, q.effort)
}

// refusal says why a solution with a misfit will not do.
func (q *question) refusal(how contract.Planning, s *plan.Solution) error {
	if plan.Baseline(s.Solver) {
		return contract.Failed.Errorf("%s overfills a node: %v", s.Solver, s.Misfit)
	}
	return contract.Failed.Errorf("the model does not fit: %v", plan.Blame(&q.Problem, how, q.effort, s))
}

// insist turns to auto if the chosen solver finds no fit.
func (q *question) insist(how contract.Planning) *plan.Solution {
	s, err := q.solve(how)
	if err != nil || s.Misfit != nil && plan.Baseline(s.Solver) {
		how.Solver = contract.Auto
		s, _ = q.solve(how) // auto takes any problem
	}
	return s
}

func (q *question) find(node string) int {
	if n, ok := q.index[node]; ok {
		return n
	}
	return plan.Nowhere
}

// pose asks where the free agents should go, while all others that have a live node stay on it.
// Revised agents count by their estimates, and as newcomers to their nodes.
func (w *placing) pose(free []int, revised map[int]bool) *question {
	demands, blind := w.demands(w.d, revised)
	q := &question{Problem: plan.Problem{Spread: blind}, effort: w.effort, index: map[string]int{}}
	w.addNodes(q)
	w.addOthers(q)
	inProblem := slices.Repeat([]int{plan.Nowhere}, len(demands))
	lists := map[*string][]int{} // agents that are alike share their candidates
	for i, a := range demands {
		present := q.find(w.d.Slots[i].Node)
		if _, isFree := slices.BinarySearch(free, i); isFree {
			names := w.candidates(i)
			if a.Allowed = lists[&names[0]]; a.Allowed == nil {
				for _, name := range names {
					a.Allowed = append(a.Allowed, q.index[name])
				}
				lists[&names[0]] = a.Allowed
			}
		} else if present == plan.Nowhere {
			continue
		} else {
			a.Allowed, a.Settled = []int{present}, !revised[i] && !w.placed(w.d.Slots[i])
		}
		inProblem[i] = len(q.Agents)
		q.Agents, q.agents, q.present = append(q.Agents, a), append(q.agents, i), append(q.present, present)
	}
	for k := range q.Agents {
		inputs := q.Agents[k].Inputs
		for j := range inputs {
			inputs[j] = inProblem[inputs[j]]
		}
		q.Agents[k].Inputs = slices.DeleteFunc(inputs, func(j int) bool { return j == plan.Nowhere })
	}
	return q
}

// demands prefers what an agent's own node has measured, and else takes an earlier node's word.
func (p *placer) demands(d *contract.Deployment, revised map[int]bool) (all []plan.Agent, blind bool) {
	reports := map[string]map[string]contract.Demand{}
	for node, usage := range p.usage() {
		if usage != nil && len(usage.Agents[d.ID]) > 0 {
			reports[node] = usage.Agents[d.ID]
		}
	}
	reporters := slices.Sorted(maps.Keys(reports))
	all, blind = plan.Demands(d.Model, func(i int) (contract.Demand, bool) {
		a := &d.Model.Agents[i]
		name, share := a.Name, 1.0
		if k := a.Keyed; k != nil && k.Shards > 0 && revised[i+k.Shards-k.Shard] && d.Slots[i].Born == 0 { // it was whole until now
			name, share = a.Of, float64(k.Shards)
		}
		demand, found := reports[d.Slots[i].Node][name]
		for k := 0; !found && k < len(reporters); k++ {
			demand, found = reports[reporters[k]][name]
		}
		demand.CPU, demand.Memory, demand.Bytes = demand.CPU/share, demand.Memory/share, demand.Bytes/share
		return demand, found && !revised[i]
	})
	if d.Model.Virtual && !p.described { // it goes as fast as it can, so it has no rates to keep up
		for i := range all {
			all[i].CPU, all[i].Output = 0, 0
		}
	}
	return all, blind
}

// revised returns the agents of a running model whose measurements no longer hold.
func (w *placing) revised() map[int]bool {
	revised, old := map[int]bool{}, w.state.Models[w.d.Model.Name]
	if old == nil || old.ID != w.d.ID {
		return revised
	}
	before := sync.OnceValue(old.Model.Index) // not needed while the agents keep their places
	for i := range w.d.Model.Agents {
		a, j, stays := &w.d.Model.Agents[i], i, true
		if i >= len(old.Model.Agents) || old.Model.Agents[i].Name != a.Name {
			j, stays = before()[a.Name]
		}
		if !stays {
			continue
		}
		if b := &old.Model.Agents[j]; a.Class != b.Class || a.Role != b.Role || a.CPU != b.CPU || a.Memory != b.Memory || a.Bytes != b.Bytes {
			revised[i] = true
		}
	}
	return revised
}

// addNodes adds those that are ready, with what they have left for agents.
func (w *placing) addNodes(q *question) {
	fastest := 0.0
	for _, name := range w.names {
		n := w.nodes[name]
		if !n.Ready() || n.Witness {
			continue
		}
		own := amounts(n.Capacity)
		node := plan.Node{Name: name, Capacity: own}
		if usage := w.usage()[name]; usage != nil && usage.Capacity != (contract.Resources{}) {
			node.Capacity = amounts(usage.Capacity)
		}
		for r := range own {
			if own[r] == 0 && node.Capacity[r] == 0 && !w.described { // the node could not measure it
				node.Capacity[r] = math.Inf(1)
			}
		}
		// What other programs use changes too quickly to go by, if nothing is known of the agents.
		if node.Speed = own[plan.CPU]; !q.Spread && !math.IsInf(node.Capacity[plan.CPU], 1) {
			node.Speed = max(node.Capacity[plan.CPU], node.Speed/100)
		}
		q.index[name], q.Nodes, fastest = len(q.Nodes), append(q.Nodes, node), max(fastest, node.Speed)
	}
	for n := range q.Nodes {
		if speed := &q.Nodes[n].Speed; *speed == 0 || q.Spread && !w.described && *speed*alike > fastest {
			*speed = cmp.Or(fastest, 1)
		}
	}
}

func amounts(r contract.Resources) plan.Amounts {
	return plan.Amounts{r.CPU, r.Memory, r.NetIn, r.NetOut}
}

// addOthers puts on the nodes what the other running models need.
func (w *placing) addOthers(q *question) {
	used := make([]plan.Amounts, len(q.Nodes))
	for _, name := range slices.Sorted(maps.Keys(w.state.Models)) {
		d := *w.state.Models[name]
		if name == w.d.Model.Name || d.Failure != "" || w.state.Ended(&d) {
			continue
		}
		if changed := w.slots[name]; changed != nil {
			d.Slots = changed
		}
		demands, blind := w.demands(&d, nil)
		nodes := make([]int, len(demands))
		for i, slot := range d.Slots {
			switch nodes[i] = q.find(slot.Node); {
			case nodes[i] == plan.Nowhere:
			case q.Spread:
				q.Nodes[nodes[i]].Load += max(demands[i].Load, plan.NominalLoad)
			case !blind:
				q.Nodes[nodes[i]].Load += demands[i].Load
			}
		}
		plan.AddUse(used, demands, nodes)
	}
	for n := range q.Nodes {
		q.Nodes[n].Used = used[n]
	}
}
