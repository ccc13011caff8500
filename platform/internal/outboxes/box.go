package outboxes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes/journal"
)

const (
	// A sender's outbox is full at senderCapacity bytes, and a source's at sourceCapacity. The former
	// has a margin for entries that have been sent, but not yet released.
	senderCapacity = outbox.BacklogLimit + 64<<20
	sourceCapacity = 32 << 20
	// An outbox is full, too, while maxUncommitted bytes wait for the disk. Up to maxCached bytes stay in memory
	// beyond that, for the agent to read. In memory, each entry counts for overhead more than its data.
	maxUncommitted = 8 << 20
	maxCached      = 256 << 10
	overhead       = 96
)

// An Owner is the agent that opens an outbox.
type Owner struct {
	// Epoch is the agent's, and Prior that of its predecessor. Both are zero on a single machine.
	Epoch, Prior uint64
	// Source says that it follows the outbox, as an [outbox.Intake].
	Source bool
	// Now reads the run's clock.
	Now func() int64
	// Crowded asks for an early checkpoint, and must not block.
	Crowded func()
	// Confirmed returns the latest time at which the agent is known to have had no successor. It is nil on a single machine.
	Confirmed func() time.Time
}

// A Box implements [outbox.Intake] for the node that runs the agent.
type Box struct {
	Owner
	key      Key
	store    *Store
	term     *journal.Term
	capacity int

	// changed has the feeder told, by a goroutine that it may hold up. room tells the patrol of a commit.
	changed, room wakeup.Signal
	stop          context.CancelFunc
	running       sync.WaitGroup
	pending       atomic.Int64

	mu sync.Mutex
	// route lists the earlier terms that are read before this one, each with its last entry.
	route []outbox.Place
	// tail holds the latest entries of this term, including all that are not committed.
	tail             []journal.Entry
	tailSize, unsafe int
	// reader is the agent's, and copier says what the peer has been sent.
	reader, copier      reader
	appended, committed uint64
	// latest is the time of the latest entry.
	latest int64
	window window
	// size is that of the entries in the journal.
	size int
	// from is the cursor that it was opened with, and have covers that and all earlier terms' entries that are taken in.
	from, have, saved outbox.Cursor
	// settled is like released, but gets a source's latest entries one checkpoint later.
	released, settled outbox.Cursor
	diskErr, copyErr  error
	// holder is the peer that has the copy, and copied says that it has been brought up to date.
	holder string
	copied bool
	feeder outbox.Feeder
	closed bool
	intake
	fence fence
}

func sizeOf(e *journal.Entry) int { return len(e.Data) + overhead }

// Open makes this node the owner of an outbox. The caller must close it.
func (s *Store) Open(k Key, from outbox.Cursor, owner Owner) (*Box, error) {
	b := &Box{Owner: owner, key: k, store: s, capacity: senderCapacity, changed: wakeup.New(), room: wakeup.New(), from: from.Clone()}
	b.term = &journal.Term{Outbox: k.name(), Epoch: owner.Epoch}
	b.window.size = usualWindow
	b.pending.Store(math.MaxInt64)
	if b.Source {
		b.capacity = sourceCapacity
	}
	var ctx context.Context
	ctx, b.stop = context.WithCancel(context.Background())
	if err := b.inherit(ctx); err != nil {
		b.stop()
		return nil, fmt.Errorf("read the outbox: %w", err)
	}
	b.Rewind(from)
	s.committer.add(b)
	b.running.Go(func() { b.keepTelling(ctx) })
	b.running.Go(func() { b.patrol(ctx) })
	return b, nil
}

// Rewind makes Next begin again, with the entries beyond a cursor.
func (b *Box) Rewind(from outbox.Cursor) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reader, b.saved = reader{passed: from.Clone(), lost: b.reader.lost}, outbox.Cursor{}
}

// Term implements [outbox.Box].
func (b *Box) Term() uint64 { return b.term.Number }

// Append implements [outbox.Box].
func (b *Box) Append(data []byte) uint64 { return b.Receive(data, 0, false) }

// push adds an entry to the term, and gives it its number and a source's time.
func (b *Box) push(e journal.Entry) {
	first, hurry := b.appended == b.committed, b.unsafe < groupSize && b.unsafe+sizeOf(&e) >= groupSize
	b.appended++
	e.Seq = b.appended
	b.latest = max(b.Now(), b.latest+1)
	if b.feeder != nil && b.window.fills(b.appended-b.committed, b.latest) {
		hurry = true
	}
	if b.Source {
		e.Time = b.latest
		if first {
			b.pending.Store(e.Time)
		}
	}
	b.remember(&e)
	b.tail, b.tailSize, b.unsafe = append(b.tail, e), b.tailSize+sizeOf(&e), b.unsafe+sizeOf(&e)
	if first || hurry {
		b.store.committer.enlist(b, hurry)
	}
}

// after returns the tail beyond a number.
func (b *Box) after(seq uint64) []journal.Entry {
	return b.tail[len(b.tail)-int(min(b.appended-min(seq, b.appended), uint64(len(b.tail)))):]
}

// trim shortens the tail by what is released, and by what is committed and need not be at hand.
func (b *Box) trim() {
	read, released, n := b.reader.passed.Seq(b.Term()), b.released.Seq(b.Term()), 0
	for ; n < len(b.tail); n++ {
		e := &b.tail[n]
		if e.Seq > released && (e.Seq > b.committed || e.Seq > read && b.tailSize-b.unsafe <= maxCached) {
			break
		}
		b.tailSize -= sizeOf(e)
		if e.Seq > b.committed {
			b.unsafe -= sizeOf(e)
		}
	}
	clear(b.tail[:n])
	b.tail = b.tail[n:]
}

// Full implements [outbox.Box].
func (b *Box) Full() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.size+b.unsafe >= b.capacity || b.unsafe >= maxUncommitted || b.adopting
}

// Committed implements [outbox.Box].
func (b *Box) Committed() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.committed
}

// Trouble implements [outbox.Box].
func (b *Box) Trouble() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.diskErr == nil && b.size+b.unsafe >= b.capacity {
		return fmt.Errorf("the outbox is full (%d MiB), and takes more once the agent has stepped and a checkpoint is secured", b.capacity>>20)
	}
	return cmp.Or(b.diskErr, b.reader.err, b.fence.trouble, b.copyErr)
}

// peek returns what Next would. A source gets only what is committed, since any other message may
// come again from its sender, at another time.
func (b *Box) peek() (*journal.Term, []journal.Entry) {
	if b.Source {
		return b.reader.peek(b, b.committed)
	}
	return b.reader.peek(b, b.appended)
}

// Next implements [outbox.Box].
func (b *Box) Next() (outbox.Entry, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.size >= b.capacity/2 {
		b.Crowded()
	}
	term, entries := b.peek()
	if len(entries) == 0 {
		return outbox.Entry{}, false
	}
	e := outbox.Entry{Place: outbox.Place{Term: term.Number, Seq: entries[0].Seq}, Data: entries[0].Data, Origin: entries[0].Origin}
	b.reader.pass(term, entries[:1])
	e.Lost, b.reader.lost = b.reader.lost, 0
	return e, true
}

// Read implements [outbox.Box].
func (b *Box) Read(p outbox.Place) ([]byte, error) {
	page, err := b.store.journal.Read(b.term.Outbox, outbox.Place{Term: p.Term, Seq: p.Seq - 1})
	if err != nil {
		return nil, err
	} else if len(page.Entries) == 0 || page.Entries[0].Seq != p.Seq {
		return nil, errors.New("the outbox's file is damaged")
	}
	return page.Entries[0].Data, nil
}

// Unread implements [outbox.Box].
func (b *Box) Unread() bool {
	_, ok := b.Due()
	return ok
}

// Saved implements [outbox.Box].
func (b *Box) Saved(c outbox.Cursor) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.saved = c.Clone()
}

// Mark returns what was last given to Saved, for a later Release.
func (b *Box) Mark() outbox.Cursor {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.saved
}

// Release lets go of the entries that a secured checkpoint covers. During a backup it leaves that to a later call.
func (b *Box) Release(c outbox.Cursor) {
	if b.store.pins.Load() > 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.released, b.settled = c, union(b.withoutLatest(c), b.released.Places)
	b.trim()
	b.store.journal.Release(b.term.Outbox, b.needless())
	b.size = b.store.journal.Size(b.term.Outbox)
	if b.reader.err != nil && b.notify != nil {
		b.notify()
	}
	b.changed.Raise()
}

// needless covers what no node has to keep.
func (b *Box) needless() outbox.Cursor { return union(b.settled, b.adopted.Places) }

func union(c outbox.Cursor, places []outbox.Place) outbox.Cursor {
	c = c.Clone()
	for _, p := range places {
		c.Advance(p)
	}
	return c
}

// Feeder implements [outbox.Box].
func (b *Box) Feeder() outbox.Feeder {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.feeder
}

// SetFeeder implements [outbox.Box].
func (b *Box) SetFeeder(f outbox.Feeder) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.feeder = f
}

func (b *Box) keepTelling(ctx context.Context) {
	for {
		select {
		case <-b.changed:
		case <-ctx.Done():
			return
		}
		if f := b.Feeder(); f != nil {
			f.Changed()
		}
	}
}

// Close closes the feeder, and then stops committing. It may be called again.
func (b *Box) Close() {
	if f := b.Feeder(); f != nil {
		f.Close()
	}
	b.stop()
	b.running.Wait()
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	b.store.committer.remove(b)
}
