package node

import (
	"cmp"
	"context"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

// PlanOptions are what a user has said of how to plan a model.
type PlanOptions struct {
	Solver        string   `json:"solver,omitempty"`
	Seed          *int64   `json:"seed,omitempty"`
	TrafficWeight *float64 `json:"traffic_weight,omitempty"`
}

// Planning fills in the defaults, unless nothing was said: a running model then keeps what it has.
func (o PlanOptions) Planning() (managers.Planning, error) {
	if o == (PlanOptions{}) {
		return managers.Planning{}, nil
	}
	p := managers.DefaultPlanning()
	p.Solver, p.Seed, p.TrafficWeight = cmp.Or(o.Solver, p.Solver), *cmp.Or(o.Seed, &p.Seed), *cmp.Or(o.TrafficWeight, &p.TrafficWeight)
	return p, p.Check()
}

// Plan checks a model, and tells where it would go if it were deployed afresh.
func (n *Node) Plan(ctx context.Context, s *Submission) (*managers.Plan, error) {
	planning, err := s.Planning()
	if err != nil {
		return nil, err
	}
	s.DryRun = true
	m, err := n.check(ctx, s)
	if err != nil {
		return nil, err
	}
	notes := append(n.loosen(m), s.delivery.notes...)
	change, err := n.Request(ctx, managers.Request{Action: managers.Foresee, Model: m.Name, Checked: m, Files: n.findFiles(ctx, m, s.delivery.bundle), Bundle: s.delivery.bundle, Planning: planning})
	if err != nil {
		return nil, err
	}
	change.Plan.Notes = append(notes, change.Plan.Notes...)
	return change.Plan, nil
}
