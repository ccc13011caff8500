package node

import (
	"cmp"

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
