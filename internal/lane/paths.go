package lane

import (
	"math"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

// A path is a way to step a member. Each has the effect of the general one, cut down to what its
// members need while their inputs are good and the instant is not a late one.
type path uint8

const (
	general path = iota
	// A direct member is running and has stepped. Nothing times, guards or saves its steps, and none of its inputs can be late.
	direct
	// A calculated member is direct, has no view and nothing to follow up, and its step is a [cell.Formula].
	calculated
)

// present stands in for the first input of a member that has none.
var present cell.Cell

// classify chooses a member's path. Call it whenever that may change.
func (l *Lane) classify(m *member) {
	n := &l.nodes[m.node]
	n.agent, n.path = m.in.Agent, general
	if n.steps == 0 || m.state != Running || m.lost || m.masked || m.outside || m.guarded || m.savesItself || l.metered(m) || l.inGap(m) || m.wasAway() {
		return
	}
	n.viewed = false
	for _, in := range m.inputs {
		if !l.run.Virtual && in.from.feed != nil && in.from.feed.wait > 0 {
			return
		}
		n.viewed = n.viewed || in.view != nil
	}
	_, flushes := n.agent.(agents.Flusher)
	n.followsUp = flushes || m.exported || m.paced || m.shadows != nil || m.shape().Traits.Has(agents.Finite)
	n.path, n.in, n.out, n.reader, n.wide = direct, &present, nil, int32(len(l.nodes)), len(m.inputs) > 1 || len(m.readers) > 1
	if len(m.inputs) > 0 {
		n.in = m.inputs[0].cell
	}
	if len(m.cells) == 1 && m.cells[0].Kind != cell.Floats {
		n.out = &m.cells[0]
	}
	if len(m.readers) > 0 {
		n.reader = m.readers[0].node
	}
	if agent, ok := n.agent.(cell.Calculator); ok && !n.viewed && !n.followsUp && agent.Formula() != nil {
		n.path, n.formula = calculated, agent.Formula()
	}
}

// good brings a member's views up to date, and reports whether no input has a flag.
func (l *Lane) good(m *member) bool {
	var flags cell.Flags
	for i := range m.inputs {
		in := &m.inputs[i]
		if in.view != nil && !in.view.Follow() {
			in.view.Refresh(l.start, l.at.Time)
		}
		flags |= in.cell.Flags
	}
	return flags == 0
}

// stepDirect steps the members from node i on, for as long as they are due and need no more than their short paths.
// It returns the next node.
func (l *Lane) stepDirect(i int) int {
	for ; i < len(l.nodes) && l.due[i] != 0; i++ {
		n := &l.nodes[i]
		if n.path == calculated {
			if next := l.calculate(i); next > i {
				i = next - 1
				continue
			}
		}
		now := l.at.Time
		if n.path == general || n.last > now {
			return i
		}
		if n.wide || n.viewed {
			if !l.good(&l.members[n.index]) {
				return i
			}
		} else if n.in.Flags != 0 {
			return i
		}
		l.next, l.due[i] = i, 0
		if n.followsUp && l.members[n.index].paced {
			l.tellPacer(&l.members[n.index])
		}
		err := n.agent.Step(agents.Tick{UnixNano: now + l.frame.Skew, Elapsed: time.Duration(now - l.start), Dt: time.Duration(now - n.last), Resumed: n.resumed})
		if err != nil || l.date != 0 {
			l.complete(&l.members[n.index], now, 0, err)
			return i + 1
		}
		n.last = now
		n.steps++
		var only written
		if c := n.out; c != nil && c.Flags == cell.Written {
			c.Stamp, c.Time, c.Flags = l.frame.Stamp, now, 0
			if l.due[n.reader] = 1; n.wide {
				l.trigger(&l.members[n.index].source)
			}
		} else {
			m := &l.members[n.index]
			only = m.commit(l.frame.Stamp, now, 0)
			l.trigger(&m.source)
		}
		if n.followsUp {
			l.followUp(&l.members[n.index], only)
		}
	}
	return i
}

// followUp does what is left of a direct member's step, once that is committed.
func (l *Lane) followUp(m *member, only written) {
	m.unflushed = true
	if only != none {
		l.spread(m, l.at.Time, only, 0)
	}
	if m.paced && m.state == Running {
		l.pace(m)
	}
}

// calculate is stepDirect for calculated members. It makes no call, so along a chain the value stays in a register.
func (l *Lane) calculate(i int) int {
	nodes, due, now, stamp := l.nodes, l.due, l.at.Time, l.frame.Stamp
	registers := &l.registers
	var x float64
	var holder *cell.Cell // of x
	for ; i < len(nodes) && due[i] != 0; i++ {
		n := &nodes[i]
		if n.path != calculated || n.last > now {
			return i
		}
		if n.in != holder {
			if x = n.in.Float; n.in.Flags != 0 {
				return i
			}
		}
		if registers[0] = x; n.wide {
			for j, in := range l.members[n.index].inputs {
				if registers[j%cell.Registers] = in.cell.Float; in.cell.Flags != 0 {
					return i
				}
			}
		}
		for j := range n.formula {
			op := &n.formula[j]
			if op.Code == cell.Line {
				x = float64(x*op.A) + op.B
				continue
			}
			switch r := &registers[op.Register%cell.Registers]; op.Code {
			case cell.Clamp: // the tests spare most values the care that min and max take over zeros
				if x <= op.A {
					x = max(x, op.A)
				}
				if x >= op.B {
					x = min(x, op.B)
				}
			case cell.DivideBy:
				x /= op.A
			case cell.Abs:
				x = math.Abs(x)
			case cell.Constant:
				x = op.A
			case cell.Load:
				x = *r
			case cell.Store:
				*r = x
			case cell.Add:
				x += *r
			case cell.Subtract:
				x -= *r
			case cell.Multiply:
				x *= *r
			case cell.Divide:
				x /= *r
			case cell.Min:
				x = min(x, *r)
			case cell.Max:
				x = max(x, *r)
			}
		}
		if x-x != 0 { // it is NaN or infinite
			return i
		}
		holder = n.out
		holder.Float, holder.Stamp, holder.Time, holder.Flags = x, stamp, now, 0
		due[i], due[n.reader], n.last = 0, 1, now
		if n.steps++; n.wide {
			for _, r := range l.members[n.index].readers {
				due[r.node] = 1
			}
		}
	}
	return i
}
