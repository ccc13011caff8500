package outboxes

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/longlock"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes/journal"
)

const (
	// retryPause is the time between two looks at the peers, and two tries of a disk that has failed.
	retryPause = 250 * time.Millisecond
	// maxGroup is about the size of a group.
	maxGroup = 4 * groupSize
)

// A committer is the goroutine that makes the entries of a node's boxes safe, a group at a time.
type committer struct {
	journal *journal.Journal
	work    wakeup.Signal
	stop    context.CancelFunc
	running sync.WaitGroup
	// storing is held while a group goes to the journal.
	storing longlock.Mutex

	// Only the goroutine uses these. The copier is nil on a single machine.
	copier  *copier
	budget  budget
	retryAt time.Time

	mu sync.Mutex
	// boxes says of each open box whether it is in the queue for a group, and hurry that one cannot wait.
	boxes map[*Box]bool
	queue []*Box
	hurry bool
}

func startCommitter(j *journal.Journal, network Network) *committer {
	c := &committer{journal: j, work: wakeup.New(), boxes: map[*Box]bool{}}
	if network != nil {
		c.copier = &copier{network: network, shunned: map[string]time.Time{}}
	}
	var ctx context.Context
	ctx, c.stop = context.WithCancel(context.Background())
	c.running.Go(func() { c.run(ctx) })
	return c
}

func (c *committer) close() {
	c.stop()
	c.running.Wait()
}

func (c *committer) add(b *Box) {
	b.forgetPeer()
	c.mu.Lock()
	c.boxes[b] = false
	c.mu.Unlock()
	c.enlist(b, false)
}

// remove returns once nothing more of a box can reach the journal.
func (c *committer) remove(b *Box) {
	c.storing.Lock()
	defer c.storing.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.boxes, b)
}

// enlist puts a box in the next group.
func (c *committer) enlist(b *Box, hurry bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if queued, open := c.boxes[b]; open && !queued {
		c.boxes[b], c.queue = true, append(c.queue, b)
	}
	if len(c.queue) == 1 || hurry && !c.hurry {
		c.work.Raise()
	}
	c.hurry = c.hurry || hurry
}

func (c *committer) run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		if c.copier != nil && c.copier.review(c.count()) {
			c.changePeer()
		}
		wait, timed := c.wait()
		if timed && wait <= 0 {
			c.commit(ctx)
			continue
		}
		timer.Stop()
		if timed {
			timer.Reset(wait)
		}
		select {
		case <-c.work:
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	if c.copier != nil {
		c.copier.hangUp()
	}
}

func (c *committer) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.boxes)
}

// wait returns how long there is nothing to do, if that has a limit.
func (c *committer) wait() (wait time.Duration, timed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case len(c.queue) == 0:
		return retryPause, c.copier != nil && (len(c.boxes) > 0 || c.copier.peer != nil)
	case time.Now().Before(c.retryAt):
		return time.Until(c.retryAt), true
	case c.hurry:
		return 0, true
	}
	return c.budget.wait(time.Now()), true
}

// changePeer has every box bring the next peer up to date, or learn that there is none.
func (c *committer) changePeer() {
	for _, b := range c.open() {
		b.forgetPeer()
		c.enlist(b, false)
	}
}

func (c *committer) open() []*Box {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.boxes))
}

// collect takes the next group from the queue.
func (c *committer) collect(peer bool) (group []share) {
	c.mu.Lock()
	queue := c.queue
	c.queue, c.hurry = nil, false
	for _, b := range queue {
		if _, open := c.boxes[b]; open {
			c.boxes[b] = false
		}
	}
	c.mu.Unlock()
	var doubtUntil time.Time
	if c.copier != nil {
		doubtUntil = c.copier.doubtUntil()
	}
	size := 0
	for _, b := range queue {
		if size >= maxGroup {
			c.enlist(b, true)
			continue
		}
		group = append(group, b.collect(groupSize, peer, doubtUntil))
		size += group[len(group)-1].size
	}
	return group
}

// commit stores and copies a group. The peer writes it first, so what a lost node had is known to its
// successor, even if it was never acknowledged. Then both sync at the same time.
func (c *committer) commit(ctx context.Context) {
	peer := c.copier != nil && c.copier.connect(ctx, c.changePeer)
	began, group := time.Now(), c.collect(peer)
	var copied, diskErr error
	if peer {
		copied = c.copier.send(group)
	}
	if copied == nil {
		diskErr = c.store(group)
	}
	if peer && copied == nil {
		copied = c.copier.awaitSync()
	}
	if copied != nil {
		c.copier.shun(copied, began)
		c.changePeer()
		return
	}
	if slices.ContainsFunc(group, func(s share) bool { return s.size > 0 }) {
		c.budget.spend(began)
	}
	var holder string
	var copyErr error
	if peer {
		holder = c.copier.peer.node
	} else if c.copier != nil {
		copyErr = c.copier.trouble
	}
	for _, s := range group {
		if diskErr != nil || s.unreadable != nil {
			c.retryAt = time.Now().Add(retryPause)
		}
		if more, hurry := s.box.settle(s, holder, diskErr, copyErr); more {
			c.enlist(s.box, hurry)
		}
	}
}

func (c *committer) store(group []share) error {
	c.storing.Lock()
	defer c.storing.Unlock()
	var batches []journal.Batch
	c.mu.Lock()
	for _, s := range group {
		if _, open := c.boxes[s.box]; open && len(s.own.Entries) > 0 {
			batches = append(batches, s.own)
		}
	}
	c.mu.Unlock()
	if len(batches) == 0 {
		return nil
	}
	return c.journal.Store(batches, nil)
}
