package historian

import (
	"sync"
	"sync/atomic"
	"time"
)

// lateTime bounds the wait for the disk to take late samples.
const lateTime = time.Second

// A sample is late if the history already calls its time recorded, as after a partition. If a crash took it, no gap would
// show that. So it must be on disk before a checkpoint keeps it from being replayed.
type latecomers struct {
	// recorded is the date up to which windows have been appended, and waiting says that a late sample has not been.
	recorded atomic.Int64
	waiting  atomic.Bool

	mu sync.Mutex
	// written, unless nil, is closed after the next write.
	written chan struct{}
}

// noteLate looks at the first of some samples that have just been queued.
func (t *Tap) noteLate(captured []byte, skew int64) {
	late, first := &t.historian.late, &t.reader
	if first.Reset(captured, t.attributes); first.Next() && !first.Quiet && first.Time+skew < late.recorded.Load() {
		late.waiting.Store(true)
	}
}

// WriteLate returns once the late samples that lanes have given are on disk, or that has failed or taken too long.
func (h *Historian) WriteLate() {
	if !h.late.waiting.Swap(false) {
		return
	}
	h.mu.Lock()
	h.flush(h.drain())
	h.mu.Unlock()
	written := h.late.await()
	h.appended.Raise()
	select {
	case <-written:
	case <-time.After(lateTime):
	}
}

func (l *latecomers) await() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.written == nil {
		l.written = make(chan struct{})
	}
	return l.written
}

// beginWrite returns what to call after a write that begins now.
func (l *latecomers) beginWrite() (end func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	written := l.written
	if l.written = nil; written == nil {
		return func() {}
	}
	return func() { close(written) }
}
