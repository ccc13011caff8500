package lane

import (
	"math"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

// calculate is stepDirect for calculated members. Along a chain of them, the value stays in one of the processor's registers.
// It returns the first node that it has not stepped, and of which it has then changed nothing.
func (l *Lane) calculate(n *node) *node {
	var x float64
	var holder *cell.Cell // of x
nodes:
	for ; n.path == calculated && *n.due != 0; n = n.next() {
		if n.in[0] != holder {
			first := n.in[0]
			if n.prepares {
				first = l.gather(n)
			}
			if first == nil || first.Flags != 0 {
				return n
			}
			x = first.Float
		}
		if n.last > l.at.Time {
			return n
		}
		f := n.formula
		if len(f.Ops) > 0 {
			if l.registers[0], l.registers[1] = x, n.in[1].Float; n.in[1].Flags != 0 {
				return n
			}
			for j := uint(0); j < uint(len(f.Ops)); j++ {
				op := &f.Ops[j]
				switch r := &l.registers[op.Register%cell.Registers]; op.Code {
				case cell.Line:
					x = float64(x*op.A) + op.B
				case cell.Clamp:
					x = cell.Limit(x, op.A, op.B)
				case cell.DivideBy:
					x /= op.A
				case cell.Abs:
					x = math.Abs(x)
				case cell.Constant:
					x = op.A
				case cell.Elapsed:
					x = l.elapsed.Seconds()
				case cell.Dt:
					x = time.Duration(l.at.Time - n.last).Seconds()
				case cell.Load:
					x = *r
				case cell.Store:
					*r = x
				case cell.Result:
					if *r = x; !finite(x) {
						return n
					}
				case cell.Add:
					x += float64(*r * op.A)
				case cell.Multiply:
					x *= *r
				case cell.Divide:
					x /= *r
				case cell.Min:
					x = min(x, *r)
				case cell.Max:
					x = max(x, *r)
				case cell.Call:
					x = f.Functions[op.N](x, *r)
				case cell.Whole:
					if exact := -cell.MaxWhole < x && x < cell.MaxWhole; !exact {
						return n
					}
					x = float64(int64(x))
				case cell.Remainder:
					divisor := int64(*r + op.B)
					if divisor == 0 {
						return n
					}
					x = float64(int64(x) % divisor)
				case cell.Compare:
					x = compare(x, *r+op.B, op.N)
				case cell.Skip:
					j += uint(op.N)
				case cell.SkipIf:
					if x > 0 {
						j += uint(op.N)
					}
				case cell.SkipUnless:
					if x <= 0 {
						j += uint(op.N)
					}
				case cell.When:
					if x <= 0 {
						holder, *n.due, n.last = nil, 0, l.at.Time
						n.steps++
						continue nodes
					}
				}
			}
		}
		if x = float64(x*f.Scale) + f.Offset; !finite(x) {
			return n
		}
		n.last, *n.due = l.at.Time, 0
		if n.steps++; n.forks {
			if *n.readers[1] = 1; n.concludes {
				l.scatter(n, x)
				holder, x = nil, 0
				continue
			}
		}
		holder = n.out
		holder.Float, holder.Stamp, holder.Time = x, l.frame.Stamp, l.at.Time
		if holder.Flags != 0 { // a chain is as fast as its stores are few
			holder.Flags = 0
		}
		*n.readers[0] = 1
	}
	return n
}

func finite(x float64) bool { return x-x <= 0 }

func compare(a, b float64, wanted uint16) float64 {
	outcome := uint16(cell.Unordered)
	switch {
	case a < b:
		outcome = cell.Less
	case a > b:
		outcome = cell.Greater
	case a >= b:
		outcome = cell.Equal
	}
	if outcome&wanted != 0 {
		return 1
	}
	return 0
}

// gather does a formula's reads, and returns the first input. That is nil unless all are good, and have values that floats hold exactly.
func (l *Lane) gather(n *node) *cell.Cell {
	if !l.prepare(n.member) {
		return nil
	}
	inputs := n.member.inputs
	for _, read := range n.formula.Reads {
		c := inputs[read.Input].cell
		if c.Int >= cell.MaxWhole || c.Int <= -cell.MaxWhole {
			return nil
		}
		l.registers[read.Register%cell.Registers] = c.Number()
	}
	return inputs[0].cell
}

// scatter writes a formula's results, and passes them on.
func (l *Lane) scatter(n *node, x float64) {
	m, results, stamp := n.member, n.formula.Results, l.frame.Stamp
	for i, cells := 0, m.cells; i < len(cells); i++ {
		if i < len(results) {
			x = l.registers[results[i]%cell.Registers]
		}
		c := &cells[i]
		switch c.Stamp, c.Time, c.Flags = stamp, n.last, 0; c.Kind {
		case cell.Float:
			c.Float = x
		case cell.Bool:
			c.Bool = x > 0
		default:
			c.Int = int64(x)
		}
	}
	for _, r := range m.readers {
		l.due[r.node] = 1
	}
	if m.shadows != nil {
		l.castWritten(m)
	}
	if m.exported && len(m.cells) == 1 {
		l.emit(m, n.last, 0, 0)
	} else if m.exported {
		l.emit(m, n.last, several, 0)
	}
}
