package link

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
)

// Editions are the sets of attributes by which a node knows an agent: the present one, and then those that updates
// have replaced. Nodes take an update at different times, and one that is behind may pass over a version.
type Editions [][]agents.Attribute

func (e Editions) layouts() (layouts []uint64) {
	for _, attributes := range e {
		layouts = append(layouts, uint64(lane.Layout(attributes)))
	}
	return layouts
}

// agree reports whether the present attributes are the same in both.
func (e Editions) agree(other Editions) bool {
	return slices.Equal(e[:min(len(e), 1)].layouts(), other[:min(len(other), 1)].layouts())
}

// Transcode gives a chunk of any edition other attributes. It leaves one that it cannot read, which readers count as dropped.
func (e Editions) Transcode(chunk *lane.Chunk, to []agents.Attribute) {
	for _, from := range e {
		if lane.Layout(from) != chunk.Layout {
			continue
		}
		if transcoded, err := lane.Transcode(*chunk, from, to); err == nil {
			*chunk = transcoded
		}
		return
	}
}

// suits reports whether a receiver is ready for the offer's samples. One that has yet to take the update which changed
// their attributes must wait, and so must one that is ahead and never knew them.
func (o *Offer) suits(want *Want, version uint64) bool {
	if len(want.Layouts) == 0 || len(o.Editions) == 0 {
		return true
	}
	i := slices.Index(want.Layouts, uint64(lane.Layout(o.Editions[0])))
	return i == 0 || i > 0 && version >= o.Version
}

// adapt gives a chunk attributes that the receiver knows.
func (s *session) adapt(chunk *lane.Chunk, offer *Offer, want *Want) {
	switch {
	case s.guest:
		offer.Editions.Transcode(chunk, s.hello.Attributes)
	case len(offer.Editions) > 1 && !slices.Contains(want.Layouts, uint64(chunk.Layout)):
		offer.Editions.Transcode(chunk, offer.Editions[0])
	}
}
