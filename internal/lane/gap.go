package lane

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// longGap is the shortest move, failover or restart that counts as a gap.
const longGap = 10 * time.Second

// A Gap is a time in which an agent was not running. Only real time has any.
type Gap struct{ From, To int64 }

func (g Gap) length() time.Duration { return time.Duration(g.To - g.From) }

// suspend notes that a member has not been running since the given time, unless it knows of an earlier one.
func (l *Lane) suspend(m *member, since int64) {
	if !l.run.Virtual && m.more().suspended == 0 {
		m.extra.suspended = since
	}
}

// resume notes that a member runs again. If it was stopped or held, even a short while is a gap.
func (l *Lane) resume(m *member, stopped bool) {
	if m.extra == nil || m.extra.suspended == 0 {
		return
	}
	gap := Gap{From: m.extra.suspended, To: l.now}
	m.extra.suspended = 0
	if gap.length() > 0 && stopped || gap.length() >= longGap {
		l.addGap(m, gap)
	}
}

// resumeRestored resumes a member that has just been restored. A button keeps its timer: it may have given
// the pulses that were due since its checkpoint, and only at the same instants do readers know them as repeats.
func (l *Lane) resumeRestored(m *member, stopped bool) {
	if m.extra == nil {
		return
	}
	timer := m.extra.timer.at
	l.resume(m, stopped)
	if m.extra.timer.at != timer && m.in.Spec.Class == spec.ButtonClass {
		l.agenda.move(&m.extra.timer, timer)
	}
	if m.operated() {
		l.scheduleOperation(m.extra.operations)
	}
}

// addGap joins a gap with any that the member has yet to step past. A timer within it waits for its end.
func (l *Lane) addGap(m *member, gap Gap) {
	if l.run.Virtual {
		return
	}
	n, x := &l.nodes[m.node], m.more()
	if old := x.gap; old.To >= gap.From {
		gap = Gap{From: min(old.From, gap.From), To: max(old.To, gap.To)}
	} else if old.To > n.last {
		gap.From -= old.To - max(old.From, n.last)
	}
	x.gap, n.resumed, n.path = gap, time.Duration(gap.To-l.start), general
	if end := (Instant{Time: gap.To}); x.timer.at.Before(end) {
		l.agenda.move(&x.timer, end)
	}
}

// inGap reports whether a member has yet to step past its latest gap.
func (l *Lane) inGap(m *member) bool { return m.extra != nil && l.nodes[m.node].last < m.extra.gap.To }

// dt returns the time since a member's last step, less its gap. Samples that have waited through the
// gap keep their spacing, so only a step that spans much of it leaves anything out.
func (l *Lane) dt(m *member, now int64) time.Duration {
	n := &l.nodes[m.node]
	if n.steps == 0 {
		return m.shape().Period
	}
	dt := time.Duration(now - n.last)
	if !l.inGap(m) {
		return dt
	}
	gap := m.extra.gap
	spanned := time.Duration(min(now, gap.To) - max(n.last, gap.From))
	if spanned < min(gap.length()/2, longGap) {
		return dt
	}
	return max(dt-spanned, min(dt, m.shape().Period))
}
