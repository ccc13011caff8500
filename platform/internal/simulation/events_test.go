package simulation

import (
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/events"
)

// checkEvents wants every node to have its own copy of each committed event, each node's other events to have a
// copy on another, and no setting to be there twice.
func (c *cluster) checkEvents() {
	all := c.first().Events().List(c.first().ctx, events.Query{OnlyCommitted: true}).Events
	set := map[string]bool{}
	for _, e := range all {
		if e.Kind != "set" || e.Model != "sums" || e.Agent != "third" || len(e.Changes) == 0 {
			continue
		}
		if set[e.Changes[0].New] {
			c.failf("events", "a command has a second event: %+v", e)
		}
		set[e.Changes[0].New] = true
	}
	c.await("events", func() error {
		for _, h := range c.hosts {
			own := h.process.Load().Events().Own.Read(events.Query{OnlyCommitted: true})
			if uint64(len(own.Events)) != own.Position.Seq {
				return fmt.Errorf("node %s has %d of the first %d events", h.name, len(own.Events), own.Position.Seq)
			}
			for _, e := range all {
				if !slices.ContainsFunc(own.Events, func(other managers.Event) bool { return other.Seq == e.Seq && other.ID == e.ID }) {
					return fmt.Errorf("node %s lacks the event %+v", h.name, e)
				}
			}
		}
		return nil
	})
	shared := c.first().Events().List(c.first().ctx, events.Query{}).Events
	c.await("copies of events", func() error {
		holders := map[string]int{}
		for _, h := range c.hosts {
			for _, e := range h.process.Load().Events().Own.Read(events.Query{}).Events {
				holders[e.ID]++
			}
		}
		if i := slices.IndexFunc(shared, func(e managers.Event) bool { return holders[e.ID] < 2 }); i >= 0 {
			return fmt.Errorf("only one node has the event %+v", shared[i])
		}
		return nil
	})
}
