package historian

import (
	"sync"
	"time"
)

// A sample is late if the history already calls its time recorded, as after a partition. If a crash took it, no gap would
// show that. So it must be on disk before a checkpoint keeps it from being replayed.

// lateTime bounds the wait for the disk to take late samples.
const lateTime = time.Second

// WriteLate returns once the late samples that lanes have given are on disk, or that has failed or taken too long.
func (h *Historian) WriteLate() {
	h.mu.Lock()
	if now := h.drain(); h.gatherer.late {
		h.flush(now)
	}
	written := h.lateWritten
	h.mu.Unlock()
	if written == nil {
		return
	}
	select {
	case <-written:
	case <-time.After(lateTime):
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lateWritten == written { // a disk that hangs holds up one checkpoint only
		h.lateWritten = nil
	}
}

// A nextWrite tells when what has been appended so far is written.
type nextWrite struct {
	mu sync.Mutex
	// done is nil unless it is awaited.
	done chan struct{}
}

func (w *nextWrite) await() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done == nil {
		w.done = make(chan struct{})
	}
	return w.done
}

// begin returns what to call after a write that begins now.
func (w *nextWrite) begin() (end func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	done := w.done
	if w.done = nil; done == nil {
		return func() {}
	}
	return func() { close(done) }
}
