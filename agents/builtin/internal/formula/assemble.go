package formula

import (
	"math"

	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

// An assembler adds operations to a flat formula, and joins those that one can stand for. Its methods return true, so that
// they fit in a flattener's conditions.
type assembler struct {
	cell.Formula
	// landing is the last place to which an operation skips. What comes there cannot be joined to what came before.
	landing int
}

// noOffset is the zero that changes nothing when it is added, not even the sign of a zero.
var noOffset = math.Copysign(0, -1)

// finish returns nil if the formula is too long for its operations to count.
func (a *assembler) finish() *cell.Formula {
	if len(a.Ops) > math.MaxUint16 {
		return nil
	}
	a.Scale, a.Offset = 1, noOffset
	if last := a.last(); last.Code == cell.Line {
		a.Ops, a.Scale, a.Offset = a.Ops[:len(a.Ops)-1], last.A, last.B
	}
	return new(a.Formula)
}

func (a *assembler) add(op cell.Op) bool {
	a.Ops = append(a.Ops, op)
	return true
}

// last returns the operation that the next is sure to follow. At the start, x is as if register 0 had been loaded.
func (a *assembler) last() *cell.Op {
	switch {
	case len(a.Ops) == 0:
		return &cell.Op{Code: cell.Load}
	case len(a.Ops) == a.landing:
		return &cell.Op{Code: cell.Skip}
	}
	return &a.Ops[len(a.Ops)-1]
}

func (a *assembler) load(register uint8) bool {
	last := a.last()
	held := last.Register == register && (last.Code == cell.Load || last.Code == cell.Result)
	return held || a.add(cell.Op{Code: cell.Load, Register: register})
}

// skip adds an operation that skips to where land is later called with its result.
func (a *assembler) skip(code cell.Code) (from int) {
	a.add(cell.Op{Code: code})
	return len(a.Ops)
}

func (a *assembler) land(from int) bool {
	a.landing = len(a.Ops)
	a.Ops[from-1].N = uint16(a.landing - from)
	return true
}

func (a *assembler) function(f func(x, r float64) float64) cell.Op {
	a.Functions = append(a.Functions, f)
	return cell.Op{Code: cell.Call, N: uint16(len(a.Functions) - 1)}
}

// withConstant adds an operation whose second operand is a constant.
func (a *assembler) withConstant(op cell.Op, c float64) bool {
	switch last := a.last(); {
	case op.Code == cell.Add:
		return a.line(1, op.A*c)
	case op.Code == cell.Multiply:
		return a.line(c, noOffset)
	case op.Code == cell.Divide:
		return a.add(cell.Op{Code: cell.DivideBy, A: c})
	case op.Code == cell.Max:
		return a.add(cell.Op{Code: cell.Clamp, A: c, B: math.Inf(1)})
	case op.Code == cell.Min && last.Code == cell.Clamp && math.IsInf(last.B, 1):
		last.B = c
		return true
	case op.Code == cell.Min:
		return a.add(cell.Op{Code: cell.Clamp, A: math.Inf(-1), B: c})
	}
	op.Register, op.B = cell.Zero, c
	return a.add(op)
}

// line joins an offset to a product just before it.
func (a *assembler) line(scale, offset float64) bool {
	if last := a.last(); scale == 1 && last.Code == cell.Line && last.B == 0 && math.Signbit(last.B) {
		last.B = offset
		return true
	}
	return a.add(cell.Op{Code: cell.Line, A: scale, B: offset})
}
