package lane

import (
	"errors"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/host"
	"github.com/tsdlplatform/tsdl-platform/agents/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/agents/internal/keyed"
)

const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 10 * time.Second
	// healthy is how long after a restart a failure no longer lengthens the back-off.
	healthy = 30 * time.Second
	// maxFailures bounds the failures described in one response. The counters have them all.
	maxFailures   = 16
	flushInterval = 50 * time.Millisecond
)

// Backoff returns the wait before a restart, given the last wait and how long ago it ended.
func Backoff(last, ago time.Duration) time.Duration {
	if last == 0 || ago > healthy {
		return minBackoff
	}
	return min(2*last, maxBackoff)
}

// settle puts a member in its first state.
func (l *Lane) settle(m *member) {
	switch {
	case m.stopped:
		l.shutDown(m)
		l.cancelEvents(m)
		m.setLost(true)
	case !m.in.Running():
		l.shutDown(m)
		l.scheduleRestart(m, l.present())
		m.setLost(true)
	case m.in.Finished:
		m.state = Completion
		l.cancelEvents(m)
	default:
		m.state = Running
		if m.shape().Writes != "" { // restarted without state, it would replace its file
			m.more().restore = l.saveState(m)
		}
		l.hold(m, m.plan.Held)
	}
}

// fail applies the member's policy. The caller passes on that the member is lost.
func (l *Lane) fail(m *member, err error) {
	_, fatal := errors.AsType[agents.FatalError](err)
	fatal = fatal || m.plan.Policy == Escalate
	keys, _ := errors.AsType[keyed.Failures](err)
	m.more().counters.Failures += max(keys.Count, 1)
	if fatal || len(l.resp.Failures) < maxFailures {
		l.resp.Failures = append(l.resp.Failures, Failure{Agent: m.name, Message: m.in.Conceal(err).Error(), Fatal: fatal})
	}
	if (m.plan.Policy == Resume || keys.Count > 0) && !fatal && m.in.Running() {
		return
	}
	l.shutDown(m)
	if m.stopped = fatal || m.plan.Policy == Stop || m.in.Finished; m.stopped {
		l.cancelEvents(m)
		l.yield = true
	} else {
		l.scheduleRestart(m, l.present())
	}
}

// present is the time from which a back-off runs.
func (l *Lane) present() int64 {
	if l.run.Virtual {
		return max(l.at.Time, l.start)
	}
	return l.readClock()
}

func (l *Lane) shutDown(m *member) {
	m.state, m.lost, l.nodes[m.node].path = Failed, true, general
	l.enter(m)
	_ = m.in.Close(false) // the failure that led here is the one to report
	l.leave(m)
}

func (l *Lane) scheduleRestart(m *member, now int64) {
	x := m.more()
	x.backoff = Backoff(x.backoff, time.Duration(now-x.restarted))
	x.restarted = later(now, x.backoff)
	l.agenda.move(&x.retry, Instant{Time: x.restarted})
}

// restart starts a failed member again from its last checkpoint. Its attributes stay as its
// readers know them, and count as lost until it has stepped.
func (l *Lane) restart(m *member) {
	known := make([]cell.Cell, len(m.cells))
	copy(known, m.cells)
	l.enter(m)
	err := m.in.Restart(m.extra.restore)
	l.leave(m)
	copy(m.cells, known)
	m.findPacer()
	if l.nodes[m.node].agent = m.in.Agent; err != nil {
		l.fail(m, err)
	} else if !m.in.Finished {
		m.state = Running
		if l.unpark(m, l.endOf(l.at).Next()); m.paced {
			l.pace(m)
		}
		l.hold(m, m.plan.Held)
	}
}

// renewRestore takes a checkpoint for restarts if one is due, and reports whether the member is still well.
func (l *Lane) renewRestore(m *member, now int64) bool {
	if x := m.more(); now >= x.saveAt {
		interval := max(l.run.Checkpoint, 1)
		x.saveAt = later(now, interval-time.Duration(now-l.start)%interval)
		x.restore = l.saveState(m)
	}
	return m.state == Running
}

// saveState returns the member's state or, if that cannot be had, its last checkpoint.
func (l *Lane) saveState(m *member) []byte {
	var state []byte
	saved := m.in.Running() && l.tend(m, func() (err error) {
		state, err = m.in.Save()
		return err
	})
	if !saved {
		return m.more().restore
	}
	return state
}

// tend calls one of the agent's methods other than Step, and reports whether that went well.
func (l *Lane) tend(m *member, call func() error) bool {
	l.enter(m)
	err := host.Guard(call)
	l.leave(m)
	if err == nil {
		return true
	}
	if l.fail(m, err); m.lost {
		m.setLost(true)
		l.changed(&m.source)
		if m.exported {
			l.emitPresent(m)
		}
	}
	return false
}

// flush flushes the members that have stepped, unless it has just done so.
func (l *Lane) flush() {
	next := l.flushed + int64(flushInterval)
	for _, m := range l.flushers {
		switch {
		case !m.unflushed || !m.in.Running():
		case l.now < next:
			l.resp.Due = min(l.resp.Due, next)
		default:
			m.unflushed, l.flushed = false, l.now
			l.tend(m, m.in.Agent.(agents.Flusher).Flush)
		}
	}
}

// obey carries out the pending commands.
func (l *Lane) obey() {
	for _, c := range l.commands {
		switch m := &l.members[c.Member]; c.Verb {
		case Hold, Release:
			m.plan.Held = c.Verb == Hold
			l.hold(m, m.plan.Held)
		case Export:
			l.export(m)
		case Unexport:
			l.unexport(m)
		}
	}
	if len(l.commands) > 0 {
		l.commands, l.resp.Due = l.commands[:0], 0
		l.findUpstream()
	}
}

func (l *Lane) hold(m *member, held bool) {
	switch {
	case held && m.state == Running:
		m.state = Holding
	case !held && m.state == Holding:
		m.state = Running
		l.unpark(m, l.soonest())
	default:
		return
	}
	if holder, ok := m.in.Agent.(agents.Holder); ok {
		l.tend(m, func() error { return holder.Hold(held) })
	}
	l.classify(m)
}
