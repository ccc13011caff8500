package container

import (
	"maps"
	"slices"
)

// A Tally sums up a container's links and checkpoints.
type Tally struct {
	// Of the Links, LostLinks cannot reach their producer.
	Links, LostLinks       int
	KeptSamples, KeptBytes int64
	// Secured and Unsecured count the checkpoints since the node started.
	Secured, Unsecured uint64
}

// Tally returns the container's present figures.
func (c *Container) Tally() Tally {
	t := Tally{Secured: c.secured.Load(), Unsecured: c.unsecured.Load()}
	c.mu.Lock()
	runs := slices.Collect(maps.Values(c.runs))
	c.mu.Unlock()
	for _, r := range runs {
		r.mu.Lock()
		for _, a := range r.order {
			if a.stream == nil {
				continue
			}
			samples, bytes, lost := a.stream.Kept()
			if t.Links, t.KeptSamples, t.KeptBytes = t.Links+1, t.KeptSamples+samples, t.KeptBytes+bytes; lost {
				t.LostLinks++
			}
		}
		r.mu.Unlock()
	}
	return t
}
