package global

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers/feature"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// raiseLevel adds to a command the highest level that all nodes have, the dead too. A member may have gone back to an
// older build, and have yet to register it.
func raiseLevel(s *State, c *Command, members []Member) {
	nodes, common := s.nodesAfter(c), feature.Level(math.MaxUint64)
	for _, n := range nodes {
		common = min(common, n.Build.Newest)
	}
	for _, m := range members {
		if m.Alive {
			common = min(common, m.Build.Newest)
		}
	}
	if len(nodes) > 0 && common > s.Level {
		c.Level = common
	}
}

// upgradeEvents tells of the nodes that come back with another build, and of a new level.
func upgradeEvents(s *State, c *Command) (events []contract.Event) {
	for _, name := range slices.Sorted(maps.Keys(c.Nodes)) {
		if was, n := s.Nodes[name], c.Nodes[name]; was != nil && was.Build != n.Build {
			change := contract.ValueChange{Name: "build", Old: was.Build.String(), New: n.Build.String()}
			events = append(events, contract.Event{Kind: contract.EventUpgrade, Node: name, Changes: []contract.ValueChange{change}})
		}
	}
	if c.Level != 0 && s.Level != 0 {
		change := contract.ValueChange{Name: "feature level", Old: fmt.Sprint(s.Level), New: fmt.Sprint(c.Level)}
		events = append(events, contract.Event{Kind: contract.EventUpgrade, Text: "all nodes have been upgraded", Changes: []contract.ValueChange{change}})
	}
	return events
}
