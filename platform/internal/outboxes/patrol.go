package outboxes

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes/journal"
)

// A node is surveyed after a pause that doubles from the first to the last of these, but stops at the second
// while the node holds entries.
const (
	firstSurvey  = 500 * time.Millisecond
	holderSurvey = 2 * time.Second
	lastSurvey   = 16 * time.Second
)

// patrol tells other nodes what is released, and takes in what they have come to hold.
func (b *Box) patrol(ctx context.Context) {
	type visit struct {
		at    time.Time
		pause time.Duration
	}
	visits := map[string]visit{}
	for {
		if b.takeIn(ctx) && b.store.network == nil {
			return
		}
		if !wakeup.Sleep(ctx, firstSurvey) {
			return
		}
		if b.store.network == nil {
			continue
		}
		alive := b.store.network.Peers().Alive
		maps.DeleteFunc(visits, func(node string, _ visit) bool { return !slices.Contains(alive, node) })
		for _, node := range alive {
			if v := visits[node]; time.Since(v.at) >= v.pause || time.Since(v.at) >= holderSurvey && b.copiesTo(node) {
				limit := lastSurvey
				if holds, err := b.store.survey(ctx, node, hello{Key: b.key, Survey: new(b.survey())}); holds || err != nil {
					limit = holderSurvey
				}
				visits[node] = visit{time.Now(), min(max(2*v.pause, firstSurvey), limit)}
			}
		}
	}
}

// copiesTo reports whether a node is the peer.
func (b *Box) copiesTo(node string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.holder == node
}

func (b *Box) survey() survey {
	b.mu.Lock()
	defer b.mu.Unlock()
	q := survey{Have: b.atHand(b.have), Released: b.needless()}
	q.Have.Advance(outbox.Place{Term: b.Term(), Seq: outbox.Everything})
	if b.size >= b.capacity {
		q.Have = outbox.Cursor{Floor: outbox.Everything}
	}
	return q
}

// takeIn deals with the entries of earlier terms that have reached the journal, and reports whether none is left.
func (b *Box) takeIn(ctx context.Context) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.Source {
		if b.extendRoute() {
			b.store.committer.enlist(b, false)
			b.changed.Raise()
		}
		return true
	}
	for _, h := range b.beyondHave() {
		for after := (outbox.Place{Term: h.Number, Seq: b.have.Seq(h.Number)}); after.Seq < h.Last; {
			page, err := b.store.journal.Read(b.term.Outbox, after)
			if err != nil || b.unsafe >= groupSize && !b.awaitCommit(ctx) {
				return false
			}
			last := h.Last
			if len(page.Entries) > 0 {
				last = page.Entries[len(page.Entries)-1].Seq
			}
			b.adopt(page)
			b.reader.lost += last - after.Seq - uint64(len(page.Entries))
			after.Seq = last
			b.have.Advance(after)
		}
		b.adoptions.Advance(outbox.Place{Term: h.Number, Seq: h.Last})
	}
	if b.adopting {
		b.adopting = false
		b.changed.Raise()
	}
	if len(b.adoptions.Places) > 0 && b.awaitCommit(ctx) {
		b.adopted, b.adoptions = union(b.adopted, b.adoptions.Places), outbox.Cursor{}
	}
	return true
}

// adopt appends strays, but for those that the box has already, from another term or from their sender.
func (b *Box) adopt(strays journal.Batch) {
	for _, e := range strays.Entries {
		if e.Origin != (outbox.Place{}) && b.have.Covers(e.Origin) || b.hasTwin(&e) {
			continue
		}
		b.push(journal.Entry{Origin: outbox.Place{Term: strays.Term.Number, Seq: e.Seq}, Data: e.Data})
		if b.adopting { // the sender has yet to say what it sends again
			b.remember(&e)
		}
	}
}

// awaitCommit lets go of the lock until all that has been appended so far is committed.
func (b *Box) awaitCommit(ctx context.Context) bool {
	b.store.committer.enlist(b, true)
	for goal := b.appended; b.committed < goal && ctx.Err() == nil; b.mu.Lock() {
		b.mu.Unlock()
		select {
		case <-b.room:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
