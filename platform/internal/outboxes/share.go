package outboxes

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes/journal"
)

// A share is what one box has in a group.
type share struct {
	box *Box
	// own goes to this node's disk, and copies to the peer. Then the box's entries are safe up to upTo.
	own    journal.Batch
	copies []journal.Batch
	upTo   uint64
	size   int
	// more says that some did not fit, and unreadable why the peer cannot be sent the older ones.
	more       bool
	unreadable error
	// withheld says that the box is in doubt, and has given nothing.
	withheld bool
}

// collect returns the box's share of a group, of about a size. A peer that is behind gets older entries first,
// and the disk none that the peer is not sent too. DoubtUntil is as for [Box.inDoubt].
func (b *Box) collect(size int, peer bool, doubtUntil time.Time) share {
	confirmed := b.confirmed()
	b.mu.Lock()
	defer b.mu.Unlock()
	s := share{box: b, upTo: b.appended}
	if b.closed {
		return s
	}
	if b.inDoubt(confirmed, doubtUntil) {
		return share{box: b, withheld: true}
	}
	for peer {
		term, entries := b.copier.peek(b, b.appended)
		if len(entries) == 0 && b.copier.err == nil {
			break
		} else if len(entries) == 0 || s.size >= size {
			s.upTo, s.more = max(b.committed, min(b.copier.passed.Seq(b.Term()), b.appended)), len(entries) > 0
			s.unreadable = b.copier.err
			break
		}
		entries, taken := upToSize(entries, size-s.size)
		b.copier.pass(term, entries)
		s.copies, s.size = append(s.copies, journal.Batch{Term: term, Entries: slices.Clone(entries)}), s.size+taken
	}
	own := b.after(b.committed)
	own = own[:max(len(own)-int(b.appended-s.upTo), 0)]
	if fitting, taken := upToSize(own, size); len(fitting) < len(own) {
		own, s.upTo, s.more, s.size = fitting, fitting[len(fitting)-1].Seq, true, max(s.size, taken)
	} else {
		s.size = max(s.size, taken)
	}
	s.own = journal.Batch{Term: b.term, Entries: slices.Clone(own)}
	return s
}

// upToSize returns the first entries, up to the one that reaches a size, and their size.
func upToSize(entries []journal.Entry, limit int) (_ []journal.Entry, size int) {
	n := 0
	for ; n < len(entries) && size < limit; n++ {
		size += sizeOf(&entries[n])
	}
	return entries[:n], size
}

// settle takes note of what has become of a share, and reports whether the box has more to commit.
func (b *Box) settle(s share, holder string, diskErr, copyErr error) (more, hurry bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.holder, b.copyErr, b.diskErr = holder, copyErr, nil
	if err := cmp.Or(diskErr, s.unreadable); err != nil {
		b.diskErr = fmt.Errorf("the outbox cannot be written, so no message is acknowledged: %w", err)
	} else if s.upTo > b.committed && !b.closed {
		b.commit(s.upTo)
	}
	b.changed.Raise()
	if s.withheld {
		return false, false
	}
	b.copied = b.copied || holder != "" && !s.more && s.unreadable == nil
	waiting := b.appended - b.committed
	return s.more || waiting > 0 || b.diskErr != nil, s.more || b.unsafe >= groupSize || b.feeder != nil && waiting >= b.window.size
}

func (b *Box) commit(upTo uint64) {
	newly, rest := b.after(b.committed), b.after(upTo)
	for i := range len(newly) - len(rest) {
		b.unsafe -= sizeOf(&newly[i])
	}
	b.window.empties(b.appended-b.committed, len(rest) == 0, b.latest, b.Now())
	if b.Source {
		pending := int64(math.MaxInt64)
		if len(rest) > 0 {
			pending = rest[0].Time
		}
		b.pending.Store(pending)
	}
	b.committed, b.size = upTo, b.store.journal.Size(b.term.Outbox)
	b.trim()
	b.room.Raise()
	if b.notify != nil {
		b.notify()
	}
}

// forgetPeer prepares for a peer that has nothing.
func (b *Box) forgetPeer() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.copier, b.copied = reader{passed: b.from.Clone()}, false
}

func (b *Box) isCopied() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.copied || b.closed
}
