package contract

import (
	"math"
	"slices"
	"strings"
)

// The solvers.
const (
	Auto       = "auto"
	Exact      = "exact"
	Bat        = "bat"
	RoundRobin = "round-robin"
	Greedy     = "greedy"
)

// Planning says how the nodes of a model's agents are chosen. The zero value says nothing.
type Planning struct {
	Solver string
	Seed   int64
	// TrafficWeight is what traffic between nodes costs, beside uneven load.
	TrafficWeight float64
}

// DefaultPlanning holds for a model that was never given another.
var DefaultPlanning = Planning{Solver: Auto, TrafficWeight: 0.5}

// Check refuses an unknown solver, and a weight that makes no sense.
func (p Planning) Check() error {
	if solvers := []string{Auto, Exact, Bat, RoundRobin, Greedy}; !slices.Contains(solvers, p.Solver) {
		return Wrong.Errorf("there is no solver %q; the choices are %s", p.Solver, strings.Join(solvers, ", "))
	}
	if w := p.TrafficWeight; w < 0 || w > 1e6 || math.IsNaN(w) {
		return Wrong.Errorf("the traffic weight must be from 0 to 1e6, not %v", w)
	}
	return nil
}
