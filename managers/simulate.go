package managers

import (
	"context"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiate"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/simulate"
)

type (
	// An Offload is a simulated hour in which uneven nodes pass tasks to each other.
	Offload = simulate.Offload
	// An OffloadResult holds the figures of an Offload.
	OffloadResult = simulate.Result
	// A Routing is a simulated routing tree, and one query over it.
	Routing = simulate.Routing
	// A RoutingResult holds the figures of a Routing.
	RoutingResult = simulate.RoutingResult
)

// Offloads returns the run once for each of the named strategies, or for all if none is named. It
// then leaves out gossip if there are too many nodes to flood.
func Offloads(run Offload, strategies ...string) ([]Offload, error) {
	if len(strategies) == 0 {
		for _, strategy := range negotiate.Strategies() {
			if strategy != negotiate.Gossip || run.Nodes <= simulate.MaxGossipNodes {
				strategies = append(strategies, string(strategy))
			}
		}
	}
	runs := make([]Offload, len(strategies))
	for i, name := range strategies {
		run.Strategy = negotiate.Strategy(name)
		if err := run.Check(); err != nil {
			return nil, err
		}
		runs[i] = run
	}
	return runs, nil
}

// SimulateRouting runs the scenario. The error for a wrong condition points at the place.
func SimulateRouting(ctx context.Context, run Routing) (RoutingResult, error) {
	if err := CheckQuery(run.Where); err != nil {
		return RoutingResult{}, err
	}
	return run.Run(ctx)
}
