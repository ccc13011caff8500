package historian

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/storage/history"
)

// A gatherer turns the events of taps into records and spans. It does no I/O and reads no clock.
type gatherer struct {
	// taps holds those that are open, with false for one that has paused.
	taps         map[*Tap]bool
	predecessors predecessors
	// window is the session's next, which has yet to get its end.
	window history.Window
	// used says that the session has had a tap, and lostWindow that the store has refused one of its windows.
	// Nothing more of it is then kept, since that window may have held the beginnings or ends of spans.
	used, lostWindow bool

	// recorded is the date up to which it has flushed, and late says that it has taken an earlier sample since.
	recorded int64
	late     bool

	// started is the date at which the process began to record.
	started int64
	// round counts the times that the queue has been drained.
	round int64

	// These have yet to be flushed.
	active []*track
	spans  map[history.Name][]history.Record
	// weight is that of the records since the last flush. Full is called when it reaches batchWeight.
	weight, batchWeight int
	full                func()

	reader lane.CaptureReader
}

// A member is an agent that is being recorded.
type member struct {
	Member
	// from is the date at which its span began, or zero if it has none now.
	from int64
	// since is that time on the clock, until its samples have caught up with it. Round is the gatherer's at that time.
	since, round int64
	// backlog is nil unless it is catching up.
	backlog *backlog
	// earliest is a date before which its span must not reach, so that a gap ends the values that it has not taken over.
	earliest int64
	// latest is the date of its last sample. Its predecessor has counted those up to the date counted.
	latest, counted int64
	// repeated is the date of its latest held values. Awaited says that they have yet to come, and asked that its
	// lane has been asked for them on its own account.
	repeated             int64
	awaited, asked, lost bool
	// track and keys hold only what has had a sample lately.
	track *track
	keys  map[string]*track
}

func (t *Tap) subject(m *member) history.Subject {
	return history.Subject{Model: t.model, Agent: m.Name}
}

func (g *gatherer) take(e *event, samples []byte) {
	t := e.tap
	switch e.kind {
	case sampled:
		g.reader.Reset(samples, t.attributes)
		for g.takeFloats(t, e.at.skew); g.reader.Next(); g.takeFloats(t, e.at.skew) {
			g.takeSample(t, e.at)
			g.checkWeight()
		}
	case opened, resumed:
		if e.kind == opened {
			g.predecessors.succeed(t)
		}
		g.taps[t], g.used = true, true
		g.beginTap(t, e.at, e.kind == opened)
	case paused:
		g.taps[t] = false
		g.endTap(t, e.at.date())
	case closed:
		delete(g.taps, t)
		g.predecessors.remember(t, e.at.date())
		g.endTap(t, e.at.date())
	}
}

func (g *gatherer) checkWeight() {
	if g.weight >= g.batchWeight {
		g.full()
	}
}

// begin starts a session, in which all spans and present values are stated again.
func (g *gatherer) begin(window history.Window, now moment) {
	g.window, g.used, g.lostWindow = window, len(g.taps) > 0, false
	for t, recording := range g.taps {
		if recording {
			g.beginTap(t, now, false)
		}
	}
}

func (g *gatherer) beginTap(t *Tap, at moment, first bool) {
	for i := range t.members {
		m := &t.members[i]
		if m.Name == "" {
			continue
		}
		m.from, m.lost = 0, false
		g.beginSpan(t, m, at)
		if first && m.Halted != 0 { // it took no step in between
			g.extendSpan(t, m, m.Halted)
		}
		g.checkWeight()
	}
	if !first {
		t.want()
	}
}

func (g *gatherer) beginSpan(t *Tap, m *member, at moment) {
	m.from, m.since, m.round, m.repeated, m.awaited = at.date(), at.time, g.round, at.date(), true
	m.backlog = nil
	g.addSpan(t, m, m.from, history.Open)
}

// extendSpan lets a member's span reach back to a date.
func (g *gatherer) extendSpan(t *Tap, m *member, date int64) {
	if from := max(date, m.earliest); from < m.from {
		g.addSpan(t, m, from, m.from)
	}
}

// withdraw empties the spans that have begun in this round.
func (g *gatherer) withdraw() {
	for t := range g.taps {
		for i := range t.members {
			if m := &t.members[i]; m.round == g.round {
				g.endSpan(t, m, m.from)
				g.checkWeight()
			}
		}
	}
}

func (g *gatherer) endAll(date int64) {
	for t := range g.taps {
		g.endTap(t, date)
	}
}

func (g *gatherer) endTap(t *Tap, date int64) {
	for i := range t.members {
		g.endSpan(t, &t.members[i], date)
		g.checkWeight()
	}
}

func (g *gatherer) endSpan(t *Tap, m *member, date int64) {
	if m.from != 0 {
		g.addSpan(t, m, m.from, date)
		m.from = 0
	}
}

func (g *gatherer) addSpan(t *Tap, m *member, from, to int64) {
	if g.spans == nil {
		g.spans = map[history.Name][]history.Record{}
	}
	name := t.subject(m).Spans()
	span := history.Span{Interval: history.Interval{From: from, To: to}, Session: g.window.Session, Epoch: m.Epoch}
	g.spans[name] = append(g.spans[name], span.Record())
	g.weight += 2
}

// wakePaused lets the lanes of paused taps find out whether there is room again, even if they are idle.
func (g *gatherer) wakePaused() {
	for t, recording := range g.taps {
		if !recording {
			t.wake()
		}
	}
}

// flush ends the window at a date, and gives it to store with its records, unless a window is lost already. It keeps
// those of the seconds that are under way, unless it is to take all. It reports false if store refuses them.
func (g *gatherer) flush(until int64, all bool, store func(history.Window, []history.Series) bool) (taken bool) {
	series := make([]history.Series, 0, len(g.spans)+len(g.active))
	for name, records := range g.spans {
		series = append(series, history.Series{Name: name, Records: records})
	}
	open := history.Interval{From: until, To: until + history.Overrun}
	if all {
		open.To = until
	}
	for _, t := range g.active {
		series = t.appendFinished(series, open)
	}
	g.window.To = max(g.window.From, until)
	taken = g.lostWindow || store(g.window, series)
	g.window.From, g.lostWindow, g.spans, g.weight = g.window.To, g.lostWindow || !taken, nil, 0
	g.recorded, g.late = until, false
	g.predecessors.expire(until)
	g.active = slices.DeleteFunc(g.active, func(t *track) bool { return t.release() })
	return taken
}

// pending returns what has yet to be flushed of a subject or, with allKeys, of its whole agent.
func (g *gatherer) pending(s history.Subject, allKeys bool) (series []history.Series) {
	if records := g.spans[s.Spans()]; records != nil {
		series = append(series, history.Series{Name: s.Spans(), Records: records})
	}
	for _, t := range g.active {
		if t.subject == s || allKeys && t.subject.Agent == s.Agent && t.subject.Model == s.Model {
			series = t.appendCopies(series)
		}
	}
	return series
}
