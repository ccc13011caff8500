package connector

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
)

const (
	// plainLimit is the bytes of a backlog that stay in memory as they are. Further blocks are compressed,
	// and go to the outbox if there is one.
	plainLimit = 1 << 20
	// residentLimit bounds the blocks that checkpoints hold themselves.
	residentLimit = 16 << 20
	// spillSize is the backlog from which it goes to the outbox, and not into every checkpoint.
	// Once it is there, further blocks follow from nextSpillSize on.
	spillSize, nextSpillSize = 32 << 10, 2 << 10
	// entryOverhead is at least what an outbox adds to the size of an entry.
	entryOverhead = 128
)

// A backlog is the packets of a queue, each in the safest place that has room for it: the outbox, the
// agent's checkpoints, or the spool. A keyed agent fills its checkpoints first. Beside an outbox, the spool only
// holds what the disk has yet to take. The backlog passes from an agent to its successor.
type backlog struct {
	fifo
	ticket ticket
	// newest is the position of the latest packet that was added.
	newest  int64
	refused []refusal

	config Config
	// box is nil until it is needed. An entry is the number of a block's packets as a varint, and the block.
	box      outbox.Box
	appended outbox.Place
}

// A savedQueue is a backlog in a saved state.
type savedQueue struct {
	Ticket   ticket
	Position int64
	Spans    []span
	Refused  []refusal
	// Inherited are those of the old shards, after their number has changed.
	Inherited []savedQueue
}

func (s *savedQueue) count() (n int) {
	for _, span := range s.Spans {
		n += span.Count
	}
	return n
}

// restoreBacklog counts as dropped the packets that are out of reach.
func restoreBacklog(config Config, saved *savedQueue) (*backlog, error) {
	b := &backlog{ticket: newTicket(), newest: saved.Position, refused: saved.Refused, config: config}
	from := outbox.Place{Term: outbox.Everything}
	for _, s := range saved.Spans {
		from = earlier(from, outbox.Place{Term: s.Term, Seq: s.First})
	}
	boxed := map[outbox.Place]block{}
	if from.Term != outbox.Everything && config.Keeper != nil {
		var err error
		if b.box, err = config.Keeper.Backlog(before(from)); err != nil {
			return nil, err
		}
		b.unbox = b.readBlock
		for e, ok := b.box.Next(); ok; e, ok = b.box.Next() {
			if count, n := binary.Uvarint(e.Data); n > 0 {
				boxed[e.Place] = block{count: int(count), place: e.Place, size: len(e.Data) + entryOverhead}
			}
		}
	}
	for _, s := range saved.Spans {
		if s.Data != nil {
			b.push(block{data: s.Data, count: s.Count})
		}
		for seq := s.First; s.Term != 0 && seq <= s.Last; seq++ {
			if found, ok := boxed[outbox.Place{Term: s.Term, Seq: seq}]; ok {
				b.push(found)
			}
		}
	}
	if missing := saved.count() - b.count; missing > 0 {
		config.Drop(missing)
		config.Log().Error("dropped the part of a backlog that was only in another process or on a lost node", "messages", missing)
	}
	return b, nil
}

// adopt gives the backlog to a successor, whose outbox may have been opened anew.
func (b *backlog) adopt(config Config) (err error) {
	b.config = config
	b.freeCopies()
	if b.box != nil && config.Keeper != nil {
		b.box, err = config.Keeper.Backlog(b.needless())
	}
	return err
}

// earlier returns the earlier of a place and another, unless that is none.
func earlier(p, other outbox.Place) outbox.Place {
	if other.Term != 0 && (other.Term < p.Term || other.Term == p.Term && other.Seq < p.Seq) {
		return other
	}
	return p
}

// before returns the cursor that covers all before a place.
func before(p outbox.Place) outbox.Cursor {
	return outbox.Cursor{Floor: p.Term, Places: []outbox.Place{{Term: p.Term, Seq: p.Seq - 1}}}
}

// needless covers the entries of the outbox before the first that the backlog still has.
func (b *backlog) needless() outbox.Cursor {
	first := outbox.Place{Term: b.box.Term(), Seq: 1}
	if b.appended.Term == first.Term {
		first.Seq += b.appended.Seq
	}
	for i := range b.blocks {
		first = earlier(first, b.blocks[i].place)
	}
	return before(first)
}

// makeRoom puts away a tail that is complete. An error says that there is no room for it.
func (b *backlog) makeRoom() error {
	if len(b.tail.data) < blockSize {
		return nil
	}
	next := block{data: b.tail.data, count: b.tail.count}
	if b.resident >= plainLimit || len(b.blocks) >= plainLimit/blockSize {
		next.data = deflate(next.data)
		if err := b.putAway(&next); err != nil {
			return err
		}
	}
	b.cut()
	b.push(next)
	b.shed()
	return nil
}

var (
	errCheckpointsFull = errors.New("the backlog has filled its room in the checkpoints")
	errOutboxFull      = fmt.Errorf("the backlog has filled the %d MiB of its outbox", outbox.BacklogLimit>>20)
)

func (b *backlog) putAway(next *block) (err error) {
	fits := b.resident < residentLimit
	switch {
	case b.config.Durable && !b.prefersOutbox() && fits:
		return nil
	case b.stored >= outbox.BacklogLimit: // the spool must hold nothing that could not follow the agent
		return errOutboxFull
	case b.spill(next):
		return nil
	case b.config.Durable && b.config.Virtual: // the run can wait, and a crash must lose nothing
		return errCheckpointsFull
	}
	if next.extent, err = b.spool.write(next.data); err == nil {
		next.data, next.size = nil, len(next.data)
	} else if fits {
		return nil
	}
	return err
}

func (b *backlog) prefersOutbox() bool { return b.config.Keeper != nil && !b.config.Keyed }

// spill adds a block to the outbox, and reports whether that had room.
func (b *backlog) spill(next *block) bool {
	if b.box == nil && b.config.Keeper != nil {
		b.box, _ = b.config.Keeper.Backlog(outbox.Cursor{Floor: outbox.Everything}) // the other places remain
	}
	if b.box == nil || b.box.Full() {
		return false
	}
	header := binary.AppendUvarint(nil, uint64(next.count))
	entry := slices.Concat(header, deflate(next.data))
	b.appended = outbox.Place{Term: b.box.Term(), Seq: b.box.Append(entry)}
	next.data, next.place, next.size = entry[len(header):], b.appended, len(entry)+entryOverhead
	return true
}

// spillAll moves what it can from memory to the outbox, if that is worth it.
func (b *backlog) spillAll() {
	if !b.prefersOutbox() {
		return
	}
	size := len(b.tail.data)
	spilling := slices.ContainsFunc(b.blocks, func(next block) bool { return next.place.Term != 0 })
	if !spilling && b.resident+size < spillSize {
		return
	}
	if size >= nextSpillSize && b.resident < plainLimit {
		b.push(b.cut())
	}
	for i := 0; i < len(b.blocks) && b.resident > 0; i++ {
		if moved := b.blocks[i]; moved.resident() > 0 && b.spill(&moved) {
			b.replace(i, moved)
		}
	}
}

// unspool moves blocks from the spool to the outbox while that has room, as it does again after a burst or a slow disk.
func (b *backlog) unspool() {
	for i := 0; i < len(b.blocks) && b.spool.size > 0 && b.box != nil && !b.box.Full(); i++ {
		next := &b.blocks[i]
		if next.extent.segment == nil {
			continue
		}
		data, err := next.extent.read()
		if moved := (block{data: data, count: next.count}); err == nil && b.spill(&moved) {
			b.replace(i, moved)
		}
	}
}

// recall moves blocks from the spool to memory while checkpoints have room for them, so that a last state has
// those too that the disk has yet to take.
func (b *backlog) recall() {
	for i := 0; i < len(b.blocks) && b.spool.size > 0 && b.resident < residentLimit; i++ {
		if next := &b.blocks[i]; next.extent.segment != nil {
			if data, err := next.extent.read(); err == nil {
				b.replace(i, block{data: data, count: next.count})
			}
		}
	}
}

// shed frees the memory of the blocks that can be read back from the outbox.
func (b *backlog) shed() {
	for i := range b.blocks {
		if next := &b.blocks[i]; next.data != nil && next.place.Term != 0 && b.committed(next.place) {
			next.data, b.unbox = nil, b.readBlock
		}
	}
}

func (b *backlog) readBlock(p outbox.Place) ([]byte, error) {
	entry, err := b.box.Read(p)
	_, n := binary.Uvarint(entry)
	return entry[max(n, 0):], err
}

func (b *backlog) committed(p outbox.Place) bool {
	return p.Term != b.box.Term() || p.Seq <= b.box.Committed()
}
