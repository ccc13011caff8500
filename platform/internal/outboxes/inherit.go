package outboxes

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes/journal"
)

// A sender reads whatever is found of earlier terms. A source's readers, however, drop what is not later than the last
// that they saw. So a source inherits only the entries that its predecessor had on its route or appended, which
// keep their times. Any others are strays, which no reader has seen in their turn. It appends those again.

// inherit fetches what the live nodes hold, lays out the route, and begins the term.
func (b *Box) inherit(ctx context.Context) error {
	j, name := b.store.journal, b.term.Outbox
	if err := j.Load(); err != nil {
		return err
	}
	silent := 0
	if b.store.network != nil && b.from.Floor != outbox.Everything {
		silent = b.gather(ctx)
	}
	holdings := b.holdings(b.from)
	b.term.Number = uint64(max(b.Now(), 1))
	for _, p := range b.from.Places {
		b.term.Number = max(b.term.Number, p.Term+1)
	}
	for _, h := range j.Beyond(name, b.from) {
		b.term.Number = max(b.term.Number, h.Number+1)
	}
	if b.from.Floor == outbox.Everything {
		b.from = outbox.Cursor{Floor: b.term.Number}
	}
	b.have, b.size = b.from.Clone(), j.Size(name)
	if !b.Source {
		b.extendRoute()
		return nil
	}
	b.rememberLatest(b.from)
	// With two nodes silent, a later term could be missing altogether, unless this is the predecessor's.
	if n := len(holdings); n > 0 && (silent < 2 || holdings[n-1].Epoch >= b.Prior) {
		if err := b.inheritRoute(holdings); err != nil {
			return err
		}
	}
	// The latest places of the cursor are for a successor that resumes from an earlier checkpoint.
	b.term.Base = slices.Concat(b.from.Places[max(len(b.from.Places)-3, 0):], b.route)
	b.adopting = len(b.beyondHave()) > 0
	return nil
}

// gatherTime bounds the wait for nodes that the cluster holds to be alive, though this one has not heard from them.
const gatherTime = 5 * time.Second

// gather surveys the live nodes, and returns how many of the cluster's others have not answered. What those
// hold comes with a later patrol. If both copies could be on them, it first waits for any that are coming back.
func (b *Box) gather(ctx context.Context) (silent int) {
	for began := time.Now(); ; time.Sleep(doubtPoll) {
		peers := b.store.network.Peers()
		if silent = b.surveyAll(ctx, peers); silent < 2 || len(peers.Missed) == 0 || time.Since(began) >= gatherTime {
			return silent
		}
	}
}

func (b *Box) surveyAll(ctx context.Context, peers managers.Peers) (silent int) {
	h := hello{Key: b.key, Survey: &survey{Have: b.atHand(b.withoutLatest(b.from))}}
	if b.Source {
		h.Epoch = b.Epoch
		b.store.successions.note(b.term.Outbox, b.Epoch)
	}
	var answered atomic.Int64
	var asking sync.WaitGroup
	for _, node := range peers.Alive {
		asking.Go(func() {
			if _, err := b.store.survey(ctx, node, h); err == nil {
				answered.Add(1)
			}
		})
	}
	asking.Wait()
	return peers.All - int(answered.Load())
}

// atHand extends a cursor by what this node has. It stops at a gap, which another node may fill.
func (b *Box) atHand(c outbox.Cursor) outbox.Cursor { return b.store.atHand(b.term.Outbox, c) }

func (s *Store) atHand(name string, c outbox.Cursor) outbox.Cursor {
	c = c.Clone()
	for _, h := range s.journal.Beyond(name, c) {
		c.Advance(outbox.Place{Term: h.Number, Seq: h.Unbroken})
	}
	return c
}

// holdings returns the terms of the agent's predecessors, oldest first.
func (b *Box) holdings(beyond outbox.Cursor) []journal.Holding {
	holdings := slices.DeleteFunc(b.store.journal.Beyond(b.term.Outbox, beyond), func(h journal.Holding) bool {
		return h.Number == b.term.Number || h.Epoch > b.Epoch && b.Epoch != 0
	})
	slices.SortFunc(holdings, func(x, y journal.Holding) int {
		return cmp.Or(cmp.Compare(x.Epoch, y.Epoch), cmp.Compare(x.Number, y.Number))
	})
	return holdings
}

// beyondHave returns the terms of which the journal has entries that have not been taken in.
func (b *Box) beyondHave() []journal.Holding {
	return slices.DeleteFunc(b.holdings(b.have), func(h journal.Holding) bool {
		return b.have.Covers(outbox.Place{Term: h.Number, Seq: h.Last})
	})
}

// extendRoute has a sender read what is new of earlier terms, and reports whether there is any.
func (b *Box) extendRoute() bool {
	found := b.beyondHave()
	for _, h := range found {
		b.route = append(b.route, outbox.Place{Term: h.Number, Seq: h.Last})
		b.have.Advance(b.route[len(b.route)-1])
	}
	return len(found) > 0
}

// inheritRoute has a source read what the latest of some terms would have.
func (b *Box) inheritRoute(holdings []journal.Holding) error {
	latest := holdings[len(holdings)-1]
	turn := union(outbox.Cursor{}, append(slices.Clone(latest.Base), outbox.Place{Term: latest.Number, Seq: latest.Known}))
	for _, h := range holdings {
		if end := (outbox.Place{Term: h.Number, Seq: min(h.Known, turn.Seq(h.Number))}); !b.have.Covers(end) {
			b.route = append(b.route, end)
		}
	}
	r := reader{passed: b.from.Clone()}
	for {
		term, entries := r.peek(b, 0)
		if len(entries) == 0 {
			return r.err
		}
		for i := range entries {
			e := &entries[i]
			if e.Time == 0 { // as in all entries of the first format
				b.route = nil
				return nil
			}
			b.have.Advance(e.Origin)
			b.have.Advance(outbox.Place{Term: term.Number, Seq: e.Seq})
			b.latest = max(b.latest, e.Time)
			b.remember(e)
		}
		r.pass(term, entries)
	}
}
