package task

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
)

// A stage takes nothing from its link while it holds this much. The link then holds its producer
// back, or drops and counts.
const (
	stageTasks = lane.QueueLimit
	stageBytes = 32 << 20
)

// A Source is the reading end of a link.
type Source interface {
	News() bool
	Take(*lane.Flow)
}

// An Agent describes the tasks of one agent.
type Agent struct {
	// Source has the samples of the packer that Import describes.
	Source Source
	Import lane.Import
	// Former are the attributes that the packer had before updates of its key. Waiting tasks may still have those.
	Former [][]agents.Attribute
	Work   Work
	Tally  *Tally
	// Wake is called when the stage has news. It must not block.
	Wake func()
	// Peers, unless nil, are offered the tasks while more than Limit wait on the node.
	Peers Peers
	Limit int
}

// A Stage is a [Source] of results, which have the instants, numbers and order of their tasks. It
// keeps nothing that a replay of the link would not bring back. One goroutine uses it.
type Stage struct {
	queue *Queue
	agent Agent
	stop  context.CancelFunc
	// ready says that the oldest entry is done.
	ready atomic.Bool

	// upstream is the latest news from the link, and bytes the size of the entries.
	upstream lane.Flow
	layout   uint32
	bytes    int
	// Tasks up to seen have been dealt with, and those before since are not wanted.
	seen  lane.Instant
	since int64

	// The queue's lock guards the rest. Only the stage's own goroutine changes entries.
	line
	entries []*entry
	// parcels are with peers, oldest first.
	parcels []*parcel
	// envoys counts the goroutines that deal with peers, and searching those without a parcel.
	envoys, searching int
	// search is how long it has taken of late to find a peer.
	search  time.Duration
	leaving sync.WaitGroup
}

// Open adds a stage, which must be closed.
func (q *Queue) Open(a Agent) *Stage {
	s := &Stage{
		queue: q, agent: a, upstream: lane.Flow{Mark: lane.MinInstant}, layout: lane.Layout(a.Import.Attributes),
		seen: a.Import.After.At, since: a.Import.Since,
	}
	s.line = line{work: a.Work, tally: a.Tally, finished: s.announce}
	s.ctx, s.stop = context.WithCancel(context.Background())
	q.mu.Lock()
	defer q.mu.Unlock()
	q.stages = append(q.stages, s)
	return s
}

// Close forgets the stage's tasks. It does not wait for those that are on a core.
func (s *Stage) Close() {
	q := s.queue
	q.mu.Lock()
	s.stop()
	q.stages = slices.DeleteFunc(q.stages, func(other *Stage) bool { return other == s })
	s.waiting, s.entries = nil, nil
	q.mu.Unlock()
	s.leaving.Wait()
}

// Mute passes later tasks on without running them, for a merger that has stopped for good.
func (s *Stage) Mute() { s.since = math.MaxInt64 }

func (s *Stage) announce() {
	if len(s.entries) > 0 && s.entries[0].done && !s.ready.Swap(true) {
		s.agent.Wake()
	}
}

// News implements [Source].
func (s *Stage) News() bool { return s.ready.Load() || s.hungry() }

func (s *Stage) hungry() bool {
	return len(s.entries) < stageTasks && s.bytes < stageBytes && s.agent.Source.News()
}

// Take implements [Source]. The watermark is at the first task that it leaves behind.
func (s *Stage) Take(flow *lane.Flow) {
	if s.hungry() {
		s.admit()
	}
	clear(flow.Chunks)
	results := lane.Results{Layout: s.layout, Chunks: flow.Chunks[:0]}
	for _, e := range s.release() {
		results.Add(&e.Task)
	}
	flow.Chunks, flow.Mark, flow.Lost = results.Chunks, s.upstream.Mark, s.upstream.Lost
	if len(s.entries) > 0 {
		flow.Mark, flow.Lost = s.entries[0].At, false
	}
}

// admit queues what the link has. What cannot be read is left out, and the lane counts the gap.
func (s *Stage) admit() {
	s.agent.Source.Take(&s.upstream)
	var entries []*entry
	for i := range s.upstream.Chunks {
		chunk := &s.upstream.Chunks[i]
		if chunk.Layout != s.layout && !s.keyRenamed(chunk.Layout) {
			continue
		}
		block := make([]entry, 0, chunk.Count)
		_ = lane.DecodeTasks(chunk, s.agent.Import.Attributes, func(t lane.Task) {
			if !s.seen.Before(t.At) || s.since != 0 && t.At.Time < s.since {
				t.Data = nil
			}
			s.seen, s.bytes = lane.Max(s.seen, t.At), s.bytes+len(t.Data)
			block = append(block, entry{Task: t, done: t.Data == nil})
			entries = append(entries, &block[len(block)-1])
		})
	}
	clear(s.upstream.Chunks)
	q := s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	s.entries = append(s.entries, entries...)
	for _, e := range entries {
		if !e.done {
			s.waiting = append(s.waiting, e)
		}
	}
	q.staff()
	q.offload()
}

// keyRenamed reports whether a former layout differs from the present one only in the key's name. After any other
// change of the key, the merger could not say whose result a task's is.
func (s *Stage) keyRenamed(layout uint32) bool {
	return slices.ContainsFunc(s.agent.Former, func(former []agents.Attribute) bool {
		return lane.Layout(former) == layout &&
			slices.EqualFunc(former, s.agent.Import.Attributes, func(a, b agents.Attribute) bool { return a.Type == b.Type })
	})
}

// release removes the oldest entries that are done, up to about [lane.QueueLimit] samples.
func (s *Stage) release() []*entry {
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	n := 0
	for size := 0; n < min(len(s.entries), lane.QueueLimit) && s.entries[n].done && size < lane.QueueByteLimit; n++ {
		size, s.bytes = size+len(s.entries[n].Result), s.bytes-len(s.entries[n].Data)
	}
	done := slices.Clone(s.entries[:n])
	clear(s.entries[:n])
	s.entries = s.entries[n:]
	s.ready.Store(len(s.entries) > 0 && s.entries[0].done)
	return done
}
