package plan

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// An Effort bounds the work of a solver.
type Effort struct {
	// auto takes exact up to quick subsets, and exact refuses more than possible.
	quick, possible float64
	// bat takes base steps, and perAgent more for each agent with a choice, up to most.
	base, perAgent, most int
}

// Thorough suits a user who has asked for a plan, and Brisk a cluster whose agents wait for one.
var (
	Thorough = Effort{quick: 1e8, possible: 4e9, base: 4e6, perAgent: 1e4, most: 6e7}
	Brisk    = Effort{quick: 1e7, possible: 3e8, base: 4e5, perAgent: 600, most: 2e7}
)

// Solve places all agents. If the solver finds no placement that fits, the solution has a misfit;
// exact, bat and auto then give the least overload that they find. The only error is a problem
// that is too large for exact.
func Solve(p *Problem, how contract.Planning, effort Effort) (*Solution, error) {
	l := newLayout(p, how.TrafficWeight)
	if how.Solver == contract.Exact && l.exactWork() > effort.possible {
		return nil, contract.Wrong.Errorf("%d agents with a choice among %d nodes are too many for the solver exact, which suits about 14; use bat or auto",
			len(l.free), len(p.Nodes))
	}
	solver := l.solve(how, effort)
	if p.Spread && !Baseline(solver) {
		l.dealShards()
		l.occupy()
	}
	s := assess(p, how.TrafficWeight, l.at)
	s.Solver = solver
	return s, nil
}

// Baseline reports whether a solver is one that does not search, so that its misfit proves nothing.
func Baseline(solver string) bool { return solver == contract.RoundRobin || solver == contract.Greedy }

// solve returns the solver that it has used.
func (l *layout) solve(how contract.Planning, effort Effort) string {
	solver, work := how.Solver, min(effort.base+effort.perAgent*len(l.free), effort.most)
	if solver == contract.Auto {
		if solver = contract.Bat; l.exactWork() <= effort.quick {
			solver = contract.Exact
		}
	}
	switch {
	case len(l.free) == 0:
	case solver == contract.RoundRobin:
		l.roundRobin()
	case solver == contract.Greedy:
		l.greedy()
	case solver == contract.Exact && l.exact():
		// Among equals, the placement that follows the order of the model is the least surprising.
		optimum, nodes := l.score(), slices.Clone(l.at)
		if l.grow(upTo(len(l.Nodes)), l.free); optimum.beats(l.score()) {
			l.adopt(nodes)
		}
	default:
		l.bats(how.Seed, work)
	}
	return solver
}

// assess works out a solution afresh, without the rounding errors of a search.
func assess(p *Problem, trafficWeight float64, nodes []int) *Solution {
	l := newLayout(p, trafficWeight)
	l.adopt(nodes)
	s := &Solution{Nodes: l.at, Cost: l.score().cost, Use: make([]Amounts, len(p.Nodes)), Misfit: l.misfit()}
	if !slices.ContainsFunc(l.sites, func(s site) bool { return s.loadPrice > 0 }) {
		s.Cost++ // no load at all is in proportion to any capacities
	}
	s.Short = make([][]Resource, len(p.Nodes))
	for n, node := range p.Nodes {
		s.Use[n] = node.Used
		for r := range resources {
			if l.sites[n].use[r] > l.sites[n].limit[r] {
				s.Short[n] = append(s.Short[n], r)
			}
		}
	}
	AddUse(s.Use, p.Agents, nodes)
	return s
}

// AddUse adds what agents need to the amounts of their nodes. It passes over those that are nowhere.
func AddUse(use []Amounts, agents []Agent, nodes []int) {
	for i, n := range nodes {
		if n == Nowhere {
			continue
		}
		use[n][CPU] += agents[i].CPU
		use[n][Memory] += agents[i].Memory
		for _, j := range agents[i].Inputs {
			if nodes[j] != n && nodes[j] != Nowhere {
				use[n][NetIn] += agents[j].Output
				use[nodes[j]][NetOut] += agents[j].Output
			}
		}
	}
}

// Evacuate starts from the given nodes, and moves those agents that are not allowed on theirs and
// that fit elsewhere, the heaviest first.
func Evacuate(p *Problem, trafficWeight float64, nodes []int) []int {
	l := newLayout(p, trafficWeight)
	var leaving []int
	for i, n := range nodes {
		if l.move(i, n); !p.Agents[i].allows(n) {
			leaving = append(leaving, i)
		}
	}
	for _, i := range l.heaviestFirst(leaving) {
		if node, _ := l.cheapest(i); l.change(i, node, 1).overload <= 0 {
			l.move(i, node)
		}
	}
	return l.at
}

// occupy gives an agent to each idle node whose share is one or more, if another node can spare it.
func (l *layout) occupy() {
	nodes := slices.Clone(l.at)
	l.gather(Nowhere)
	shares := l.shares()
	l.adopt(nodes)
	for n := range l.Nodes {
		if l.sites[n].load > 0 {
			continue
		}
		best, least := Nowhere, score{}
		for _, i := range l.free {
			if a := &l.Agents[i]; a.allows(n) && shares[n] > 0.99*a.Load && l.sites[l.at[i]].load > 1.5*a.Load {
				l.focus(i)
				here, there := l.change(i, l.at[i], -1), l.change(i, n, 1)
				if both := (score{cost: here.cost + there.cost}); here.overload <= 0 && there.overload <= 0 && (best == Nowhere || both.beats(least)) {
					best, least = i, both
				}
			}
		}
		if best != Nowhere {
			l.move(best, n)
		}
	}
}
