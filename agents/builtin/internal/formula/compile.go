package formula

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// compile returns a checked node as a term of the given type, to which an int is converted.
func (src *source) compile(node ast.Node, typ agents.Type) term {
	switch value, ok := intLiteral(node); {
	case ok && typ == agents.Float:
		return floatConstant(float64(value))
	case ok && typ == agents.Int:
		return intTerm(always(value))
	}
	if typ == agents.Float && typeOf(node) == agents.Int {
		whole := src.compile(node, agents.Int).int
		return floatTerm(func(s *scope) float64 { return float64(whole(s)) })
	}
	if typeOf(node) == typ {
		if t := src.closure(node); t.typ == typ {
			return t
		}
	}
	return src.interpret(node, typ)
}

func (src *source) float(node ast.Node) func(*scope) float64 {
	return src.compile(node, agents.Float).float
}
func (src *source) int(node ast.Node) func(*scope) int64 { return src.compile(node, agents.Int).int }
func (src *source) bool(node ast.Node) func(*scope) bool { return src.compile(node, agents.Bool).bool }
func (src *source) text(node ast.Node) func(*scope) string {
	return src.compile(node, agents.String).text
}
func (src *source) floats(node ast.Node) func(*scope) []float64 {
	return src.compile(node, agents.Floats).floats
}

// closure returns a term of the node's own type, or the zero term if there is no closure for it.
func (src *source) closure(node ast.Node) term {
	switch n := node.(type) {
	case *ast.FloatNode:
		return floatConstant(n.Value)
	case *ast.BoolNode:
		return boolTerm(always(n.Value))
	case *ast.StringNode:
		return textTerm(always(n.Value))
	case *ast.IdentifierNode:
		return src.variables[n.Value]
	case *ast.UnaryNode:
		return src.unary(n)
	case *ast.BinaryNode:
		return src.binary(n)
	case *ast.ConditionalNode:
		return src.conditional(n)
	case *ast.MemberNode:
		if typeOf(n.Node) == agents.Floats && typeOf(n.Property) == agents.Int && typeOf(n) == agents.Float {
			return src.element(src.floats(n.Node), src.int(n.Property))
		}
	case *ast.BuiltinNode:
		if len(n.Arguments) == 1 {
			return src.builtin(n.Name, n.Arguments[0])
		}
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok && functions[callee.Value] != nil {
			return src.call(callee.Value, n.Arguments, typeOf(n))
		}
	}
	return term{}
}

func (src *source) conditional(n *ast.ConditionalNode) term {
	test := src.bool(n.Cond)
	switch typeOf(n) {
	case agents.Float:
		return floatTerm(choose(test, src.float(n.Exp1), src.float(n.Exp2)))
	case agents.Int:
		return intTerm(choose(test, src.int(n.Exp1), src.int(n.Exp2)))
	case agents.Bool:
		return boolTerm(choose(test, src.bool(n.Exp1), src.bool(n.Exp2)))
	case agents.String:
		return textTerm(choose(test, src.text(n.Exp1), src.text(n.Exp2)))
	default:
		return floatsTerm(choose(test, src.floats(n.Exp1), src.floats(n.Exp2)))
	}
}

func choose[T agents.Data](test func(*scope) bool, yes, no func(*scope) T) func(*scope) T {
	return func(s *scope) T {
		if test(s) {
			return yes(s)
		}
		return no(s)
	}
}

// element counts a negative index from the end.
func (src *source) element(list func(*scope) []float64, index func(*scope) int64) term {
	name := src.name
	return floatTerm(func(s *scope) float64 {
		values, i := list(s), index(s)
		n := int64(len(values))
		if i < -n || i >= n {
			s.fail(name, fmt.Errorf("index %d is out of range for a list of %d", i, n))
			return 0
		}
		if i < 0 {
			i += n
		}
		return values[i]
	})
}

// builtin compiles a call of one of expr-lang's own functions.
func (src *source) builtin(name string, arg ast.Node) term {
	switch name + " " + typeOf(arg).String() {
	case "float float", "float int":
		return src.compile(arg, agents.Float)
	case "string int":
		n := src.int(arg)
		return textTerm(func(s *scope) string { return strconv.FormatInt(n(s), 10) })
	case "int int":
		return src.compile(arg, agents.Int)
	case "int float":
		return intTerm(src.truncated(src.float(arg)))
	case "len floats":
		if id, ok := arg.(*ast.IdentifierNode); ok {
			list := src.floats(id)
			return intTerm(func(s *scope) int64 { return int64(len(list(s))) })
		}
	}
	return term{}
}

// call compiles a call of one of [functions].
func (src *source) call(name string, args []ast.Node, typ agents.Type) term {
	for _, arg := range args {
		if t := typeOf(arg); t != agents.Float && t != agents.Int {
			return term{}
		}
	}
	if f := unaryFunctions[name]; f != nil {
		x := src.float(args[0])
		return floatTerm(func(s *scope) float64 { return f(x(s)) })
	}
	if f := binaryFunctions[name]; f != nil {
		a, b := src.float(args[0]), src.float(args[1])
		return floatTerm(func(s *scope) float64 { return f(a(s), b(s)) })
	}
	if f := testFunctions[name]; f != nil {
		x := src.float(args[0])
		return boolTerm(func(s *scope) bool { return f(x(s)) })
	}
	switch {
	case name == rangeTest:
		return src.rangeTest(args)
	case name == "mean", name == "median":
		return term{}
	case name == "abs" && typ == agents.Int:
		return intTerm(src.absolute(src.int(args[0])))
	case name == "abs":
		x := src.float(args[0])
		return floatTerm(func(s *scope) float64 { return math.Abs(x(s)) })
	case typ == agents.Int:
		return intTerm(selection(name, args, src.int))
	}
	return floatTerm(selection(name, args, src.float))
}

// rangeTest compiles x in low..high, unless that compares a float with an int that it may not hold.
func (src *source) rangeTest(args []ast.Node) term {
	switch {
	case mayBeNil(args[0]):
	case !slices.ContainsFunc(args, func(n ast.Node) bool { return typeOf(n) != agents.Int }):
		return boolTerm(between(src.int(args[0]), src.int(args[1]), src.int(args[2])))
	case !slices.ContainsFunc(args, mayRound):
		return boolTerm(between(src.float(args[0]), src.float(args[1]), src.float(args[2])))
	}
	return term{}
}

func between[T int64 | float64](value, low, high func(*scope) T) func(*scope) bool {
	return func(s *scope) bool {
		x, from, to := value(s), low(s), high(s)
		return from <= x && x <= to
	}
}

// selection compiles min, max or clamp.
func selection[T int64 | float64](name string, args []ast.Node, compile func(ast.Node) func(*scope) T) func(*scope) T {
	result := compile(args[0])
	for i, arg := range args[1:] {
		a, b := result, compile(arg)
		if name == "max" || name == "clamp" && i == 0 {
			result = func(s *scope) T { return max(a(s), b(s)) }
		} else {
			result = func(s *scope) T { return min(a(s), b(s)) }
		}
	}
	return result
}
