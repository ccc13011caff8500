package lane

import (
	"errors"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/keyed"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 10 * time.Second
	// healthy is how long after a restart a failure no longer lengthens the back-off.
	healthy = 30 * time.Second
	// maxFailures bounds the failures described in one response, but for each member's first. The counters have them all.
	maxFailures = 16
	// isolationTime bounds how long a lane stands still for a member to be given a lane of its own.
	isolationTime = 80 * time.Millisecond
)

// Backoff returns the wait before a restart, given the last wait and how long ago it ended.
func Backoff(last, ago time.Duration) time.Duration {
	if last == 0 || ago > healthy {
		return minBackoff
	}
	return min(2*last, maxBackoff)
}

// skips reports whether an [agents.SampleError] costs no more than its sample.
func skips(p spec.Policy) bool { return p == spec.Restart || p == spec.Resume }

// prepareUndo keeps what a step may change. The platform's own classes are mostly spared it, since they
// fail before they change anything.
func (l *Lane) prepareUndo(m *member) {
	l.before = append(l.before[:0], m.in.Cells...)
	if !m.undoes {
		return
	}
	if x := m.more(); len(x.restore) <= host.MaxUndo {
		if state, err := m.in.AppendState(x.undo[:0], m.in.Agent); err == nil { // the next checkpoint reports it
			x.undo, x.restore = state, state
		}
	}
}

// undo takes back what a failed step has written.
func (l *Lane) undo(m *member) {
	if m.guarded {
		copy(m.in.Cells, l.before)
	}
	for i := range m.in.Cells {
		m.in.Cells[i].Flags &^= cell.Written | cell.Rated | cell.Clearing
	}
}

// hadSample reports whether an input has triggered the step under way.
func (l *Lane) hadSample(m *member) bool {
	return m.clock == nil && slices.ContainsFunc(m.inputs, func(in input) bool { return !in.delayed && in.cell.Stamp == l.frame.Stamp })
}

func ofInstances(err error) bool {
	_, ok := errors.AsType[keyed.Failures](err)
	return ok
}

// fail applies the member's policy. The caller passes on that the member is lost.
func (l *Lane) fail(m *member, err error, atSample bool) {
	_, fatal := errors.AsType[agents.FatalError](err)
	_, skipped := errors.AsType[agents.SampleError](err)
	fatal = fatal || m.plan.Policy == spec.Escalate
	skipped = skipped && !fatal && skips(m.plan.Policy) && m.in.Running()
	instances, partial := errors.AsType[keyed.Failures](err)
	switch counters := &m.more().counters; {
	case partial:
		counters.Failures += instances.Count
	case skipped:
		counters.Skipped++
	default:
		counters.Failures++
	}
	described := m.extra.described < len(l.resp.Failures) && l.resp.Failures[m.extra.described].Agent == m.name()
	if fatal || !described || len(l.resp.Failures) < maxFailures {
		m.extra.described = len(l.resp.Failures)
		l.resp.Failures = append(l.resp.Failures, Failure{Agent: m.name(), Message: m.in.Conceal(err).Error(), Fatal: fatal, Skipped: skipped})
	}
	if observer := l.run.Observer; observer != nil && !skipped && (!partial || instances.Count > 0) {
		observer.Failure(m.name(), m.in.Conceal(err).Error(), l.failedAt())
	}
	if (m.plan.Policy == spec.Resume || partial || skipped) && !fatal && m.in.Running() {
		return
	}
	l.shutDown(m)
	if m.stopped = fatal || m.plan.Policy == spec.Stop || m.in.Finished; m.stopped {
		l.cancelEvents(m)
		l.yield = true
	} else {
		l.scheduleRestart(m, atSample)
	}
}

// failedAt returns the time of the latest instant, or zero before the first.
func (l *Lane) failedAt() int64 {
	if l.at.Time < l.start {
		return 0
	}
	return l.at.Time
}

func (l *Lane) shutDown(m *member) {
	m.state, m.lost, l.nodes[m.node].path = Failed, true, general
	l.suspend(m, l.now)
	l.enter(m)
	_ = m.in.Close(false) // the failure that led here is the one to report
	l.leave(m)
}

// scheduleRestart chooses a time that costs a triggered member no sample. Samples can wait only in
// links, so a member that shares its lane restarts before the next one, or asks for a lane of its own.
func (l *Lane) scheduleRestart(m *member, atSample bool) {
	x, now := m.more(), max(l.at.Time, l.start)
	if !l.run.Virtual {
		now = l.decide(m, Instant{Time: l.readClock()}).Time
	}
	x.backoff = Backoff(x.backoff, time.Duration(now-x.restarted))
	x.restarted = later(now, x.backoff)
	at, shares := Instant{Time: x.restarted}, len(l.members) > 1
	switch {
	case atSample && (shares || l.run.Virtual):
		at = l.at.Next()
	case atSample: // a run of bad samples must not leave it further and further behind
		at.Time = min(at.Time, later(l.at.Time, maxBackoff))
	}
	l.agenda.move(&x.retry, at)
	if triggered := m.shape().Period == 0 && len(m.inputs) > 0; triggered && shares && !l.run.Virtual && !m.isolated && (!atSample || x.backoff > minBackoff) {
		m.isolated, l.yield, l.resp.Slow = true, true, append(l.resp.Slow, int(m.index))
		if !atSample {
			l.isolating = later(now, isolationTime)
		}
	}
}

// awaitsRestart reports whether the lane must leave its samples where they are, in real time. It
// restarts a sole member between two instants, since those of the waiting samples are earlier.
func (l *Lane) awaitsRestart() bool {
	if l.now < l.isolating {
		l.resp.Due = l.isolating
		return true
	}
	m := &l.members[0]
	if m.state != Failed || m.stopped || m.clock != nil || len(l.members) > 1 || len(l.feeds) == 0 || l.gaveUp {
		return false
	}
	ending := l.final && l.now >= l.end.Time
	if ending && !slices.ContainsFunc(l.feeds, func(f *feed) bool { return f.head.Before(l.end) }) {
		return false
	}
	if ending || l.now >= m.extra.retry.at.Time {
		l.agenda.move(&m.extra.retry, Never)
		l.restart(m)
		if l.gaveUp = ending && m.state == Failed; m.state != Failed || m.stopped || l.gaveUp {
			return false
		}
	}
	l.resp.Stalled, l.resp.Due = true, m.extra.retry.at.Time
	if l.final {
		l.resp.Due = min(l.resp.Due, l.end.Time)
	}
	return true
}

// restart starts a failed member again from the state that it last saved. Its attributes stay as its
// readers know them, and count as lost until it has stepped.
func (l *Lane) restart(m *member) {
	known := slices.Clone(m.in.Cells)
	l.enter(m)
	err := m.in.Restart(slices.Clone(m.extra.restore))
	l.leave(m)
	copy(m.in.Cells, known)
	m.findPacer()
	if l.nodes[m.node].agent = m.in.Agent; m.outside {
		err = l.restartedOutside(m, err)
	}
	if err != nil {
		l.fail(m, err, false)
	} else if !m.in.Finished {
		m.state = Running
		l.unpark(m, l.endOf(l.at).Next())
		if m.paced {
			l.pace(m)
		}
		l.goOn(m, false)
	}
}
