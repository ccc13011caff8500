package plan

import (
	"math"
	"slices"
)

const (
	// rounding is the share of a sum that repeated adding and taking away may leave behind.
	rounding = 1e-12
	// negligible is a total so small that dividing by it could overflow.
	negligible = 1e-100
	// strict is the price of overload at which no gain in cost makes up for it.
	strict = 1e6
)

// A layout is a placement under way. Moving an agent changes the totals of two nodes only, so a
// move is priced from that agent's inputs and readers alone.
type layout struct {
	*Problem
	// free lists the agents that have a choice, and ties their neighbours.
	free []int
	ties [][]tie
	// sites has one more element than the problem has nodes: a node without limits, called elsewhere.
	sites     []site
	elsewhere int
	// at holds each agent's node, and rank a free agent's index among that node's members.
	at, rank []int
	// trafficPrice is the cost of a byte a second between nodes, and penalty the price of overload.
	trafficPrice, penalty float64
	// work counts the steps taken so far, each the visit of one tie or the price of one node.
	work int

	// near sums the ties of the agent in focus by node, and all sums them all. The nodes that
	// have any are touched, and marked as listed.
	near    []bond
	listed  []bool
	touched []int
	all     bond
}

// A bond is the traffic between an agent and others: to and from it in the cost, and as far as known.
type bond struct{ flowIn, flowOut, in, out float64 }

func (b *bond) add(c *bond) {
	b.flowIn, b.flowOut, b.in, b.out = b.flowIn+c.flowIn, b.flowOut+c.flowOut, b.in+c.in, b.out+c.out
}

func (b *bond) flow() float64 { return b.flowIn + b.flowOut }

type tie struct {
	agent int
	bond
}

// A site holds all that a node's part of the score depends on.
type site struct {
	load, inflow float64
	use          Amounts
	loadPrice    float64
	// An excess over limit is measured in units.
	limit, unit Amounts
	members     []int
}

// A score orders placements: by overload, and then by cost.
type score struct{ overload, cost float64 }

func (s score) beats(t score) bool {
	const noise = 1e-11
	if (s.overload == 0) != (t.overload == 0) || math.Abs(s.overload-t.overload) > noise*t.overload {
		return s.overload < t.overload
	}
	return s.cost < t.cost-noise
}

// newLayout places the agents that have no choice.
func newLayout(p *Problem, trafficWeight float64) *layout {
	agents, nodes := len(p.Agents), len(p.Nodes)
	l := &layout{
		Problem: p, ties: make([][]tie, agents), at: slices.Repeat([]int{Nowhere}, agents), rank: make([]int, agents),
		sites: make([]site, nodes+1), near: make([]bond, nodes+1), listed: make([]bool, nodes+1),
		elsewhere: nodes, penalty: strict * (1 + trafficWeight),
	}
	var load, speed, flow float64
	var need Amounts
	for i := range p.Agents {
		a := &p.Agents[i]
		load, need[CPU], need[Memory] = load+a.Load, need[CPU]+a.CPU, need[Memory]+a.Memory
		for _, j := range a.Inputs {
			from := &p.Agents[j]
			if flow += from.Flow; j != i {
				need[NetIn], need[NetOut] = need[NetIn]+from.Output, need[NetOut]+from.Output
				l.ties[i] = append(l.ties[i], tie{j, bond{flowIn: from.Flow, in: from.Output}})
				l.ties[j] = append(l.ties[j], tie{i, bond{flowOut: from.Flow, out: from.Output}})
			}
		}
	}
	for n, node := range p.Nodes {
		load, speed, l.sites[n] = load+node.Load, speed+node.Speed, site{load: node.Load, use: node.Used}
	}
	if flow > negligible {
		l.trafficPrice = trafficWeight / flow
	}
	for i := range p.Agents {
		if p.Agents[i].Settled {
			l.move(i, p.Agents[i].Allowed[0])
		}
	}
	for n, node := range p.Nodes {
		s := &l.sites[n]
		if load > negligible {
			s.loadPrice = speed / node.Speed / (load * load)
		}
		for r := range resources {
			limit := max(node.Capacity[r], s.use[r])
			s.limit[r], s.unit[r] = limit+rounding*(limit+need[r]), max(limit, need[r]/float64(agents+1))
		}
	}
	for i := range p.Agents {
		if allowed := p.Agents[i].Allowed; len(allowed) > 1 {
			l.free = append(l.free, i)
		} else {
			l.move(i, allowed[0])
		}
	}
	return l
}

// focus sums an agent's ties by node. Neighbours that are nowhere do not count.
func (l *layout) focus(agent int) {
	for _, n := range l.touched {
		l.near[n], l.listed[n] = bond{}, false
	}
	l.touched, l.all = l.touched[:0], bond{}
	for i := range l.ties[agent] {
		t := &l.ties[agent][i]
		if n := l.at[t.agent]; n != Nowhere {
			if !l.listed[n] {
				l.listed[n] = true
				l.touched = append(l.touched, n)
			}
			l.near[n].add(&t.bond)
			l.all.add(&t.bond)
		}
	}
	l.work += 1 + len(l.ties[agent])
}

// traffic returns what the agent in focus adds to a node's traffic by being on it, and not on another.
func (l *layout) traffic(node int) (inflow, in, out float64) {
	near := &l.near[node]
	local := near.in + near.out
	return l.all.flowIn - near.flow(), l.all.in - local, l.all.out - local
}

// book counts the agent in focus as having come to a node from another (sign 1), or gone to one (-1).
func (l *layout) book(agent, node int, sign float64) {
	a, s := &l.Agents[agent], &l.sites[node]
	inflow, in, out := l.traffic(node)
	s.load += sign * a.Load
	s.inflow += sign * inflow
	s.use[CPU] += sign * a.CPU
	s.use[Memory] += sign * a.Memory
	s.use[NetIn] += sign * in
	s.use[NetOut] += sign * out
}

// reveal makes the neighbours of the agent in focus count it as on another node (sign 1), or not at all (-1).
func (l *layout) reveal(sign float64) {
	for _, n := range l.touched {
		s, near := &l.sites[n], &l.near[n]
		s.inflow += sign * near.flowOut
		s.use[NetIn] += sign * near.out
		s.use[NetOut] += sign * near.in
	}
}

// move puts an agent on a node, or nowhere.
func (l *layout) move(agent, to int) {
	from, free := l.at[agent], len(l.Agents[agent].Allowed) > 1
	if from == to {
		return
	}
	if l.focus(agent); from == Nowhere {
		l.reveal(1)
	} else {
		s := &l.sites[from]
		if l.book(agent, from, -1); free {
			last := s.members[len(s.members)-1]
			s.members[l.rank[agent]], l.rank[last] = last, l.rank[agent]
			s.members = s.members[:len(s.members)-1]
		}
	}
	if l.at[agent] = to; to == Nowhere {
		l.reveal(-1)
	} else {
		s := &l.sites[to]
		if l.book(agent, to, 1); free {
			l.rank[agent], s.members = len(s.members), append(s.members, agent)
		}
	}
}

// adopt makes the layout that of a placement.
func (l *layout) adopt(nodes []int) {
	for _, i := range l.free {
		if l.at[i] != nodes[i] {
			l.move(i, nodes[i])
		}
	}
	l.work += len(l.free) / 8
}

// gather puts all free agents in one place.
func (l *layout) gather(node int) {
	for _, i := range l.free {
		l.move(i, node)
	}
}

// overload rates a use of a resource. It grows faster than the excess, so that what cannot be
// avoided is shared.
func (s *site) overload(r Resource, use float64) float64 {
	if use <= s.limit[r] {
		return 0
	}
	excess := (use - s.limit[r]) / s.unit[r]
	return excess + excess*excess
}

func (s *site) rise(r Resource, more float64) float64 {
	return s.overload(r, s.use[r]+more) - s.overload(r, s.use[r])
}

// rate returns a node's part of the score.
func (l *layout) rate(node int) score {
	s := &l.sites[node]
	part := score{cost: s.loadPrice*s.load*s.load + l.trafficPrice*s.inflow}
	for r := range resources {
		part.overload += s.overload(r, s.use[r])
	}
	return part
}

// change returns what book would do to a node's part of the score.
func (l *layout) change(agent, node int, sign float64) score {
	if l.work++; node == l.elsewhere {
		return score{}
	}
	a, s := &l.Agents[agent], &l.sites[node]
	inflow, in, out := l.traffic(node)
	return score{
		overload: s.rise(CPU, sign*a.CPU) + s.rise(Memory, sign*a.Memory) + s.rise(NetIn, sign*in) + s.rise(NetOut, sign*out),
		cost:     s.loadPrice*a.Load*(a.Load+2*sign*s.load) + l.trafficPrice*sign*inflow,
	}
}

func (l *layout) price(s score) float64 { return s.cost + l.penalty*s.overload }

func (l *layout) score() (sum score) {
	for n := range l.Nodes {
		part := l.rate(n)
		sum.overload, sum.cost = sum.overload+part.overload, sum.cost+part.cost
	}
	l.work += len(l.Nodes)
	return sum
}

// cheapest returns the best of an agent's other nodes, and the price of moving there.
func (l *layout) cheapest(agent int) (node int, price float64) {
	l.focus(agent)
	node, price = Nowhere, math.Inf(1)
	from := l.at[agent]
	for _, n := range l.Agents[agent].Allowed {
		if n == from {
			continue
		}
		if p := l.price(l.change(agent, n, 1)); p < price || node == Nowhere {
			node, price = n, p
		}
	}
	return node, price + l.price(l.change(agent, from, -1))
}

// insert puts an agent that is nowhere on the node where it adds least.
func (l *layout) insert(agent int) {
	l.move(agent, l.elsewhere)
	node, _ := l.cheapest(agent)
	l.move(agent, node)
}
