package lane

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

// Go keeps no value in a register across a call, not even one that is seldom made. So the loops of this file make few
// or none, and read from the lane what they could have kept in a variable.

// stepDirect steps the members from a node on, for as long as they are due and need no more than their short paths.
// It returns the next node.
func (l *Lane) stepDirect(n *node) *node {
	l.frame.Good = true
	for *n.due != 0 {
		if n.path != direct {
			if n.path == general {
				return n
			}
			if next := l.calculate(n); next != n {
				n = next
				continue
			}
		}
		if n.prepares {
			if !l.prepare(n.member) {
				return n
			}
		} else if v := n.view; v != nil && !v.Follow() {
			v.Refresh(l.start, l.at.Time)
		}
		dt := l.at.Time - n.last
		if dt < 0 || n.in[0].Flags|n.in[1].Flags != 0 {
			return n
		}
		l.next, *n.due = int(n.place), 0
		err := n.agent.Step(agents.Tick{UnixNano: l.unixNano, Elapsed: l.elapsed, Dt: time.Duration(dt), Resumed: n.resumed})
		if err != nil || l.date != 0 {
			l.complete(n.member, l.at.Time, 0, err)
			return n.next()
		}
		n.last = l.at.Time
		n.steps++
		if c := n.out; c.WrittenGood() {
			c.Stamp, c.Time, c.Flags = l.frame.Stamp, n.last, 0
			if *n.readers[0], *n.readers[1] = 1, 1; n.shadow != nil {
				n.shadow.CopyScalar(c)
			}
			if !n.concludes && (!n.several || cell.Untouched(n.member.cells, 1)) {
				n = n.next()
				continue
			}
		}
		l.conclude(n)
		n = n.next()
	}
	return n
}

// prepare readies a member for its step, unless an input has a flag. It reports whether it has.
func (l *Lane) prepare(m *member) bool {
	if m.viewed {
		l.refreshViews(m)
	}
	good := allGood(m.inputs)
	if good && m.paced {
		l.tellPacer(m)
	}
	return good
}

func (l *Lane) refreshViews(m *member) {
	for i := range m.inputs {
		if v := m.inputs[i].view; v != nil && !v.Follow() {
			v.Refresh(l.start, l.at.Time)
		}
	}
}

func allGood(inputs []input) bool {
	var flags cell.Flags
	for i := range inputs {
		flags |= inputs[i].cell.Flags
	}
	return flags == 0
}

// conclude does what is left of a direct member's step, whose first attribute may have been committed.
func (l *Lane) conclude(n *node) {
	m := n.member
	if m.exported {
		if only := m.commit(l.frame.Stamp, n.last, 0); only != none {
			l.emit(m, n.last, only, 0)
		}
	} else if !commitGood(m.cells, l.frame.Stamp, n.last) {
		m.commit(l.frame.Stamp, n.last, 0)
	}
	l.trigger(&m.source)
	if m.shadows != nil {
		l.castWritten(m)
	}
	if n.followsUp {
		if m.unflushed = true; m.paced && m.state == Running {
			l.pace(m)
		}
	}
}

// commitGood commits attributes until it meets a vector, or one that is stale or cleared. It reports whether there was none.
func commitGood(cells []cell.Cell, stamp uint64, now int64) bool {
	for i := range cells {
		c := &cells[i]
		if c.Flags&(cell.Written|cell.Clearing) == 0 {
			continue
		}
		if !c.WrittenGood() || c.Kind == cell.Floats {
			return false
		}
		c.Stamp, c.Time, c.Flags = stamp, now, 0
	}
	return true
}

// castWritten passes a step's values on to delayed readers. If those have all had their turn, that need not wait for the instant's end.
func (l *Lane) castWritten(m *member) {
	for i, shadow := range m.shadows {
		if c := &m.cells[i]; shadow != nil && c.ChangedAt(l.frame.Stamp) {
			if m.node < m.lastDelayed || !shadow.CopyScalar(c) {
				l.changed(&m.source)
				return
			}
		}
	}
}
