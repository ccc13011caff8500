package events

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

const (
	// keepers is how many other nodes have copies of a node's own events, which is as many as a cluster can lose.
	keepers = 2
	// shareBatch bounds the events in one call.
	shareBatch = 1000
)

// Copies are some of a node's own events, for another node to keep.
type Copies struct {
	From   string
	Events []managers.Event
}

// Share sends the node's own events to the peers that follow it by name, until ctx ends. Peers lists the live ones,
// sorted. One that is new, or has been away, gets them all.
func (j *Journal) Share(ctx context.Context, peers func() []string, send func(ctx context.Context, node string, c Copies) error) {
	// sent holds the number of the latest entry that each keeper has.
	for sent := map[string]uint64{}; ctx.Err() == nil; {
		alive := peers()
		next, _ := slices.BinarySearch(alive, j.node)
		chosen := slices.Concat(alive[next:], alive[:next])[:min(keepers, len(alive))]
		maps.DeleteFunc(sent, func(node string, _ uint64) bool { return !slices.Contains(chosen, node) })
		maps.Copy(sent, mesh.Gather(slices.Values(chosen), func(node string) (uint64, error) {
			events, last := j.ownAfter(sent[node])
			if len(events) == 0 {
				return last, nil
			}
			ctx, cancel := context.WithTimeout(ctx, askTime)
			defer cancel()
			err := send(ctx, node, Copies{From: j.node, Events: events})
			if err == nil && len(events) == shareBatch {
				j.unshared.Raise()
			}
			return last, err
		}))
		wakeup.Sleep(ctx, saveInterval)
		select {
		case <-j.unshared:
		case <-time.After(retryInterval):
		case <-ctx.Done():
		}
	}
}

// ownAfter returns a batch of the node's own events that follow an entry's number, and the number that it reaches.
func (j *Journal) ownAfter(number uint64) (events []managers.Event, last uint64) {
	var own []entry
	j.mu.Lock()
	for l, s := range j.shelves {
		for i := len(s.entries) - 1; !l.copies && i >= 0 && s.entries[i].number > number; i-- {
			if s.entries[i].seq == 0 {
				own = append(own, s.entries[i])
			}
		}
	}
	last = j.number
	j.mu.Unlock()
	slices.SortFunc(own, func(a, b entry) int { return cmp.Compare(a.number, b.number) })
	if len(own) > shareBatch {
		own, last = own[:shareBatch], own[shareBatch-1].number
	}
	for i := range own {
		if r, _, err := readFrame(own[i].frame); err == nil {
			events = append(events, *r.Event)
		}
	}
	return events, last
}

// KeepCopies adds the events that another node shares, but for those that it has, or has had and dropped.
func (j *Journal) KeepCopies(c Copies) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range c.Events {
		if e.Time.After(j.dropped[tally{kind: e.Kind, model: e.Model, from: c.From}].Until) {
			j.add(e, c.From)
		}
	}
}
