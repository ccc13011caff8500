package cli

import (
	"github.com/spf13/pflag"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// planFlags say how the nodes of a model's agents are chosen.
type planFlags struct {
	values managers.Planning
	flags  *pflag.FlagSet
}

func (f *planFlags) register(flags *pflag.FlagSet) {
	usual := managers.DefaultPlanning()
	f.flags = flags
	flags.StringVar(&f.values.Solver, "solver", usual.Solver, "choose nodes with `SOLVER`: auto, exact, bat, round-robin or greedy")
	flags.Int64Var(&f.values.Seed, "seed", usual.Seed, "seed the solver with `N`")
	flags.Float64Var(&f.values.TrafficWeight, "traffic-weight", usual.TrafficWeight, "weigh traffic between nodes by `W`, against uneven load")
}

// given returns no options unless the user gave one of the flags.
func (f *planFlags) given() (node.PlanOptions, error) {
	if !f.flags.Changed("solver") && !f.flags.Changed("seed") && !f.flags.Changed("traffic-weight") {
		return node.PlanOptions{}, nil
	}
	return node.PlanOptions{Solver: f.values.Solver, Seed: &f.values.Seed, TrafficWeight: &f.values.TrafficWeight}, f.values.Check()
}
