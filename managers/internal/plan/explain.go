package plan

import (
	"fmt"
	"math"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// A Misfit is the worst excess over a capacity, with the agent that adds most to it.
type Misfit struct {
	Agent, Node string
	Resource    Resource
	// Need is the agent's part of the node's Use.
	Need, Use, Capacity float64
	// Remedies are other resources, of which more would also let everything fit.
	Remedies []Resource
}

func (m *Misfit) Error() string {
	text := fmt.Sprintf("not enough %v for agent %q, which needs %s: node %s would use %s, and has %s",
		m.Resource, m.Agent, contract.Amount(m.Need), m.Node, contract.Amount(m.Use), contract.Amount(m.Capacity))
	for _, r := range m.Remedies {
		text += fmt.Sprintf("; more %v would also do", r)
	}
	return text
}

// misfit returns nil if the layout fits.
func (l *layout) misfit() *Misfit {
	node, resource, worst := Nowhere, CPU, 0.0
	for n := range l.Nodes {
		for r := range resources {
			if s := &l.sites[n]; s.use[r] > s.limit[r] && (s.use[r]-s.limit[r])/s.unit[r] > worst {
				node, resource, worst = n, r, (s.use[r]-s.limit[r])/s.unit[r]
			}
		}
	}
	if node == Nowhere {
		return nil
	}
	m := &Misfit{Node: l.Nodes[node].Name, Resource: resource, Use: l.sites[node].use[resource], Capacity: l.Nodes[node].Capacity[resource]}
	for i := range l.Agents {
		a := &l.Agents[i]
		if a.Settled {
			continue
		}
		l.focus(i)
		near := &l.near[node]
		need := Amounts{a.CPU, a.Memory, l.all.in - near.in, l.all.out - near.out}
		if l.at[i] != node {
			need = Amounts{NetIn: near.out, NetOut: near.in}
		}
		if need[resource] > m.Need {
			m.Agent, m.Need = a.Name, need[resource]
		}
	}
	return m
}

// Blame returns the misfit that best explains a solution's. The least overload can mislead, since it
// trades one shortage for another, so it looks for a resource that is short even if no other is.
func Blame(p *Problem, how contract.Planning, effort Effort, s *Solution) *Misfit {
	if Baseline(s.Solver) {
		return s.Misfit
	}
	how.Solver, effort.perAgent, effort.most = contract.Auto, effort.perAgent/8, effort.most/8
	within := func(limited func(Resource) bool) *Misfit {
		relaxed := &Problem{Nodes: slices.Clone(p.Nodes), Agents: p.Agents}
		for n := range relaxed.Nodes {
			for r := range resources {
				if !limited(r) {
					relaxed.Nodes[n].Capacity[r] = math.Inf(1)
				}
			}
		}
		l := newLayout(relaxed, how.TrafficWeight)
		l.solve(how, effort)
		return l.misfit()
	}
	for r := range resources {
		if alone := within(func(other Resource) bool { return other == r }); alone != nil {
			return alone
		}
	}
	joint := *s.Misfit
	for r := range resources {
		if r != joint.Resource && within(func(other Resource) bool { return other != r }) == nil {
			joint.Remedies = append(joint.Remedies, r)
		}
	}
	return &joint
}

// Reasons says for each agent what keeps it on its node.
func Reasons(p *Problem, trafficWeight float64, s *Solution) []string {
	l := newLayout(p, trafficWeight)
	l.adopt(s.Nodes)
	reasons := make([]string, len(p.Agents))
	for i := range reasons {
		switch {
		case len(p.Agents[i].Allowed) == 1:
			reasons[i] = "no other node can run it"
		case s.Solver == contract.RoundRobin:
			reasons[i] = "it was this node's turn"
		default:
			reasons[i] = l.reason(i)
		}
	}
	return reasons
}

func (l *layout) reason(agent int) string {
	other, price := l.cheapest(agent)
	_, in, out := l.traffic(other)
	more := Amounts{l.Agents[agent].CPU, l.Agents[agent].Memory, in, out}
	for r := range resources {
		if l.sites[other].rise(r, more[r]) > 0 {
			return fmt.Sprintf("no other node has room; %s lacks %v", l.Nodes[other].Name, r)
		}
	}
	here := l.at[agent]
	closest := tie{agent: Nowhere}
	for _, t := range l.ties[agent] {
		if l.at[t.agent] == here && t.flow() > closest.flow() {
			closest = t
		}
	}
	switch {
	case l.change(agent, here, -1).overload > 0:
		return "its traffic would not fit through this node's network"
	case price < -minGain:
		return "it cost least here when its turn came"
	case l.trafficPrice > 0 && closest.agent != Nowhere && l.near[here].flow() > l.near[other].flow():
		return "it is beside " + l.Agents[closest.agent].Name
	}
	return "it evens out the load"
}
