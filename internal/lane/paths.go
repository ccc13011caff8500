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
	// A calculated member is direct, and its step is a [cell.Formula].
	calculated
)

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
	n.path, n.inputs, n.cells, n.readers = direct, m.inputs, m.cells, m.readers
	n.followsUp = flushes || m.exported || m.paced || m.shadows != nil || m.shape().Traits.Has(agents.Finite)
	if agent, ok := n.agent.(cell.Calculator); ok && agent.Formula() != nil {
		n.path, n.formula = calculated, agent.Formula()
	}
}

// good brings a member's views up to date, and reports whether no input has a flag.
func (l *Lane) good(n *node) bool {
	var flags cell.Flags
	for i := range n.inputs {
		in := &n.inputs[i]
		if n.viewed && in.view != nil && !in.view.Follow() {
			in.view.Refresh(l.start, l.at.Time)
		}
		flags |= in.cell.Flags
	}
	return flags == 0
}

// stepDirect steps the members from node i on, for as long as they are due and need no more than their short paths.
// It returns the next node.
func (l *Lane) stepDirect(i int) int {
	nodes, due, now, stamp := l.nodes, l.due, l.at.Time, l.frame.Stamp
	for ; i < len(nodes) && due[i] != 0; i++ {
		n := &nodes[i]
		if n.path == calculated {
			next := l.calculate(i)
			if next > i {
				i = next - 1
				continue
			}
		}
		if n.path == general || n.last > now {
			return i
		}
		if n.viewed {
			if !l.good(n) {
				return i
			}
		} else {
			for j := range n.inputs {
				if n.inputs[j].cell.Flags != 0 {
					return i
				}
			}
		}
		l.next, due[i] = i, 0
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
		only, cells := none, n.cells
		for j := range cells {
			switch c := &cells[j]; {
			case c.Flags&(cell.Written|cell.Clearing) == 0:
			case c.Flags&(cell.Clearing|cell.Rated) == 0 && c.Kind != cell.Floats:
				c.Stamp, c.Time, c.Flags, only = stamp, now, 0, only.with(j)
			default:
				only = l.members[n.index].commitCell(j, stamp, now, 0, only)
			}
		}
		for _, r := range n.readers {
			if cells[r.attribute].ChangedAt(stamp) {
				due[r.node] = 1
			}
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

// calculate is stepDirect for calculated members. It calls no agent, so along a chain the value stays in a register.
func (l *Lane) calculate(i int) int {
	nodes, due, now, stamp := l.nodes, l.due, l.at.Time, l.frame.Stamp
	var registers [cell.Registers]float64
	var x float64
	var holder *cell.Cell // of x
	for ; i < len(nodes) && due[i] != 0; i++ {
		n := &nodes[i]
		if n.path != calculated || n.last > now || n.viewed && !l.good(n) {
			return i
		}
		if first := n.inputs[0].cell; first != holder {
			if x = first.Float; first.Flags != 0 {
				return i
			}
		}
		registers[0] = x
		for j := 1; j < len(n.inputs); j++ {
			c := n.inputs[j].cell
			if registers[j%cell.Registers] = c.Float; c.Flags != 0 {
				return i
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
			case cell.Call:
				x = op.Function(x)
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
			case cell.Power:
				x = math.Pow(x, *r)
			}
		}
		if x-x != 0 { // it is NaN or infinite
			return i
		}
		holder = &n.cells[0]
		holder.Float, holder.Stamp, holder.Time, holder.Flags = x, stamp, now, 0
		due[i], n.last = 0, now
		n.steps++
		for _, r := range n.readers {
			due[r.node] = 1
		}
		if n.followsUp {
			l.followUp(&l.members[n.index], 0)
		}
	}
	return i
}
