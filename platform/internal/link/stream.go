// Package link carries one agent's samples, in order and in chunks, from its lane to any others.
package link

import (
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
)

// The bounds of a stream. Samples count as overhead bytes more for each chunk.
const (
	// A stream whose producer can wait is full when a reader is this far behind.
	fullSamples = 16_384
	fullBytes   = 4 << 20
	// Beyond this many samples, a stream drops its oldest: at once if a reader has yet to take
	// them, and from replayBytes on if they are only kept for a replay.
	keepSamples = 65_536
	replayBytes = 16 << 20
	// maxBytes is the bound for large samples.
	maxBytes = 64 << 20
	overhead = 96
)

// A Producer is whatever publishes on a stream. Its methods must not block.
type Producer interface {
	// Wake is called when the stream is no longer full.
	Wake()
	// Ask is called when a reader is waiting for the watermark to pass an instant.
	Ask(at lane.Instant)
}

// A Stream holds the samples of one agent until every reader has taken and acknowledged them.
// It outlives the lanes at both ends. All methods are safe for concurrent use.
type Stream struct {
	mu       sync.Mutex
	producer Producer
	// patient says that the producer waits for slow readers, so nothing unread is dropped.
	patient bool
	readers []*Reader

	// entries[head:] are kept. The first of them is number first, and comes after offset.
	entries []entry
	head    int
	first   uint64
	offset  size
	// evicted is the latest instant that was dropped without every acknowledgement.
	evicted lane.Instant

	// published is the number of the latest sample.
	published uint64

	mark lane.Instant
	lost bool
	full bool
}

// size measures chunks.
type size struct{ samples, bytes int64 }

func (a size) minus(b size) size { return size{a.samples - b.samples, a.bytes - b.bytes} }

type entry struct {
	chunk lane.Chunk
	// end is the size of all chunks so far.
	end size
}

// NewStream returns an empty stream.
func NewStream() *Stream { return &Stream{mark: lane.MinInstant, evicted: lane.MinInstant} }

// Connect names the producer, and says whether it waits while the stream is full.
func (s *Stream) Connect(p Producer, patient bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.producer, s.patient = p, patient
}

// Publish adds chunks and moves the watermark. Repeats are left for the lanes to pass over.
// It reports whether the chunks kept for a replay are nearing their bound.
func (s *Stream) Publish(chunks []lane.Chunk, mark lane.Instant) (crowded bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	end := s.before(s.end())
	for _, c := range chunks {
		c.Hold()
		end = size{end.samples + int64(c.Count), end.bytes + int64(len(c.Data)) + overhead}
		s.entries, s.published = append(s.entries, entry{chunk: c, end: end}), c.Seq+uint64(c.Count)-1
	}
	s.mark = mark
	s.trim()
	s.notify()
	return end.minus(s.offset).bytes > replayBytes/4
}

// SetLost says whether the agent is out of reach.
func (s *Stream) SetLost(lost bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lost != lost {
		s.lost = lost
		s.notify()
	}
}

// Full reports whether a patient producer should wait. If so, it will be woken.
func (s *Stream) Full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.full = s.behind()
	return s.full
}

// Unacknowledged returns the chunks up to an instant that some reader would need for a replay,
// given that the readers in ahead are about to acknowledge those instants. Whole is false if some
// of what they would need has been dropped.
func (s *Stream) Unacknowledged(upTo lane.Instant, ahead map[*Reader]lane.Instant) (chunks []lane.Chunk, whole bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	acked := s.acknowledged(ahead)
	for _, e := range s.entries[s.head:] {
		if acked.Before(e.chunk.Last) && !upTo.Before(e.chunk.First) {
			e.chunk.Hold()
			chunks = append(chunks, e.chunk)
		}
	}
	return chunks, !acked.Before(s.evicted)
}

// Acknowledged returns the instant up to which no reader needs a replay.
func (s *Stream) Acknowledged() lane.Instant {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.acknowledged(nil)
}

// Kept returns how much the stream holds, and whether its agent is out of reach.
func (s *Stream) Kept() (samples, bytes int64, lost bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := s.before(s.end()).minus(s.offset)
	return kept.samples, kept.bytes, s.lost
}

// Clear forgets all chunks and the watermark, before a producer sends them again.
func (s *Stream) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.head < len(s.entries) {
		s.dropFirst()
	}
	for _, r := range s.readers {
		r.overrun = 0
	}
	s.mark = lane.MinInstant
}

func (s *Stream) acknowledged(ahead map[*Reader]lane.Instant) lane.Instant {
	acked := lane.Never
	for _, r := range s.readers {
		at, ok := ahead[r]
		if !ok {
			at = r.acked
		}
		acked = lane.Min(acked, lane.Max(at, r.acked))
	}
	return acked
}

// end returns the number of the next chunk.
func (s *Stream) end() uint64 { return s.first + uint64(len(s.entries)-s.head) }

func (s *Stream) entry(n uint64) *entry { return &s.entries[s.head+int(n-s.first)] }

// before returns the size of the chunks before number n.
func (s *Stream) before(n uint64) size {
	if n == s.first {
		return s.offset
	}
	return s.entry(n - 1).end
}

func (s *Stream) unread(r *Reader) size { return s.before(s.end()).minus(s.before(r.next)) }

func (s *Stream) behind() bool {
	return s.patient && slices.ContainsFunc(s.readers, func(r *Reader) bool {
		unread := s.unread(r)
		return r.paces && (unread.samples >= fullSamples || unread.bytes >= fullBytes)
	})
}

func (s *Stream) notify() {
	for _, r := range s.readers {
		r.news.Store(true)
		r.notify(s.unread(r).samples >= lane.QueueLimit)
	}
}

// trim drops the chunks that nobody needs, and those beyond the bounds.
func (s *Stream) trim() {
	acked := s.acknowledged(nil)
	for s.head < len(s.entries) {
		oldest := s.entry(s.first)
		var unread, awaited bool
		for _, r := range s.readers {
			unread = unread || r.next == s.first
			awaited = awaited || r.next == s.first && r.paces && s.patient
		}
		needed := acked.Before(oldest.chunk.Last)
		rest := s.before(s.end()).minus(oldest.end)
		excess := rest.bytes >= maxBytes || rest.samples >= keepSamples && (unread || rest.bytes >= replayBytes)
		if awaited || (unread || needed) && !excess {
			break
		}
		if needed {
			s.evicted = lane.Max(s.evicted, oldest.chunk.Last)
		}
		s.dropFirst()
	}
	if s.full && !s.behind() {
		s.full = false
		s.producer.Wake()
	}
}

func (s *Stream) dropFirst() {
	samples := int64(s.entries[s.head].chunk.Count)
	s.entries[s.head].chunk.Release()
	s.offset, s.entries[s.head] = s.entries[s.head].end, entry{}
	s.head++
	s.first++
	for _, r := range s.readers {
		if r.next < s.first {
			r.next, r.overrun = s.first, r.overrun+samples
		}
	}
	if s.head*2 >= len(s.entries) {
		kept := copy(s.entries, s.entries[s.head:])
		clear(s.entries[kept:])
		s.entries, s.head = s.entries[:kept], 0
	}
}
