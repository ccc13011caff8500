package connector

import (
	"cmp"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
)

const (
	// blockSize is the size in bytes at which a block is complete.
	blockSize = 256 << 10
	// fewPackets is the number below which a batch is filled up from the next block.
	fewPackets = 64
)

// A fifo holds packets in order. The oldest are decoded in front, from head on. Then come complete
// blocks, and the newest are in tail. Its user bounds it.
type fifo struct {
	front  []agents.Packet
	head   int
	blocks []block
	tail   builder
	spool  spool
	// unbox reads a block that is only in the outbox.
	unbox func(outbox.Place) ([]byte, error)
	count int
	// resident is the bytes of the blocks that are nowhere but in memory.
	resident int
	// stored is the sum of the blocks' sizes.
	stored int
	// lost counts the packets that could not be read back, and damage says why.
	lost   int
	damage error
}

// A block has either data or an extent. One with a place is in the outbox, and needs no data once that has committed it.
type block struct {
	data   []byte
	count  int
	place  outbox.Place
	extent extent
	// size is its bytes in the outbox or the spool.
	size int
}

func (b *block) resident() int {
	if b.place.Term != 0 {
		return 0
	}
	return len(b.data)
}

func (f *fifo) add(p agents.Packet) {
	f.tail.add(p)
	f.count++
}

// cut takes the tail out of the fifo.
func (f *fifo) cut() block {
	b := block{data: f.tail.data, count: f.tail.count}
	f.tail, f.count = builder{}, f.count-b.count
	return b
}

// push adds a block behind the others, while the tail is empty.
func (f *fifo) push(b block) {
	f.blocks, f.count, f.resident = append(f.blocks, b), f.count+b.count, f.resident+b.resident()
	f.stored += b.size
}

// replace changes where a block is.
func (f *fifo) replace(i int, b block) {
	old := &f.blocks[i]
	if old.extent.segment != nil {
		f.spool.free(old.extent)
	}
	f.resident, f.stored = f.resident+b.resident()-old.resident(), f.stored+b.size-old.size
	*old = b
}

// keepFrontShort completes a first block early, so that the attempts during an outage decode little. Every
// checkpoint holds what is decoded.
func (f *fifo) keepFrontShort() {
	if f.tail.count == fewPackets && f.count < 2*fewPackets {
		f.push(f.cut())
	}
}

// take moves up to n of the oldest packets to batch. Their data stays valid.
func (f *fifo) take(batch []agents.Packet, n int) []agents.Packet {
	for few := min(n, fewPackets); len(f.front)-f.head < min(few, f.count) && sizeOf(f.front[f.head:]) < blockSize; {
		f.load()
	}
	n = min(n, len(f.front)-f.head)
	batch = append(batch, f.front[f.head:f.head+n]...)
	f.head, f.count = f.head+n, f.count-n
	return batch
}

// takeOne is like take, for one packet.
func (f *fifo) takeOne() (agents.Packet, bool) {
	var one [1]agents.Packet
	taken := f.take(one[:0], 1)
	return one[0], len(taken) > 0
}

func sizeOf(packets []agents.Packet) (size int) {
	for i := range packets {
		size += len(packets[i].Data)
	}
	return size
}

// load decodes the next block.
func (f *fifo) load() {
	if len(f.blocks) == 0 {
		// The taker keeps up, so the next block will be much like this one. To grow it again would double the garbage.
		size := len(f.tail.data)
		f.push(f.cut())
		f.tail.expected = min(size+size/4, blockSize/4)
	}
	b := f.blocks[0]
	f.resident, f.stored = f.resident-b.resident(), f.stored-b.size
	if len(f.blocks) == 1 { // keeps the slice's memory
		f.blocks = slices.Delete(f.blocks, 0, 1)
	} else {
		f.blocks[0], f.blocks = block{}, f.blocks[1:]
	}
	var err error
	if b.extent.segment != nil {
		b.data, err = f.spool.take(b.extent)
	} else if b.data == nil {
		b.data, err = f.unbox(b.place)
	}
	f.front, f.head = slices.Delete(f.front, 0, f.head), 0
	wanted := len(f.front) + b.count
	if err == nil {
		f.front, err = appendPackets(f.front, b.data)
	}
	f.front = f.front[:min(len(f.front), wanted)]
	if missing := wanted - len(f.front); missing > 0 {
		f.count, f.lost, f.damage = f.count-missing, f.lost+missing, cmp.Or(err, errBadBlock)
	}
}

// putBack makes packets that were taken the oldest again.
func (f *fifo) putBack(packets []agents.Packet) {
	f.count += len(packets)
	if len(packets) > f.head {
		f.front, f.head = slices.Concat(packets, f.front[f.head:]), 0
		return
	}
	f.head -= len(packets)
	copy(f.front[f.head:], packets)
}

// report counts and logs what could not be read back.
func (f *fifo) report(owner Owner) {
	if f.lost > 0 {
		owner.Drop(f.lost)
		owner.Log().Error("dropped messages that could not be read back", "messages", f.lost, "cause", f.damage)
		f.lost = 0
	}
}

// spooled counts the packets in the spool.
func (f *fifo) spooled() (n int) {
	for _, b := range f.blocks {
		if b.extent.segment != nil {
			n += b.count
		}
	}
	return n
}

// clear forgets all packets, and returns their number.
func (f *fifo) clear() int {
	for _, b := range f.blocks {
		if b.extent.segment != nil {
			f.spool.free(b.extent)
		}
	}
	count := f.count
	*f = fifo{}
	return count
}

// A span is some packets in a saved state. They are in Data, or in the outbox from First to Last of a Term.
// With neither, they were in the spool.
type span struct {
	Count             int
	Data              []byte
	Term, First, Last uint64
}

// spans describes the packets, after some that were taken. Safe tells whether an entry of the outbox is committed.
func (f *fifo) spans(taken []agents.Packet, safe func(outbox.Place) bool) (spans []span) {
	var oldest builder
	for _, packets := range [][]agents.Packet{taken, f.front[f.head:]} {
		for _, p := range packets {
			oldest.add(p)
		}
	}
	if oldest.count > 0 {
		spans = append(spans, span{Count: oldest.count, Data: oldest.data})
	}
	for _, b := range f.blocks {
		s := span{Count: b.count, Data: b.data}
		if b.place.Term != 0 && safe(b.place) {
			s = span{Count: b.count, Term: b.place.Term, First: b.place.Seq, Last: b.place.Seq}
		}
		if n := len(spans) - 1; n >= 0 && spans[n].joins(s) {
			spans[n].Count, spans[n].Last = spans[n].Count+s.Count, s.Last
		} else {
			spans = append(spans, s)
		}
	}
	if f.tail.count > 0 {
		spans = append(spans, span{Count: f.tail.count, Data: f.tail.data})
	}
	return spans
}

func (s span) joins(next span) bool {
	return s.Data == nil && next.Data == nil && s.Term == next.Term && (s.Term == 0 || s.Last+1 == next.First)
}
