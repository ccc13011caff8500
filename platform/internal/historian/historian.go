// Package historian records the samples of a node's agents in its history.
//
// Each lane has a [Tap], which copies its samples into one bounded queue and never waits. One goroutine gathers them
// into records, and hands those to the store every few seconds. A second writes them, and a third merges and removes
// files, so that neither a slow disk nor a long merge holds up the one before.
package historian

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/clock"
	"github.com/tsdlplatform/tsdl-platform/storage/history"
)

const (
	// DefaultLimit is the size of a history unless the user gives another.
	DefaultLimit = 1 << 30
	// flushTicks is the number of seconds between two writes. The second under way is left for the next one, so a
	// power cut loses that much more.
	flushTicks = 5
	// idleFlush is the longest time between two writes while agents are silent. They only say that the recording goes on.
	idleFlush = time.Minute
	// dateJump is the least correction of the date that begins a new session.
	dateJump = time.Second
	// standstill is how long the process must have been frozen for that to count as a gap.
	standstill = 5 * time.Second
	// warnInterval is the least time between two warnings of one kind.
	warnInterval = time.Minute
	// viewTries bounds how often a query starts again because its files have been merged.
	viewTries = 8
)

// A Historian records one node. It is safe for concurrent use.
type Historian struct {
	store *history.Store
	clock *clock.Clock
	log   *slog.Logger
	queue queue
	// gaps counts the times that samples were left out.
	gaps atomic.Uint64
	next nextWrite

	appended, written wakeup.Signal
	stop              context.CancelFunc
	running           sync.WaitGroup

	mu       sync.Mutex
	gatherer gatherer
	// All that was queued before the moment gathered has been gathered. GatheredAt is the same on the monotonic clock.
	gathered   moment
	gatheredAt time.Time
	// lateWritten, unless nil, is closed once the late samples that have been appended are written.
	lateWritten <-chan struct{}
	// repeatsUntil, unless zero, is a date in the future that was recorded before the date was set back.
	repeatsUntil int64
	// reported is how many gaps the log has been told of, and when.
	reported   uint64
	reportedAt time.Time
}

// Start begins to record in a store.
func Start(store *history.Store, c *clock.Clock, log *slog.Logger) *Historian {
	h := &Historian{store: store, clock: c, log: log, appended: wakeup.New(), written: wakeup.New()}
	ctx, stop := context.WithCancel(context.Background())
	latest := store.Latest(ctx)
	h.stop, h.queue.filling, h.gathered, h.gatheredAt = stop, wakeup.New(), h.present(), time.Now()
	h.noteRecorded(store.End(), h.gathered)
	h.gatherer = gatherer{
		taps: map[*Tap]bool{}, window: firstWindow(store), batchWeight: store.BatchWeight(), started: h.gathered.date(),
		predecessors: storedPredecessors(latest, h.gathered.date()), full: func() { h.flush(h.gathered) },
	}
	h.running.Go(func() { h.gather(ctx) })
	h.running.Go(func() { h.repeat(ctx, h.appended, "the history cannot be written; agents go on", h.write) })
	h.running.Go(func() { h.repeat(ctx, h.written, "the history's files cannot be merged or removed", store.Tidy) })
	h.written.Raise()
	return h
}

func firstWindow(store *history.Store) history.Window {
	return history.Window{Session: store.NewSession(), Interval: history.Interval{From: history.Always, To: history.Always}}
}

// Close writes what is left, after the taps have been closed.
func (h *Historian) Close() {
	h.stop()
	h.running.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.drain()
	if h.gatherer.used {
		_ = h.store.Sync() // to make room in its queue; the next call tells of a failure
		h.append(h.present().date(), true)
	}
	if err := h.store.Sync(); err != nil {
		h.log.Warn("the last of the history could not be written", "error", err)
	}
}

func (h *Historian) present() moment {
	now, skew := h.clock.Read()
	return moment{now, int64(skew)}
}

func (h *Historian) gather(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for ticks := 0; ; {
		ticked := false
		select {
		case <-ctx.Done():
			return
		case <-h.queue.filling:
		case <-ticker.C:
			ticked = true
			ticks++
		}
		h.mu.Lock()
		now := h.drain()
		if ticked {
			h.gatherer.wakePaused()
			h.reportGaps()
		}
		if ticked && ticks%flushTicks == 0 {
			h.flushDue(now)
		}
		h.mu.Unlock()
	}
}

// drain gathers all that was queued before the moment that it returns. The lock must be held, as for the methods below.
func (h *Historian) drain() moment {
	now, at := h.present(), time.Now()
	h.gatherer.round++
	h.queue.drain(h.gatherer.take)
	last, since := h.gathered.date(), at.Sub(h.gatheredAt)
	h.gathered, h.gatheredAt = now, at
	switch correction := time.Duration(now.date()-last) - since; {
	case since >= standstill, correction.Abs() >= dateJump:
		h.noteRecorded(last+int64(since), now)
		h.gatherer.withdraw() // the newest spans may have the new date, and would reach from there to the old
		h.renew(last, h.present())
	case h.repeatsUntil != 0 && now.date() > h.repeatsUntil: // a gap keeps the values of the first pass from holding any longer
		h.repeatsUntil = 0
		h.renew(now.date()-1, h.present())
	}
	return now
}

// noteRecorded takes a date up to which there may be samples.
func (h *Historian) noteRecorded(date int64, now moment) {
	if date >= now.date()+int64(dateJump) {
		h.repeatsUntil = max(h.repeatsUntil, date+history.Overrun)
	}
}

func (h *Historian) flushDue(now moment) {
	switch {
	case h.store.Forgot():
		h.renew(now.date(), now)
	case h.gatherer.lostWindow:
		h.gatherer.begin(firstWindow(h.store), h.present())
	case len(h.gatherer.active) > 0 || len(h.gatherer.spans) > 0:
		h.flush(now)
	case len(h.gatherer.taps) > 0 && h.gatherer.window.From < now.date()-int64(idleFlush):
		h.flush(now)
	}
}

// flush appends all but the second under way, for which a lane that is a little late may still have samples.
func (h *Historian) flush(now moment) {
	const lateness = int64(250 * time.Millisecond)
	h.append(history.Floor(now.date()-lateness, second), false)
}

// renew ends the session at a date, and begins another.
func (h *Historian) renew(end int64, now moment) {
	if h.gatherer.used {
		h.gatherer.endAll(end)
		h.append(end, true)
	}
	h.gatherer.begin(firstWindow(h.store), now)
}

func (h *Historian) append(until int64, all bool) {
	late := h.gatherer.late
	if taken := h.gatherer.flush(until, all, h.store.Append); !taken {
		h.gaps.Add(1)
	}
	if late {
		h.lateWritten = h.next.await()
	}
	h.appended.Raise()
}

func (h *Historian) reportGaps() {
	if gaps := h.gaps.Load(); gaps > h.reported && time.Since(h.reportedAt) >= warnInterval {
		h.log.Warn("the history has gaps, because the disk or the CPU does not keep up; agents go on", "count", gaps-h.reported)
		h.reported, h.reportedAt = gaps, time.Now()
	}
}

func (h *Historian) write(context.Context) error {
	defer h.written.Raise()
	defer h.next.begin()()
	return h.store.Sync()
}

// repeat works whenever a signal is raised, and again every second while that fails. It warns once that has lasted a while.
func (h *Historian) repeat(ctx context.Context, signal wakeup.Signal, trouble string, work func(context.Context) error) {
	const patience = 3
	var retry <-chan time.Time
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-signal:
		case <-retry:
		}
		err := work(ctx)
		retry = nil
		if err == nil || ctx.Err() != nil {
			failures = 0
			continue
		}
		retry = time.After(time.Second)
		failures++
		if failures == patience {
			h.log.Warn(trouble, "error", err)
		}
	}
}

// View returns the history up to the present. Of the records that have yet to reach the store, it has those of one agent.
func (h *Historian) View(s history.Subject, allKeys bool) *history.View {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.drain()
	window := h.gatherer.window
	window.To = now.date() + second // the clock of the node that asks may be ahead
	if h.gatherer.lostWindow {
		window.To = window.From
	}
	return h.store.View(window, h.gatherer.pending(s, allKeys))
}

// Consult asks a view, and takes a new one if its files change meanwhile.
func Consult[A any](view func() (*history.View, error), ask func(*history.View) (A, error)) (answer A, err error) {
	err = history.ErrChanged
	for try := 0; try < viewTries && errors.Is(err, history.ErrChanged); try++ {
		var v *history.View
		if v, err = view(); err == nil {
			answer, err = ask(v)
		}
	}
	return answer, err
}

// GiveWay is [history.Store.GiveWay].
func (h *Historian) GiveWay() bool { return h.store.GiveWay() }

// Stats are a historian's figures.
type Stats struct {
	// Size is that of the files, and Written counts the bytes since the node started.
	Size, Written int64
	// Gaps counts the times that samples were left out.
	Gaps uint64
}

// Stats returns the present figures.
func (h *Historian) Stats() Stats {
	size, written := h.store.Usage()
	return Stats{Size: size, Written: written, Gaps: h.gaps.Load()}
}
