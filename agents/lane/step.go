package lane

import (
	"bytes"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/internal/cell"
)

// visit goes on through the due nodes of the instant. It returns false to wait for a feed.
func (l *Lane) visit() bool {
	nodes, due := l.nodes, l.due
	for i := l.next; i < len(nodes); {
		switch n := &nodes[i]; {
		case due[i] == 0:
			i = nextDue(due[:len(nodes)], i+1)
			continue
		case n.plain && n.in.Flags == 0 && l.at == l.passed && !l.probing && n.last <= l.at.Time:
			i = l.stepPlain(i)
			continue
		case n.index >= 0:
			l.next, due[i] = i, 0
			l.step(&l.members[n.index])
		case l.pass(l.feeds[^n.index]):
			due[i] = 0
		default:
			l.next = i
			return false
		}
		i++
	}
	return true
}

func nextDue(due []byte, from int) int {
	if len(due)-from < 8 {
		return from
	}
	if skip := bytes.IndexByte(due[from:], 1); skip >= 0 {
		return from + skip
	}
	return len(due)
}

// stepPlain steps a plain member and those that are due right after it, and returns the next node.
// It is the engine's inner loop: step and complete, cut down to what a plain member needs.
func (l *Lane) stepPlain(i int) int {
	for n := &l.nodes[i]; ; {
		now := l.at.Time
		l.next, l.due[i] = i, 0
		err := n.agent.Step(agents.Tick{UnixNano: now, Elapsed: time.Duration(now - l.start), Dt: time.Duration(now - n.last)})
		c, now := n.out, l.at.Time
		if err != nil || c.Flags != cell.Written {
			l.complete(&l.members[n.index], now, 0, err)
			return i + 1
		}
		c.Stamp, c.Time, c.Flags = l.frame.Stamp, now, 0
		n.last = now
		n.steps++
		if i++; int(n.reader) != i {
			l.due[n.reader] = 1
			if l.due[i] == 0 {
				return i
			}
		}
		if i >= len(l.nodes) {
			return i
		}
		if n = &l.nodes[i]; !n.plain || n.in.Flags != 0 || n.last > now {
			l.due[i] = 1
			return i
		}
	}
}

// rescue completes the step that has panicked, so that the instant can go on.
func (l *Lane) rescue(err error) {
	m := &l.members[l.nodes[l.next].index]
	l.leave(m)
	l.complete(m, l.stepTime(m), 0, err)
	l.next++
}

// step runs a due member, if its state and its inputs allow.
func (l *Lane) step(m *member) {
	if m.state != Running {
		l.forgo(m)
		return
	}
	n, now := &l.nodes[m.node], l.stepTime(m)
	var missing, tainted cell.Flags
	late := false
	for i := range m.inputs {
		in := &m.inputs[i]
		if in.view != nil {
			in.view.Refresh(l.start, now)
		}
		missing |= in.cell.Flags & in.needs
		tainted |= in.cell.Flags & in.taints
		late = late || !l.run.Virtual && in.from.feed != nil && in.from.feed.overdue == l.frame.Stamp
	}
	if missing != 0 || m.savesItself && !l.renewRestore(m, now) {
		return
	}
	if late {
		m.more().counters.Late++
	}
	if tainted != 0 {
		tainted = cell.Stale
	}
	tick := agents.Tick{UnixNano: now, Elapsed: time.Duration(now - l.start), Dt: time.Duration(now - n.last)}
	if n.steps == 0 {
		tick.Dt = m.shape().Period
	}
	if m.paced {
		m.extra.pacer.Begin(Instant{Time: l.at.Time - l.start, Index: l.at.Index})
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
	case m.in.Finished:
	case m.in.Spec.Keyed != nil && m.in.Spec.Keyed.Shard > 0: // the first shard has the same sample
	case m.clock == nil:
		m.more().counters.Dropped++
	case m.state == Failed && !m.stopped:
		m.more().counters.Missed++
	}
}

// complete commits what a step wrote. It does so after an error too, because readers in this lane
// can already see the values, and those in other lanes must see the same.
func (l *Lane) complete(m *member, now int64, quality cell.Flags, err error) {
	n := &l.nodes[m.node]
	n.last = now
	n.steps++
	written, last, wasLost := 0, -1, m.lost
	for i, cells := 0, m.cells; i < len(cells); i++ {
		if c := &cells[i]; c.Flags&cell.Written != 0 {
			c.Commit(l.frame.Stamp, now, quality)
			if written, last = written+1, i; c.Kind == cell.Floats {
				m.ownVector(i)
			}
		}
	}
	m.lost, m.unflushed = false, true
	if err != nil {
		l.fail(m, err)
	}
	if m.lost || wasLost {
		m.setLost(m.lost)
	}
	if written > 0 || m.lost != wasLost {
		if l.trigger(&m.source); m.shadows != nil {
			l.changed(&m.source)
		}
		if written > 1 {
			last = -1
		}
		if m.exported {
			l.emit(m, now, last)
		}
	}
	if m.paced && m.state == Running {
		l.pace(m)
	}
	if n.steps == 1 || wasLost {
		l.classify(m)
	}
}

// ownVector replaces the slice that the agent gave to Set with a copy.
func (m *member) ownVector(attribute int) {
	x := m.more()
	if x.vectors == nil {
		x.vectors = make([][]float64, len(m.cells))
	}
	x.vectors[attribute] = append(x.vectors[attribute][:0], m.cells[attribute].Floats...)
	m.cells[attribute].Floats = slices.Clip(x.vectors[attribute])
}
