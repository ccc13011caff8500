package link

import (
	"slices"
	"sync/atomic"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
)

// A Reader is one consumer's place in a stream.
type Reader struct {
	stream *Stream
	notify func(pressing bool)
	news   atomic.Bool

	// The stream's lock guards the rest.
	next  uint64
	acked lane.Instant
	paces bool
	// overrun counts the unread samples that were dropped since the last Take.
	overrun int64
}

// Options say how a reader holds up its stream.
type Options struct {
	// Paces makes a patient producer wait for the reader.
	Paces bool
	// Replays keeps what the reader has taken until it acknowledges it.
	Replays bool
	// Notify is called when there is news, and told whether much is waiting. It must not block or
	// use the stream.
	Notify func(pressing bool)
}

// Attach adds a reader at the oldest chunk that is kept.
func (s *Stream) Attach(opts Options) *Reader {
	r := &Reader{stream: s, notify: opts.Notify, acked: lane.Never, paces: opts.Paces}
	if opts.Replays {
		r.acked = lane.MinInstant
	}
	r.news.Store(true)
	s.mu.Lock()
	defer s.mu.Unlock()
	r.next = s.first
	s.readers = append(s.readers, r)
	return r
}

// Detach removes the reader.
func (r *Reader) Detach() {
	r.change(func(s *Stream) {
		s.readers = slices.DeleteFunc(s.readers, func(other *Reader) bool { return other == r })
	})
}

// Pace says whether a patient producer should wait for the reader.
func (r *Reader) Pace(paces bool) { r.change(func(*Stream) { r.paces = paces }) }

// Acknowledge says that the samples up to an instant will not be needed for a replay.
func (r *Reader) Acknowledge(at lane.Instant) {
	r.change(func(*Stream) { r.acked = lane.Max(r.acked, at) })
}

// Rewind moves the reader to the oldest chunk that does not end before the given instant.
func (r *Reader) Rewind(to lane.Instant) {
	r.change(func(s *Stream) {
		for r.next = s.first; r.next < s.end() && s.entry(r.next).chunk.Last.Before(to); {
			r.next++
		}
		r.news.Store(true)
	})
}

func (r *Reader) change(change func(*Stream)) {
	r.stream.mu.Lock()
	defer r.stream.mu.Unlock()
	change(r.stream)
	r.stream.trim()
}

// News reports whether Take has anything new to return.
func (r *Reader) News() bool { return r.news.Load() }

// Take overwrites flow with the next chunks, up to about [lane.QueueLimit] samples, and the watermark
// that follows them.
func (r *Reader) Take(flow *lane.Flow) { r.TakeCounting(flow) }

// TakeCounting is [Reader.Take], and returns how many samples were dropped just before these.
func (r *Reader) TakeCounting(flow *lane.Flow) (overrun int64) {
	s := r.stream
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(flow.Chunks)
	overrun, r.overrun = r.overrun, 0
	flow.Chunks, flow.Mark, flow.Lost = flow.Chunks[:0], s.mark, s.lost
	for from := s.before(r.next); r.next < s.end(); r.next++ {
		chunk := &s.entry(r.next).chunk
		if taken := s.before(r.next).minus(from); taken.samples >= lane.QueueLimit || taken.bytes >= lane.QueueByteLimit {
			flow.Mark, flow.Lost = chunk.First, false
			break
		}
		chunk.Hold()
		flow.Chunks = append(flow.Chunks, *chunk)
	}
	r.news.Store(r.next < s.end())
	s.trim()
	return overrun
}

// Unread returns how many samples the reader has yet to take.
func (r *Reader) Unread() int64 {
	r.stream.mu.Lock()
	defer r.stream.mu.Unlock()
	return r.stream.unread(r).samples
}

// Published returns the number of the stream's latest sample.
func (r *Reader) Published() uint64 {
	r.stream.mu.Lock()
	defer r.stream.mu.Unlock()
	return r.stream.published
}

// Overrun returns how many unread samples were dropped since the last Take. The reader's lane
// learns of them only from the gap before the next that it takes.
func (r *Reader) Overrun() int64 {
	r.stream.mu.Lock()
	defer r.stream.mu.Unlock()
	return r.overrun
}

// Producer returns what publishes on the stream, or nil.
func (r *Reader) Producer() Producer {
	r.stream.mu.Lock()
	defer r.stream.mu.Unlock()
	return r.stream.producer
}

// Ask tells the producer that the reader is waiting for the watermark to pass an instant.
func (r *Reader) Ask(at lane.Instant) {
	s := r.stream
	s.mu.Lock()
	producer, passed := s.producer, at.Before(s.mark)
	s.mu.Unlock()
	if producer != nil && !passed {
		producer.Ask(at)
	}
}
