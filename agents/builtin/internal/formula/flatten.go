package formula

import (
	"math"

	"github.com/expr-lang/expr/ast"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

// A flattener turns arithmetic on float inputs into a [cell.Formula] that gives the same bits as its closures, but for those of a NaN.
// Its methods report whether they could.
type flattener struct {
	variables map[string]term
	ops       cell.Formula
	// free is the first register that holds no input and no partial result.
	free uint8
}

// flatten returns nil for a formula that has more in it than such arithmetic.
func (src *source) flatten() cell.Formula {
	if len(src.inputs) == 0 || len(src.inputs) > cell.Registers {
		return nil
	}
	f := flattener{variables: src.variables, free: uint8(len(src.inputs))}
	if !f.node(src.tree.Node) {
		return nil
	}
	if len(f.ops) > 1 && f.ops[0].Code == cell.Load && f.ops[0].Register == 0 {
		return f.ops[1:]
	}
	return f.ops
}

func (f *flattener) add(op cell.Op) bool {
	f.ops = append(f.ops, op)
	return true
}

// constant returns the value of a number that is written out or has a name.
func (f *flattener) constant(node ast.Node) (value float64, ok bool) {
	if whole, ok := intLiteral(node); ok {
		return float64(whole), true
	}
	switch n := node.(type) {
	case *ast.FloatNode:
		return n.Value, true
	case *ast.IdentifierNode:
		if t := f.variables[n.Value]; t.constant {
			return t.float(nil), finite(t.float(nil))
		}
	case *ast.UnaryNode:
		if n.Operator == "-" && typeOf(n) == agents.Float {
			value, ok = f.constant(n.Node)
		}
	}
	return -value, ok
}

func (f *flattener) input(node ast.Node) (register uint8, ok bool) {
	if n, named := node.(*ast.IdentifierNode); named && f.variables[n.Value].line.plain() {
		return uint8(f.variables[n.Value].line.input), true
	}
	return 0, false
}

// weight ranks a constant below an input, and that below all else. The lighter of two operands is cheaper as the second.
func (f *flattener) weight(node ast.Node) int {
	if _, ok := f.constant(node); ok {
		return 0
	}
	if _, ok := f.input(node); ok {
		return 1
	}
	return 2
}

// node adds the operations that leave a node's value in x.
func (f *flattener) node(node ast.Node) bool {
	if value, ok := f.constant(node); ok {
		return f.add(cell.Op{Code: cell.Constant, A: value})
	}
	if typeOf(node) != agents.Float {
		return false
	}
	switch n := node.(type) {
	case *ast.IdentifierNode:
		register, ok := f.input(n)
		return ok && f.add(cell.Op{Code: cell.Load, Register: register})
	case *ast.UnaryNode:
		return f.node(n.Node) && (n.Operator == "+" || f.line(-1, noOffset))
	case *ast.BinaryNode:
		code, known := operatorCodes[n.Operator]
		if commutes := code == cell.Add || code == cell.Multiply; known && commutes && f.weight(n.Left) < f.weight(n.Right) {
			return f.node(n.Right) && f.combine(code, n.Left)
		}
		return known && f.node(n.Left) && f.combine(code, n.Right)
	case *ast.CallNode:
		callee, named := n.Callee.(*ast.IdentifierNode)
		return named && len(n.Arguments) > 0 && f.node(n.Arguments[0]) && f.call(callee.Value, n.Arguments[1:])
	}
	return false
}

var operatorCodes = map[string]cell.Code{"+": cell.Add, "-": cell.Subtract, "*": cell.Multiply, "/": cell.Divide}

// call applies a function to x and its further arguments.
func (f *flattener) call(name string, rest []ast.Node) bool {
	switch name {
	case "abs":
		return f.add(cell.Op{Code: cell.Abs})
	case "min", "max", "clamp":
		for i, arg := range rest {
			code := cell.Min
			if name == "max" || name == "clamp" && i == 0 {
				code = cell.Max
			}
			if !f.combine(code, arg) {
				return false
			}
		}
		return true
	}
	return false
}

// combine applies an operation to x and a second operand.
func (f *flattener) combine(code cell.Code, operand ast.Node) bool {
	if c, ok := f.constant(operand); ok {
		return f.withConstant(code, c)
	}
	if register, ok := f.input(operand); ok {
		return f.add(cell.Op{Code: code, Register: register})
	}
	first := f.free
	if first+2 > cell.Registers {
		return false
	}
	f.add(cell.Op{Code: cell.Store, Register: first})
	f.free++
	ok := f.node(operand)
	f.free--
	if code == cell.Subtract || code == cell.Divide {
		f.ops = append(f.ops, cell.Op{Code: cell.Store, Register: first + 1}, cell.Op{Code: cell.Load, Register: first})
		first++
	}
	return ok && f.add(cell.Op{Code: code, Register: first})
}

func (f *flattener) withConstant(code cell.Code, c float64) bool {
	switch last := &f.ops[len(f.ops)-1]; {
	case code == cell.Add:
		return f.line(1, c)
	case code == cell.Subtract:
		return f.line(1, -c)
	case code == cell.Multiply:
		return f.line(c, noOffset)
	case code == cell.Divide:
		return f.add(cell.Op{Code: cell.DivideBy, A: c})
	case code == cell.Max:
		return f.add(cell.Op{Code: cell.Clamp, A: c, B: math.Inf(1)})
	case last.Code == cell.Clamp && math.IsInf(last.B, 1):
		last.B = c
		return true
	}
	return f.add(cell.Op{Code: cell.Clamp, A: math.Inf(-1), B: c})
}

// line joins an offset to a product just before it.
func (f *flattener) line(scale, offset float64) bool {
	if last := &f.ops[len(f.ops)-1]; scale == 1 && last.Code == cell.Line && last.B == 0 && math.Signbit(last.B) {
		last.B = offset
		return true
	}
	return f.add(cell.Op{Code: cell.Line, A: scale, B: offset})
}
