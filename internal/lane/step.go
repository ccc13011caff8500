package lane

import (
	"bytes"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

// visit goes on through the due nodes of the instant. It returns false to wait for a feed.
func (l *Lane) visit() bool {
	l.unixNano, l.elapsed = l.at.Time+l.frame.Skew, time.Duration(l.at.Time-l.start)
	for l.next < len(l.nodes) {
		i := l.next
		if l.due[i] == 0 {
			l.next++
			if len(l.nodes)-i > 8 {
				l.next = nextDue(l.due, i)
			}
			continue
		}
		l.visited = i
		next := i
		if l.nodes[i].path != general && !l.irregular && !l.probing {
			next = int(l.stepDirect(&l.nodes[i]).place)
		}
		if next == i {
			if !l.stepGeneral(i) {
				return false
			}
			next++
		}
		if l.capturing {
			l.capture(next)
		}
		l.next = next
	}
	return true
}

// stepGeneral visits one node. It returns false to wait for a feed.
func (l *Lane) stepGeneral(i int) bool {
	index := l.nodes[i].index
	if index < 0 && !l.pass(l.feeds[^index]) {
		return false
	}
	switch l.due[i] = 0; {
	case index < 0:
	case l.members[index].masked:
		l.stepMasked(&l.members[index])
	default:
		l.step(&l.members[index])
	}
	return true
}

// nextDue returns the first flag that is set from the given one on, or the number of flags.
func nextDue(due []byte, from int) int {
	if skip := bytes.IndexByte(due[from:], 1); skip >= 0 {
		return from + skip
	}
	return len(due)
}

// rescue completes the step that has panicked, so that the instant can go on.
func (l *Lane) rescue(err error) {
	m := &l.members[l.nodes[l.next].index]
	l.leave(m)
	l.complete(m, l.stepTime(m), 0, err)
	l.next++
	if l.capturing {
		l.capture(l.next)
	}
}

// step runs a due member, if its state and its inputs allow.
func (l *Lane) step(m *member) {
	if m.state != Running {
		l.forgo(m)
		return
	}
	if m.operated() {
		l.endOverdueForces(m)
	}
	n, now := &l.nodes[m.node], l.stepTime(m)
	l.frame.Good = false
	var all, missing, tainted cell.Flags
	late := false
	for i := range m.inputs {
		in := &m.inputs[i]
		if in.view != nil {
			in.view.Refresh(l.start, now)
		}
		all |= in.cell.Flags
		missing |= in.cell.Flags & in.needs
		tainted |= in.cell.Flags & in.taints
		late = late || !l.run.Virtual && in.from.feed != nil && in.from.feed.overdue == l.frame.Stamp
	}
	if missing == 0 && m.savesItself && !l.renewRestore(m, now) {
		return
	}
	if all&(cell.Cleared|cell.Dated)|missing != 0 {
		if all&cell.Cleared != 0 && !l.passClearing(m, now, missing != 0) || missing != 0 {
			return
		}
		l.beginDate(m, now)
	}
	if late {
		m.more().counters.Late++
	}
	if tainted != 0 {
		tainted = cell.Stale
	}
	tick := agents.Tick{UnixNano: now + l.frame.Skew + l.frame.Shift, Elapsed: time.Duration(now - l.start), Dt: l.dt(m, now), Resumed: n.resumed}
	if m.guarded {
		l.prepareUndo(m)
	}
	if m.paced {
		l.tellPacer(m)
	}
	if !l.run.Virtual && (m.guarded || l.probing || l.metered(m)) {
		l.complete(m, now, tainted, l.stepTimed(m, tick))
		l.classify(m)
		return
	}
	l.enter(m)
	err := n.agent.Step(tick)
	l.leave(m)
	l.complete(m, now, tainted, err)
}

// stepTime is the time of the instant or, for a late sample, of the member's last step.
func (l *Lane) stepTime(m *member) int64 {
	if n := &l.nodes[m.node]; n.steps > 0 {
		return max(l.at.Time, n.last)
	}
	return l.at.Time
}

// forgo counts the step that a held or failed member does not take.
func (l *Lane) forgo(m *member) {
	switch {
	case m.in.Finished, l.dueForNothing(m):
	case m.in.Spec.Keyed != nil && m.in.Spec.Keyed.Shard > 0: // the first shard counts for all
	case m.clock == nil:
		m.more().counters.Dropped++
	case m.state == Failed && !m.stopped:
		m.more().counters.Missed++
	}
}

// written is the index of the one attribute that a step wrote, or none, or several. It is withClearing
// if the step has cleared any.
type written int

const none, several, withClearing written = -1, -2, -3

func (w written) with(attribute int) written {
	if w == none {
		return written(attribute)
	}
	return min(w, several)
}

// complete commits what a step wrote, unless it has failed.
func (l *Lane) complete(m *member, now int64, quality cell.Flags, err error) {
	if m.outside {
		err = l.steppedOutside(m, now, err)
	}
	n, wasLost, wasInGap := &l.nodes[m.node], m.lost, l.inGap(m)
	// A keyed member has undone the steps of its instances that failed, and the others' count.
	failed := err != nil && !ofInstances(err)
	if failed || wasLost || wasInGap {
		l.noteAbsence(m, now, failed)
	}
	wasAway, silence := m.wasAway(), Gap{}
	if wasAway {
		silence = m.silence(now)
	}
	if l.irregular && !m.exported && !l.run.Virtual { // as emit would
		m.position.At = Max(Max(l.at, Instant{Time: now}), l.positionOf(&m.source).At.Next())
	}
	n.last = now
	n.steps++
	m.lost, m.unflushed = failed, true
	if m.lost {
		l.undo(m)
	}
	only := l.commit(m, now, quality)
	var flags byte
	if l.date|l.frame.Date != 0 {
		flags = l.endDate(m)
	}
	if err != nil {
		l.fail(m, err, l.hadSample(m))
	}
	if m.lost || wasLost {
		m.setLost(m.lost)
	}
	if wasAway && only != none {
		flags |= l.endAbsence(m, silence)
	}
	if only != none || m.lost != wasLost {
		l.trigger(&m.source)
		if m.shadows != nil || m.exported {
			l.spread(m, now, only, flags)
		}
	}
	if m.paced && m.state == Running {
		l.pace(m)
	}
	if n.steps == 1 || wasLost || m.lost || wasInGap || wasAway {
		l.classify(m)
	}
}

// spread takes what a member has committed to its delayed readers, and to other lanes.
func (l *Lane) spread(m *member, now int64, only written, flags byte) {
	if m.shadows != nil {
		l.changed(&m.source)
	}
	if m.exported {
		l.emit(m, now, only, flags)
	}
}

// commit stamps the attributes that a step wrote or cleared.
func (m *member) commit(stamp uint64, now int64, quality cell.Flags) written {
	only := none
	for i, cells := 0, m.cells; i < len(cells); i++ {
		switch c := &cells[i]; {
		case c.Flags&(cell.Written|cell.Clearing) == 0:
		case c.Flags&cell.Written != 0:
			c.Commit(stamp, now, quality)
			if c.Kind == cell.Floats {
				m.ownVector(i)
			}
			only = only.with(i)
		default:
			c.Settle(stamp, now, quality)
			only = withClearing
		}
	}
	return only
}

// ownVector replaces the slice that the agent has just given to Set with a copy.
func (m *member) ownVector(attribute int) {
	x, c := m.more(), &m.cells[attribute]
	if x.vectors == nil {
		x.vectors = make([][]float64, len(m.cells))
	}
	x.vectors[attribute] = append(x.vectors[attribute][:0], c.Floats...)
	c.Floats = slices.Clip(x.vectors[attribute])
}
