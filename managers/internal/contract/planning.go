package contract

import (
	"math"
	"slices"
	"strconv"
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

// A Plan is a placement that has been worked out, but not carried out.
type Plan struct {
	Cost float64 `json:"cost"`
	// Placement gives each agent's node, and Reasons what keeps it there.
	Placement map[string]string `json:"placement"`
	Reasons   map[string]string `json:"reasons"`
	// Solver is the one that found it, and never auto.
	Solver string        `json:"solver"`
	Nodes  []PlannedNode `json:"nodes"`
	Notes  []string      `json:"notes,omitempty"`
}

// A PlannedNode is one node under a plan.
type PlannedNode struct {
	Name string `json:"name"`
	// Agents names those of the planned model, in document order.
	Agents []string `json:"agents,omitempty"`
	// Use and Capacity are by the names cpu, memory, net-in and net-out. Use includes other
	// models, and Capacity leaves out what is unlimited.
	Use      map[string]float64 `json:"use"`
	Capacity map[string]float64 `json:"capacity"`
}

// Amount writes an amount of a resource as a model would, to four digits.
func Amount(v float64) string {
	return strings.NewReplacer("e+0", "e", "e+", "e").Replace(strconv.FormatFloat(v, 'g', 4, 64))
}
