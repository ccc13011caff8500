package signal

import (
	"math"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// This file lets a window's span go by the samples' own times, which may come in bursts and out of order.

const (
	// maxGrace bounds how long the clock waits past the end of a span, unless the model asks for more.
	maxGrace = 5 * time.Second
	// minSetBack is the fewest late samples in a row that can show that the device's clock was set back.
	minSetBack = 3
	// minLeap is how far beyond the next span a time must be, to count as a leap of the device's clock.
	minLeap = time.Minute
	// backlogWait is how long after a gap the clock closes no span, so that a broker can deliver what it has kept.
	backlogWait = time.Minute
)

// ownTime relates the device's clock to the run's. The window's times go on from the run's where the
// first sample with its own time came. Between samples, the device's clock is taken to run like ours.
type ownTime struct {
	On bool
	// Base is the device's date at the window's time zero, in Unix nanoseconds.
	Base int64
	// Newest is the latest time of any sample, and Lead how far that was ahead of the run when it came.
	Newest, Lead time.Duration
	// Ahead holds, in order, the samples beyond the tumbling span that is open.
	Ahead []timedSample
	// Stragglers counts the late samples in a row, of which the first came at Since.
	Stragglers int
	Since      time.Duration
	// Leapt says that the latest sample that was not late was a leap.
	Leapt bool
	// BacklogDue is the time of the run by which the samples of the latest gap should have come.
	BacklogDue time.Duration
}

type timedSample struct {
	At    time.Duration
	X     float64
	Valid bool
}

// fitOwnTime adapts the saved state to parameters that may have changed.
func (w *window) fitOwnTime() {
	if !w.tumbling || w.Span == 0 || w.clocked {
		w.env.Drop(len(w.Own.Ahead))
		w.Own.Ahead = nil
	}
	if w.Own.On && (w.Span == 0 || w.clocked) {
		for i := range w.Saved.Times {
			w.Saved.Times[i] -= w.Own.Lead
		}
		w.leaveOwnTime()
	}
}

func (w *window) leaveOwnTime() {
	if w.Alignment.Grid != "" { // the open span keeps its date
		w.Alignment.Base += int64(w.Own.Lead)
	}
	w.Opened, w.Review, w.Own = w.Opened-w.Own.Lead, 0, ownTime{}
}

// followsOwnTime begins to go by the device's clock, or ends that at a sample without a time that finds
// the window empty. It reports which clock holds.
func (w *window) followsOwnTime(t agents.Tick) bool {
	switch {
	case w.clocked:
	case !w.Own.On:
		w.Own = ownTime{On: true, Base: t.UnixNano - int64(t.Elapsed), Newest: t.Elapsed}
		// Stragglers may be older than the first sample.
		if w.grid != nil && w.filled() == 0 {
			w.fitted = false
		} else if w.Seen == 0 {
			w.Opened = t.Elapsed - (w.Late+w.Span-1)/w.Span*w.Span
		}
	case w.X.Fresh() && !w.X.HasOwnTime() && w.filled()+len(w.Own.Ahead) == 0:
		w.leaveOwnTime()
	}
	return w.Own.On
}

func (w *window) stepByOwnTime(t agents.Tick) {
	now := t.Elapsed + w.Own.Lead
	if t.Resumed > 0 {
		w.Own.BacklogDue = t.Resumed + backlogWait
	}
	if w.base = w.Own.Base; w.grid != nil {
		w.align(w.Own.Newest - w.Late)
	}
	switch {
	case w.tumbling && w.env.Ending():
		w.skipEmptySpans(w.Own.Newest)
		w.closeSpan()
		w.env.Drop(len(w.Own.Ahead))
		w.Own.Ahead = nil
	case w.tumbling && w.X.Fresh():
		if at, ok := w.admit(t, w.Opened); ok {
			w.place(timedSample{At: at, X: w.X.Get(), Valid: w.X.Valid()})
		}
		w.closeUpTo(w.Own.Newest - w.Late)
	case w.tumbling && w.filled()+len(w.Own.Ahead) > 0 && t.Elapsed < w.Own.BacklogDue:
		w.closeUpTo(w.Own.Newest - w.Late)
	case w.tumbling && w.filled()+len(w.Own.Ahead) > 0:
		w.closeUpTo(max(w.Own.Newest-w.Late, now-w.grace()))
	case w.tumbling:
	case !w.X.Fresh():
		w.setTime(now)
		w.review(now)
	default:
		if _, ok := w.admit(t, w.Own.Newest-w.Span+1); ok {
			w.setTime(w.Own.Newest)
			w.slide(w.Own.Newest)
		}
		w.planReview()
	}
}

// admit returns the time of the fresh sample, and false if that is before the earliest that can be used.
// A device whose samples stay late for a whole span has had its clock set back, and the window follows it.
func (w *window) admit(t agents.Tick, earliest time.Duration) (at time.Duration, ok bool) {
	o := &w.Own
	now := max(t.Elapsed+o.Lead, earliest)
	if at = now; w.X.HasOwnTime() {
		at = time.Duration(t.UnixNano - o.Base)
	}
	if at < earliest {
		if o.Stragglers++; o.Stragglers == 1 {
			o.Since = t.Elapsed
		}
		if o.Stragglers < minSetBack || t.Elapsed-o.Since < w.Span+w.Late {
			w.env.Late(1)
			return at, false
		}
		at = now
		w.setBack(now, t.UnixNano)
	}
	// One leap may be a wrong time, so only a second in a row closes the spans before it.
	leaps := w.tumbling && at-now-minLeap > w.Span+w.Late
	doubtful := leaps && !o.Leapt
	o.Stragglers, o.Leapt = 0, leaps
	if at >= o.Newest && !doubtful {
		o.Newest, o.Lead = at, at-t.Elapsed
	}
	return at, true
}

// setBack gives the present time an earlier date. Aligned spans go on from that date.
func (w *window) setBack(now time.Duration, date int64) {
	if w.grid != nil {
		w.closeSpan()
		w.env.Drop(len(w.Own.Ahead))
		w.Own.Ahead, w.fitted = nil, false
	}
	w.Own.Base = date - int64(now)
	if w.base = w.Own.Base; w.grid != nil {
		w.align(now - w.Late)
	}
}

// place puts a sample in the open span, or among those that are ahead of it.
func (w *window) place(s timedSample) {
	ahead := w.Own.Ahead
	switch {
	case s.At-w.Opened < w.length && s.Valid:
		w.push(s.At, s.X, w.Limit)
	case s.At-w.Opened < w.length:
		w.omit()
	case len(ahead) >= w.Limit:
		w.env.Drop(1)
	default:
		i := len(ahead)
		for i > 0 && ahead[i-1].At > s.At {
			i--
		}
		w.Own.Ahead = slices.Insert(ahead, i, s)
	}
}

// closeUpTo writes the first span with samples, if it ends by the given time. Others take further steps.
func (w *window) closeUpTo(horizon time.Duration) {
	if w.skipEmptySpans(horizon); w.filled() > 0 && horizon-w.Opened >= w.length {
		w.closeSpan()
		w.skipEmptySpans(w.Own.Newest - w.Late)
	}
	w.planClosing()
}

func (w *window) closeSpan() {
	end := w.Opened + w.length
	w.setTime(end)
	w.tumble()
	w.open(end)
}

// skipEmptySpans moves an empty window on to the span of the horizon or of the next sample, whichever is
// earlier, and takes in that span's samples.
func (w *window) skipEmptySpans(horizon time.Duration) {
	ahead := w.Own.Ahead
	if len(ahead) > 0 {
		horizon = min(horizon, ahead[0].At)
	}
	if w.filled() == 0 && horizon-w.Opened >= w.length {
		w.open(w.spanOf(horizon))
	}
	n := 0
	for ; n < len(ahead) && ahead[n].At-w.Opened < w.length; n++ {
		w.place(ahead[n])
	}
	if n > 0 {
		w.Own.Ahead = slices.Delete(ahead, 0, n)
	}
}

// planClosing asks for the step that closes the first span with samples, should no sample do so before.
func (w *window) planClosing() {
	end := w.Opened + w.length
	switch {
	case w.filled() > 0:
	case len(w.Own.Ahead) > 0:
		next := w.spanOf(w.Own.Ahead[0].At)
		end = next + w.lengthAt(next)
	default:
		w.env.CancelWake()
		return
	}
	if end <= w.Own.Newest-w.Late {
		w.wakeAt(w.Own.Newest) // which has been reached
	} else {
		w.wakeAt(max(end+w.grace(), w.Own.BacklogDue+w.Own.Lead))
	}
}

// grace is how long the clock waits for a span's last samples, whose delays vary.
func (w *window) grace() time.Duration { return max(w.Late, min(w.Span/10, maxGrace)) }

// wakeAt asks for a step at one of the window's times.
func (w *window) wakeAt(at time.Duration) {
	if at < math.MaxInt64+min(w.Own.Lead, 0) {
		at -= w.Own.Lead
	}
	w.env.WakeAt(at)
}

func (w *window) setTime(at time.Duration) {
	w.now = at
	w.env.SetTime(time.Unix(0, w.Own.Base+int64(at)))
}
