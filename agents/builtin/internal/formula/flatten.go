package formula

import (
	"math"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

// A flattener turns formulas of numbers and bools into a [cell.Formula] that gives the same bits as their closures.
// Its methods report whether they could.
type flattener struct {
	assembler
	// variables are those of the formula at hand.
	variables map[string]term
	// inputs and results hold the registers of those that have one.
	inputs  map[int]uint8
	results map[*formula]uint8
	// free is the first register that holds no input and no result, whole or partial.
	free uint8
}

// flatten returns nil for a program that has more in it than that. Sources has one for each formula and the condition, in their order.
func (p *program) flatten(sources []*source) *cell.Formula {
	f := flattener{inputs: map[int]uint8{}, results: map[*formula]uint8{}, free: 2}
	if !f.read(sources[0].inputs, p.read) || int(f.free)+len(p.formulas) > cell.Zero {
		return nil
	}
	// The condition comes as early as the results that it uses allow.
	if at := slices.IndexFunc(sources, func(src *source) bool { return src.formula == p.condition }); at > 0 && !sources[at].usesEarlier() {
		sources = slices.Concat(sources[at:at+1], sources[:at], sources[at+1:])
	}
	for _, src := range sources {
		if f.variables = src.variables; !f.node(src.tree.Node) {
			return nil
		}
		switch result := src.formula; {
		case result == p.condition:
			f.add(cell.Op{Code: cell.When})
		case len(sources) > 1 || result.typ != agents.Float:
			f.add(cell.Op{Code: cell.Result, Register: f.free})
			f.results[result], f.Results = f.free, append(f.Results, f.free)
			f.free++
		}
	}
	return f.finish()
}

func (src *source) usesEarlier() bool {
	for _, t := range src.variables {
		if t.result != nil {
			return true
		}
	}
	return false
}

// read gives registers to the inputs that the formulas read.
func (f *flattener) read(inputs []agents.Binding, read []int) bool {
	for _, i := range read {
		switch _, done := f.inputs[i]; {
		case !isScalar(inputs[i].Type) || f.free == cell.Zero:
			return false
		case done:
		case i < 2 && inputs[i].Type == agents.Float:
			f.inputs[i] = uint8(i)
		default:
			f.inputs[i], f.Reads = f.free, append(f.Reads, cell.Read{Input: int32(i), Register: f.free})
			f.free++
		}
	}
	return true
}

func isScalar(t agents.Type) bool { return t == agents.Float || t == agents.Int || t == agents.Bool }

// constant returns the value of a number or a bool that is written out or has a name.
func (f *flattener) constant(node ast.Node) (value float64, ok bool) {
	if whole, ok := intLiteral(node); ok {
		return float64(whole), math.Abs(float64(whole)) < cell.MaxWhole
	}
	switch n := node.(type) {
	case *ast.FloatNode:
		return n.Value, true
	case *ast.BoolNode:
		return (&cell.Cell{Bool: n.Value}).Number(), true
	case *ast.IdentifierNode:
		if t := f.variables[n.Value]; t.constant {
			return t.float(nil), numeric.Finite(t.float(nil))
		}
	case *ast.UnaryNode:
		if n.Operator == "-" && typeOf(n) == agents.Float {
			value, ok = f.constant(n.Node)
		}
	}
	return -value, ok
}

// register returns that of an input or an earlier result.
func (f *flattener) register(node ast.Node) (register uint8, ok bool) {
	n, named := node.(*ast.IdentifierNode)
	if !named {
		return 0, false
	}
	if t := f.variables[n.Value]; t.result != nil {
		register, ok = f.results[t.result]
	} else if t.isInput {
		register, ok = f.inputs[t.input]
	}
	return register, ok
}

// multiple recognises a register, or a float that is the product of one and a constant.
func (f *flattener) multiple(node ast.Node) (register uint8, factor float64, ok bool) {
	n, binary := node.(*ast.BinaryNode)
	if !binary || n.Operator != "*" || typeOf(n) != agents.Float {
		register, ok = f.register(node)
		return register, 1, ok
	}
	for _, pair := range [][2]ast.Node{{n.Left, n.Right}, {n.Right, n.Left}} {
		register, held := f.register(pair[0])
		if factor, isConstant := f.constant(pair[1]); held && isConstant {
			return register, factor, true
		}
	}
	return 0, 0, false
}

// weight ranks a constant below a multiple of a register, and that below all else. The lighter of two operands is cheaper as the second.
func (f *flattener) weight(node ast.Node) int {
	if _, ok := f.constant(node); ok {
		return 0
	}
	if _, _, ok := f.multiple(node); ok {
		return 1
	}
	return 2
}

// node adds the operations that leave a node's value in x.
func (f *flattener) node(node ast.Node) bool {
	if value, ok := f.constant(node); ok {
		return f.add(cell.Op{Code: cell.Constant, A: value})
	}
	if register, ok := f.register(node); ok {
		return f.load(register)
	}
	typ := typeOf(node)
	if !isScalar(typ) {
		return false
	}
	switch n := node.(type) {
	case *ast.IdentifierNode:
		op := f.variables[n.Value].op
		return op != nil && f.add(*op)
	case *ast.UnaryNode:
		if typ == agents.Bool {
			return f.node(n.Node) && f.line(-1, 1)
		}
		return f.node(n.Node) && (n.Operator == "+" || f.line(-1, noOffset) && f.whole(typ))
	case *ast.BinaryNode:
		return f.binary(n)
	case *ast.ConditionalNode:
		return f.conditional(n)
	case *ast.BuiltinNode:
		converts := (n.Name == "float" || n.Name == "int") && len(n.Arguments) == 1
		return converts && f.node(n.Arguments[0]) && f.whole(typ)
	case *ast.CallNode:
		callee, named := n.Callee.(*ast.IdentifierNode)
		return named && len(n.Arguments) > 0 && f.node(n.Arguments[0]) && f.call(callee.Value, n.Arguments[1:])
	}
	return false
}

// whole follows an operation whose result is of the given type.
func (f *flattener) whole(typ agents.Type) bool {
	return typ != agents.Int || f.add(cell.Op{Code: cell.Whole})
}

var operators = map[string]cell.Op{
	"+": {Code: cell.Add, A: 1}, "-": {Code: cell.Add, A: -1}, "*": {Code: cell.Multiply}, "/": {Code: cell.Divide}, "%": {Code: cell.Remainder},
	"<": {Code: cell.Compare, N: cell.Less}, "<=": {Code: cell.Compare, N: cell.Less | cell.Equal},
	">": {Code: cell.Compare, N: cell.Greater}, ">=": {Code: cell.Compare, N: cell.Greater | cell.Equal},
	"==": {Code: cell.Compare, N: cell.Equal}, "!=": {Code: cell.Compare, N: cell.Less | cell.Greater | cell.Unordered},
}

func (f *flattener) binary(n *ast.BinaryNode) bool {
	if common(n.Left, n.Right) == agents.Unknown {
		return false
	}
	left, right := n.Left, n.Right
	switch n.Operator {
	case "&&", "and":
		return f.node(left) && f.logic(cell.Multiply, cell.SkipUnless, right)
	case "||", "or":
		return f.node(left) && f.logic(cell.Max, cell.SkipIf, right)
	case "^", "**":
		return typeOf(n) == agents.Float && f.node(left) && f.call("pow", []ast.Node{right})
	case "+", "*":
		if f.weight(left) < f.weight(right) {
			left, right = right, left
		}
	}
	op, known := operators[n.Operator]
	return known && f.node(left) && f.combine(op, right) && (op.Code == cell.Remainder || f.whole(typeOf(n)))
}

// logic takes in a second operand by arithmetic if it is at hand, and otherwise works it out only if it matters.
func (f *flattener) logic(arithmetic, skip cell.Code, operand ast.Node) bool {
	if register, ok := f.register(operand); ok {
		return f.add(cell.Op{Code: arithmetic, Register: register})
	}
	from := f.skip(skip)
	return f.node(operand) && f.land(from)
}

func (f *flattener) conditional(n *ast.ConditionalNode) bool {
	if !f.node(n.Cond) {
		return false
	}
	no, isConstant := f.constant(n.Exp2)
	isZero := isConstant && math.Float64bits(no) == 0 // as x is, where the condition is false
	if yes, _ := intLiteral(n.Exp1); yes == 1 && isZero {
		return true
	}
	toNo := f.skip(cell.SkipUnless)
	if ok := f.node(n.Exp1); !ok || isZero {
		return ok && f.land(toNo)
	}
	toEnd := f.skip(cell.Skip)
	return f.land(toNo) && f.node(n.Exp2) && f.land(toEnd)
}

// call applies a function to x and its further arguments.
func (f *flattener) call(name string, rest []ast.Node) bool {
	switch unary, binary := unaryFunctions[name], binaryFunctions[name]; {
	case unary != nil:
		return f.add(f.function(func(x, _ float64) float64 { return unary(x) }))
	case binary != nil:
		return f.combine(f.function(binary), rest[0])
	case name == "abs":
		return f.add(cell.Op{Code: cell.Abs})
	case name != "min" && name != "max" && name != "clamp":
		return false
	}
	for i, arg := range rest {
		code := cell.Min
		if name == "max" || name == "clamp" && i == 0 {
			code = cell.Max
		}
		if !f.combine(cell.Op{Code: code}, arg) {
			return false
		}
	}
	return true
}

// combine applies an operation to x and a second operand.
func (f *flattener) combine(op cell.Op, operand ast.Node) bool {
	if c, ok := f.constant(operand); ok && op.Code != cell.Call {
		return f.withConstant(op, c)
	}
	if register, factor, ok := f.multiple(operand); ok && (factor == 1 || op.Code == cell.Add) {
		op.Register, op.A = register, op.A*factor
		return f.add(op)
	}
	if op.Register = f.free; op.Register+2 > cell.Zero {
		return false
	}
	f.add(cell.Op{Code: cell.Store, Register: op.Register})
	f.free++
	ok := f.node(operand)
	f.free--
	switch {
	case op.Code == cell.Compare && (op.N&cell.Less == 0) != (op.N&cell.Greater == 0): // the operands have changed places
		op.N ^= cell.Less | cell.Greater
	case op.A < 0, op.Code == cell.Divide, op.Code == cell.Remainder, op.Code == cell.Call:
		f.add(cell.Op{Code: cell.Store, Register: op.Register + 1})
		f.load(op.Register)
		op.Register++
	}
	return ok && f.add(op)
}
