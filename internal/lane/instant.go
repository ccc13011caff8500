package lane

import (
	"slices"
	"time"
)

// These hold in real time.
const (
	// hindsight is how long a lane keeps a feed's older values for an instant that a silent feed
	// might still bring.
	hindsight = time.Second
	// replayWait bounds the wait for a feed's first news, and timerWait that of a timer for samples
	// that would have come before it.
	replayWait, timerWait = 2 * time.Second, 50 * time.Millisecond
	// failoverWait is how long past its end a run waits for a producer that it has lost.
	failoverWait = 4 * time.Second
)

// beginInstant starts the next instant, or records in the response what it is waiting for.
func (l *Lane) beginInstant() bool {
	if l.wakes.any.Load() {
		l.takeWakes()
	}
	at, ok := l.obvious()
	if !ok {
		if l.journal == nil {
			at, ok = l.choose()
		} else {
			at, ok = l.chooseInJournal()
		}
		if !ok {
			return false
		}
	}
	l.at, l.next, l.ticked = at, 0, false
	if l.passed.Before(at) {
		l.passed = at
	}
	l.irregular = at != l.passed || at.Index != 0 && !l.run.Virtual
	l.frame.Stamp++
	for len(l.agenda) > 0 && l.agenda[0].at == at {
		e := l.agenda[0]
		if e.clock == nil {
			l.fire(e)
			continue
		}
		l.ticked = true
		due := l.due
		for _, n := range e.clock.nodes {
			due[n] = 1
		}
		if !l.run.Virtual {
			l.measure(&e.clock.lateness)
		}
		l.agenda.move(e, Instant{Time: later(at.Time, e.clock.period)})
	}
	if !l.run.Virtual {
		l.measure(&l.lateness)
	}
	for _, f := range l.feeds {
		if f.node >= 0 && !at.Before(f.earliest()) && !f.withheld() {
			l.due[f.node] = 1
		}
	}
	return true
}

// obvious returns the next instant where there is nothing to decide: in virtual time, before the
// end, with a sample at hand on every feed. That is nearly always so.
func (l *Lane) obvious() (at Instant, ok bool) {
	if !l.run.Virtual || l.pause {
		return at, false
	}
	at = l.agenda.first()
	for _, f := range l.feeds {
		if f.head.Time == Never.Time || len(f.readers) == 0 {
			return at, false
		}
		if f.head.Before(at) {
			at = f.head
		}
	}
	return at, at.Before(l.end) || !l.final && !l.reach.Before(at)
}

// choose returns the next instant, if it may begin.
func (l *Lane) choose() (at Instant, ok bool) {
	if !l.run.Virtual && !l.pause {
		if l.awaitsRestart() {
			return at, false
		}
		l.skipOverdue()
		if !l.endLapses() {
			return at, false
		}
	}
	at, floor := l.upcoming()
	for _, f := range l.feeds {
		if len(f.readers) == 0 {
			l.catchUp(f, floor)
		}
	}
	return at, !l.pause && l.permits(at, floor) && l.ready(at) && (len(l.followers) == 0 || !l.awaitsCommit(at))
}

// upcoming returns the earliest instant that is known to hold a step, and the earliest that could.
func (l *Lane) upcoming() (at, floor Instant) {
	at, floor = l.agenda.first(), Never
	for _, f := range l.feeds {
		switch {
		case len(f.readers) == 0:
		case f.head == Never:
			floor = Min(floor, f.earliest())
		case f.withheld():
			floor = Min(floor, f.head)
		case !l.throttle || !f.canWait:
			at = Min(at, f.head)
		}
	}
	if !l.run.Virtual && len(l.feeds) > 0 {
		floor = Min(Max(floor, Instant{Time: l.now - int64(hindsight)}), Instant{Time: l.now})
	}
	return at, Min(floor, at)
}

// permits reports whether the end of the run and the clock allow an instant to begin.
func (l *Lane) permits(at, floor Instant) bool {
	end := l.end
	if !l.final && l.reach != MinInstant {
		end = Max(end, l.reach.Next())
	}
	switch {
	case !at.Before(end):
		l.checkDone(floor)
		return false
	case l.run.Virtual:
		return true
	case at.Time > l.now:
		l.resp.Due = at.Time
		return false
	}
	return l.lease == 0 || l.now < l.lease || !l.needsLease
}

// checkDone decides whether a lane that knows of no more instants before the end is done.
func (l *Lane) checkDone(floor Instant) {
	switch {
	case !l.final:
	case l.run.Virtual:
		l.resp.Done = !floor.Before(l.end)
	case l.now < l.end.Time:
		l.resp.Due = l.end.Time
	default:
		l.resp.Done = !l.throttle || l.end == MinInstant
		for _, f := range l.feeds {
			switch until := later(l.end.Time, failoverWait); {
			case len(f.readers) == 0:
			case f.earliest().Before(l.end) && (f.head != Never || !f.unreachable):
				l.resp.Done = false
			case f.unreachable && f.heard && f.mark.Before(l.end) && l.now < until:
				l.resp.Done, l.resp.Due = false, until
			}
		}
	}
}

// ready reports whether all that comes before an instant has arrived, or has been given up on.
func (l *Lane) ready(at Instant) bool {
	if !l.run.Virtual && at != l.waiting {
		l.waiting, l.since = at, l.now
	}
	for _, f := range l.feeds {
		if f.head == Never && f.earliest().Before(at) && l.awaits(f, at, l.patience(f, at), l.frame.Stamp+1) {
			return false
		}
		// A lane cannot halt within an instant. So a merger must not begin one that a shard has yet to reach,
		// for that shard may be halting too. No member comes before such a feed, so nothing else is held up.
		first := f.strict && !l.run.Virtual && f.node >= 0 && f.node < int(l.members[0].node)
		if first && f.head == Never && f.mark == at && l.awaits(f, at, f.wait, l.frame.Stamp+1) {
			return false
		}
	}
	return true
}

// patience returns how long an instant waits for a feed's earlier samples. A replay must come
// before the timers that it would have reset, but a tick keeps time regardless.
func (l *Lane) patience(f *feed, at Instant) time.Duration {
	var first event
	if l.agenda.first() == at {
		first = *l.agenda[0]
	}
	switch {
	case l.run.Virtual, first.clock != nil, len(f.readers) == 0:
		return f.wait
	case !f.heard, first.member != nil && first.member.extra.lastAt == at:
		return max(f.wait, replayWait)
	case first.member != nil && slices.ContainsFunc(f.readers, func(r reader) bool { return r.node == first.member.node }):
		return max(l.waitFor(f, at), timerWait)
	}
	return l.waitFor(f, at)
}

// awaits reports whether to go on waiting for a feed that is behind. In real time the wait starts
// when the lane turns to the instant, so that a stall of the whole machine makes nobody late. For a
// feed that has been late already it starts when the instant was due, so that the lane keeps up.
func (l *Lane) awaits(f *feed, at Instant, wait time.Duration, stamp uint64) bool {
	if l.run.Virtual {
		return true
	}
	if wait == 0 {
		return false
	}
	deadline := later(l.since, wait)
	if f.overdue != 0 && f.overdue >= stamp-1 {
		deadline = later(at.Time, wait)
	}
	if l.readClock(); l.now < deadline {
		l.resp.Due, l.resp.Awaits = deadline, at
		return true
	}
	f.overdue = stamp
	return false
}

func (l *Lane) endInstant() {
	l.next = -1
	if len(l.arrived) > 0 {
		l.followOn()
	}
	if len(l.pending) > 0 {
		for _, s := range l.pending {
			if s.feed != nil && s.feed.unreachable {
				s.setLost(true)
			}
			s.cast()
		}
		l.pending = l.pending[:0]
	}
	if len(l.finite) > 0 {
		if l.wakes.any.Load() {
			l.takeWakes()
		}
		for _, m := range l.finite {
			l.announce(m)
		}
	}
}

// announce extends the lane's reach to a finite member's next step. In real time that step may
// yet be moved, so only the last counts.
func (l *Lane) announce(m *member) {
	if n := &l.nodes[m.node]; !l.run.Virtual && m.over() && n.steps > 0 && l.reach.Time < n.last {
		l.reach = Instant{Time: n.last + 1}
	} else if next := m.nextEvent(); l.run.Virtual && next != Never && !m.over() {
		l.reach = Max(l.reach, l.endOf(next))
	}
}

// measure records, in real time, how late the lane turned to this instant.
func (l *Lane) measure(h **histogram) {
	if *h == nil {
		*h = new(histogram)
	}
	(*h).add(time.Duration(l.since - l.at.Time))
}
