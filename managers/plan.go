package managers

import "github.com/tsdlplatform/tsdl-platform/managers/internal/contract"

// Planning says how the nodes of a model's agents are chosen.
type Planning = contract.Planning

// DefaultPlanning returns what holds for a model that was never given another.
func DefaultPlanning() Planning { return contract.DefaultPlanning }
