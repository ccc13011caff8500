package global

import (
	"cmp"
	"math"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/plan"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// PlanFor places a model on the nodes of a file. They have all files and secrets that it needs,
// and all classes unless they list theirs.
func PlanFor(m *spec.Model, described []tsdl.Node, how contract.Planning) (*contract.Plan, error) {
	var classes, secrets []string
	for i := range m.Agents {
		if !slices.Contains(classes, m.Agents[i].Class) {
			classes = append(classes, m.Agents[i].Class)
		}
		for _, param := range m.Agents[i].Params {
			if !slices.Contains(secrets, param.Env) {
				secrets = append(secrets, param.Env)
			}
		}
	}
	nodes, names := map[string]*contract.Node{}, make([]string, len(described))
	for i, n := range described {
		node := &contract.Node{
			Name: n.Name, Boot: "described", Alive: true, Labels: n.Labels, Classes: n.Classes, Secrets: secrets,
			Capacity: contract.Resources{CPU: n.CPU, Memory: n.Memory, NetIn: n.NetIn, NetOut: n.NetOut},
		}
		if nodes[n.Name], names[i] = node, n.Name; n.Classes == nil {
			node.Classes = classes
		}
	}
	p := newPlacer(&State{}, nodes)
	p.names, p.described, p.effort = names, true, plan.Thorough
	return foresee(p, &contract.Request{Model: m.Name, Checked: m, Planning: how})
}

// foresee plans a model as if none of it ran, but with what has been measured of it.
func foresee(p *placer, req *contract.Request) (*contract.Plan, error) {
	m := req.Checked
	d := &contract.Deployment{Model: m, Slots: make([]contract.Slot, len(m.Agents)), Files: req.Files, Bundle: req.Bundle, Planning: req.Planning}
	running := map[string]string{}
	if old := p.state.Models[m.Name]; old != nil {
		d.ID, d.Planning = old.ID, cmp.Or(d.Planning, old.Planning)
		for i, slot := range old.Slots {
			running[old.Model.Agents[i].Name] = slot.Node
		}
	}
	w, change := p.begin(d, m), new(contract.Change)
	if err := w.admit(change); err != nil {
		return nil, contract.Failed.Errorf("%v", err)
	}
	q := w.pose(w.homeless, w.revised())
	s, err := q.solve(w.planning())
	switch {
	case err != nil:
		return nil, err
	case s.Misfit != nil:
		return nil, q.refusal(w.planning(), s)
	}
	result := &contract.Plan{
		Cost: s.Cost, Solver: s.Solver, Notes: change.Notes, Placement: map[string]string{}, Reasons: map[string]string{}, Nodes: plannedNodes(q, s),
	}
	w.carryOut(q, s.Nodes, nil)
	for k, reason := range plan.Reasons(&q.Problem, w.planning().TrafficWeight, s) {
		result.Reasons[q.Agents[k].Name] = reason
	}
	for i, slot := range d.Slots {
		a := &m.Agents[i]
		if a.Foreign {
			continue
		}
		if result.Placement[a.Name] = slot.Node; a.Container == slot.Node {
			result.Reasons[a.Name] = "it is pinned"
		}
		if now := running[a.Name]; now != "" && now != slot.Node {
			result.Reasons[a.Name] += " (it now runs on " + now + ")"
		}
	}
	return result, nil
}

func plannedNodes(q *question, s *plan.Solution) []contract.PlannedNode {
	nodes := make([]contract.PlannedNode, len(q.Nodes))
	for n, node := range q.Nodes {
		nodes[n] = contract.PlannedNode{Name: node.Name, Use: map[string]float64{}, Capacity: map[string]float64{}}
		for r, capacity := range node.Capacity {
			name := plan.Resource(r).String()
			if nodes[n].Use[name] = s.Use[n][r]; !math.IsInf(capacity, 1) {
				nodes[n].Capacity[name] = capacity
			}
		}
	}
	for k, n := range s.Nodes {
		nodes[n].Agents = append(nodes[n].Agents, q.Agents[k].Name)
	}
	return nodes
}
