package consensus

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// termKey is where raft keeps its current term.
const termKey = "CurrentTerm"

// stuckTime is how long, in units of patience, a leader may wait for its disk and still claim to lead.
const stuckTime = 2

// A watchedDisk is raft's way to a store that may be full or slow.
//
// Raft panics if it cannot save a new term. So a disk then owes the term, and refuses every vote and
// entry until it has paid. A node that dies in debt has thus promised nothing in the term that it forgets.
type watchedDisk struct {
	raft.LogStore
	raft.StableStore
	health storage.Health
	// failed is raised when a term could not be saved, and troubled when any write fails or is slow.
	failed, troubled wakeup.Signal

	mu   sync.Mutex
	owed uint64
}

// write pays the debt, and then makes a change, if there is one.
func (d *watchedDisk) write(change func() error) error {
	slow := time.AfterFunc(storage.SlowWrite+time.Millisecond, d.troubled.Raise)
	defer slow.Stop()
	err := d.health.Follow(func() error {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.owed != 0 {
			if err := d.StableStore.SetUint64([]byte(termKey), d.owed); err != nil {
				d.failed.Raise()
				return fmt.Errorf("save the cluster's term: %w", err)
			}
			d.owed = 0
		}
		if err := change(); err != nil {
			return fmt.Errorf("save the cluster's log: %w", err)
		}
		return nil
	})
	if err != nil {
		d.troubled.Raise()
	}
	return err
}

func (d *watchedDisk) SetUint64(key []byte, value uint64) error {
	if string(key) != termKey {
		return d.write(func() error { return d.StableStore.SetUint64(key, value) })
	}
	d.mu.Lock()
	d.owed = value
	d.mu.Unlock()
	d.payDebt()
	return nil
}

// payDebt tries to save a term that is owed. In a quiet cluster, no other write would.
func (d *watchedDisk) payDebt() {
	d.mu.Lock()
	owes := d.owed != 0
	d.mu.Unlock()
	if owes {
		_ = d.write(func() error { return nil }) // the health keeps the error
	}
}

// retryDisk follows a failure to save a term.
func (l *Log) retryDisk() {
	if wakeup.Sleep(l.ctx, storage.RetryPause) {
		l.disk.payDebt()
	}
}

func (d *watchedDisk) Set(key, value []byte) error {
	return d.write(func() error { return d.StableStore.Set(key, value) })
}

func (d *watchedDisk) StoreLog(entry *raft.Log) error { return d.StoreLogs([]*raft.Log{entry}) }

func (d *watchedDisk) StoreLogs(entries []*raft.Log) error {
	return d.write(func() error { return d.LogStore.StoreLogs(entries) })
}

func (d *watchedDisk) DeleteRange(first, last uint64) error {
	return d.write(func() error { return d.LogStore.DeleteRange(first, last) })
}

// DiskTrouble says why the log does not reach the disk, if it does not.
func (l *Log) DiskTrouble() error { return l.disk.health.Trouble() }

// Troubled wakes one goroutine when [Log.DiskTrouble] may have something to say.
func (l *Log) Troubled() <-chan struct{} { return l.disk.troubled }

// stuck reports whether the disk keeps this node from leading. Raft's heartbeats do not wait for the
// disk, so its followers would go on following a leader that can commit nothing.
func (l *Log) stuck() bool { return l.disk.health.Waiting() > stuckTime*l.config.Patience }

// untilStuck ends a request that waits for a stuck disk, so that it can go to the next leader.
func (l *Log) untilStuck(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(parent)
	var look func()
	look = func() {
		if l.stuck() {
			cancel()
		} else if ctx.Err() == nil {
			time.AfterFunc(l.config.Patience/2, look)
		}
	}
	first := time.AfterFunc(l.config.Patience/2, look)
	return ctx, func() { first.Stop(); cancel() }
}
