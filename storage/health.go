package storage

import (
	"fmt"
	"sync"
	"time"
)

const (
	// SlowWrite is how long a write may take before the disk counts as slow.
	SlowWrite = 2 * time.Second
	// RetryPause is the time after which a write that has failed is tried again.
	RetryPause = time.Second
)

// A Health follows writes to a disk. The zero value is ready, and safe for concurrent use.
type Health struct {
	mu      sync.Mutex
	pending int
	// since is when the pending writes began, or one of them last ended.
	since time.Time
	err   error
}

// Follow makes a write, and returns its result.
func (h *Health) Follow(write func() error) error {
	h.mu.Lock()
	if h.pending++; h.pending == 1 {
		h.since = time.Now()
	}
	h.mu.Unlock()
	err := write()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pending, h.since, h.err = h.pending-1, time.Now(), err
	return err
}

// Waiting returns how long the present write has taken so far, or zero.
func (h *Health) Waiting() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.pending == 0 {
		return 0
	}
	return time.Since(h.since)
}

// Trouble says that the present write is slow, or else why the last one failed.
func (h *Health) Trouble() error {
	if waiting := h.Waiting(); waiting >= SlowWrite {
		return fmt.Errorf("the disk is slow: a write has been waiting for %v", waiting.Truncate(time.Second))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err
}
