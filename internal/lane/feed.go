package lane

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/instant"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// A feed mirrors an imported agent: its cells follow the samples as the lane reaches them.
type feed struct {
	source
	plan            *Import
	layout          uint32
	since           int64
	wait            time.Duration
	canWait, strict bool
	// node is negative if all readers are delayed.
	node int
	// route is nil unless only shards read it.
	route *route
	// preview is nil unless it has the keys of some members.
	preview *preview

	// head is the instant of the next sample, or Never. Its flags have been read from data, which
	// holds the rest of chunks[0]. seq is its number.
	head   Instant
	flags  byte
	seq    uint64
	data   wire.Reader
	chunks []Chunk
	// backlog and bytes measure the chunks, and full is what the caller was last told about them.
	backlog, bytes int
	full           bool
	// scratch takes the values of repeated samples.
	scratch []cell.Cell

	// heard says that the feed has had a sample or a watermark.
	heard, failed, unreachable bool
	// cutOff is when it last became unreachable.
	cutOff int64
	// allFlags joins the flags of all samples so far.
	allFlags byte
	// overdue is the stamp of the last instant that gave up waiting for the feed.
	overdue uint64
	// lapses are those that a replay has yet to repeat.
	lapses []Lapse
}

func newFeed(plan *Import) *feed {
	f := &feed{plan: plan, layout: Layout(plan.Attributes), since: plan.Since, wait: plan.Wait, canWait: plan.CanWait, strict: plan.Strict, node: -1, head: Never, lapses: plan.Lapses}
	f.source = source{cells: emptyCells(plan.Attributes), position: plan.After, mark: MinInstant, feed: f}
	return f
}

// earliest returns the earliest instant that the feed can still bring.
func (f *feed) earliest() Instant {
	if f.head != Never || f.unreachable && !f.strict {
		return f.head
	}
	return f.mark
}

// waiting returns how many samples the feed holds for later instants.
func (f *feed) waiting() int {
	if len(f.chunks) == 0 {
		return 0
	}
	return max(f.backlog-int(f.seq-f.chunks[0].Seq), 0)
}

func (l *Lane) receive(f *feed, flow *Flow) {
	f.heard = f.heard || flow.Mark != MinInstant || len(flow.Chunks) > 0
	f.mark = flow.Mark
	if flow.Lost != f.unreachable {
		f.unreachable = flow.Lost
		l.noteReach(f)
		f.setLost(f.failed || f.unreachable)
		l.changed(&f.source)
		if f.unreachable && l.next >= 0 && f.position.At == l.at {
			l.reprieve(f)
		}
	}
	for _, chunk := range flow.Chunks {
		// A chunk with other attributes, which the caller could not transcode, is left out, and so counts as a gap.
		if chunk.Layout == f.layout {
			if l.journal != nil { // a recording reads the request after the exchange
				chunk.Hold()
			}
			f.chunks = append(f.chunks, chunk)
			f.backlog, f.bytes = f.backlog+chunk.Count, f.bytes+len(chunk.Data)
		}
	}
	if f.head == Never {
		l.load(f)
	}
}

// reprieve keeps a sample good for the rest of its own instant, although its agent is out of reach
// by now. Otherwise what its readers make of it would depend on how far behind they are.
func (l *Lane) reprieve(f *feed) {
	f.setLost(f.failed)
	l.pending = append(l.pending, &f.source)
}

// load finds the next sample that belongs to an instant, and deals with any others before it.
func (l *Lane) load(f *feed) {
	for f.readHead() {
		quiet := f.flags&sampleQuiet != 0
		switch {
		case !quiet && f.position.At.Time < f.head.Time && f.since == 0:
			return
		case f.head.Before(f.position.At), f.head == f.position.At && !quiet:
			f.skip()
		case quiet, f.since != 0 && f.head.Time < f.since:
			l.apply(f, 0)
		default:
			return
		}
	}
}

// readHead reads the next sample's instant and flags, and reports whether there is one.
func (f *feed) readHead() bool {
	for len(f.data.Data) == 0 {
		if f.data.Data != nil {
			done := &f.chunks[0]
			f.backlog, f.bytes = f.backlog-done.Count, f.bytes-len(done.Data)
			done.Release()
			if f.route != nil { // it goes by addresses
				f.route.scanned, f.route.taken = 0, 0
			}
			*done, f.data.Data = Chunk{}, nil
			if len(f.chunks) == 1 {
				f.chunks = f.chunks[:0]
			} else {
				f.chunks = f.chunks[1:]
			}
		}
		if len(f.chunks) == 0 || f.data.Err != nil {
			f.head = Never
			return false
		}
		if f.data.Data, f.seq = f.chunks[0].Data, f.chunks[0].Seq; len(f.data.Data) == 0 {
			f.data.Fail()
		}
	}
	if d := f.data.Data; len(d) > 10 && d[8] == 0 { // the first instant of its time
		f.head, f.flags, f.data.Data = Instant{Time: int64(binary.LittleEndian.Uint64(d))}, d[9], d[10:]
	} else {
		f.head, f.flags = instant.Read(&f.data), f.data.Byte()
	}
	return true
}

// skip passes over a sample that the feed's readers have seen.
func (f *feed) skip() {
	if f.scratch == nil {
		f.scratch = emptyCells(f.attributes())
	}
	readValues(&f.data, f.head, f.flags, f.scratch, 0)
	if f.flags&sampleQuiet == 0 {
		f.seq++
	}
}

// apply takes the next sample's values, and counts the samples that were dropped before it.
func (l *Lane) apply(f *feed, stamp uint64) {
	if f.flags&sampleAfterGap != 0 {
		l.passOn(&f.source, f.silence(f.head.Time))
	}
	f.allFlags |= f.flags
	if date := readValues(&f.data, f.head, f.flags, f.cells, stamp); date != 0 {
		f.date = date
	}
	if failed := f.flags&sampleLost != 0; failed != f.failed {
		f.failed = failed
		f.setLost(failed || f.unreachable)
		if failed && f.flags&sampleQuiet != 0 {
			l.reportLoss(&f.source)
		}
	}
	joining := f.since != 0 && f.position.At == MinInstant
	if f.seq > f.position.Seq+1 && !joining {
		l.countDropped(f, f.seq-f.position.Seq-1)
		f.clearAfterLoss(stamp)
	}
	if f.flags&sampleQuiet == 0 {
		f.seq++
	}
	f.position = Position{At: f.head, Seq: f.seq - 1}
	if f.shadows != nil {
		l.changed(&f.source)
	}
}

func (l *Lane) countDropped(f *feed, samples uint64) {
	counted := int32(-1)
	for _, r := range f.readers {
		if r.node != counted {
			l.members[l.nodes[r.node].index].more().counters.Dropped += samples
		}
		counted = r.node
	}
}

// catchUp takes the samples before an instant from a feed that triggers nobody.
func (l *Lane) catchUp(f *feed, before Instant) {
	for f.head.Before(before) && !f.keepsPulses() {
		l.apply(f, 0)
		l.load(f)
	}
}

// pass takes what a feed has for the instant under way. It returns false to wait for it.
func (l *Lane) pass(f *feed) bool {
	if len(f.readers) == 0 {
		l.catchUp(f, l.at)
	}
	if f.preview != nil && f.head == l.at {
		f.preview.advance(f)
	}
	switch {
	case f.head != Never && f.keepsPulses():
		l.passPulses(f)
	case f.head == l.at && f.route != nil && l.routeSample(f):
		l.load(f)
	case f.head == l.at:
		l.apply(f, l.frame.Stamp)
		if f.unreachable {
			l.reprieve(f)
		}
		l.trigger(&f.source)
		l.load(f)
	case f.head == Never && !l.at.Before(f.earliest()):
		wait := f.wait
		if !l.ticked {
			wait = l.waitFor(f, l.at)
		}
		return !l.awaits(f, l.at, wait, l.frame.Stamp)
	}
	return true
}

// damage reports a feed whose samples could not be decoded.
func (l *Lane) damage() error {
	for _, f := range l.feeds {
		if f.data.Err != nil {
			return fmt.Errorf("the samples of %q: %w", f.name(), f.data.Err)
		}
	}
	return nil
}
