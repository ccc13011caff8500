package formula

import (
	"cmp"
	"math"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

func (src *source) unary(n *ast.UnaryNode) term {
	x := src.compile(n.Node, typeOf(n))
	f, i, b := x.float, x.int, x.bool
	switch {
	case x.typ == agents.Bool:
		return boolTerm(func(s *scope) bool { return !b(s) })
	case n.Operator == "+":
		return x
	case x.typ == agents.Int:
		return intTerm(src.scaled(i, -1))
	case x.constant:
		return floatConstant(-f(nil))
	}
	return floatTerm(func(s *scope) float64 { return -f(s) })
}

// common returns the type in which two operands meet, or Unknown.
func common(a, b ast.Node) agents.Type {
	switch ta, tb := typeOf(a), typeOf(b); {
	case ta == tb:
		return ta
	case ta == agents.Int && tb == agents.Float, ta == agents.Float && tb == agents.Int:
		return agents.Float
	}
	return agents.Unknown
}

func (src *source) binary(n *ast.BinaryNode) term {
	typ := common(n.Left, n.Right)
	if typ == agents.Unknown || typ == agents.Floats || mayBeNil(n.Left) || mayBeNil(n.Right) {
		return term{}
	}
	switch n.Operator {
	case "??", "..", "in", "matches":
		return term{}
	case "/", "^", "**":
		typ = agents.Float
	}
	if typ == agents.Float && typeOf(n) == agents.Bool && (mayRound(n.Left) || mayRound(n.Right)) {
		return boolTerm(src.compareMixed(n))
	}
	a, b := src.compile(n.Left, typ), src.compile(n.Right, typ)
	switch {
	case typ == agents.Bool:
		return boolTerm(logic(n.Operator, a.bool, b.bool))
	case typ == agents.String:
		return src.onTexts(n, a.text, b.text)
	case typ == agents.Int && typeOf(n) == agents.Bool:
		return boolTerm(compare(n.Operator, a.int, b.int))
	case typ == agents.Int:
		if c, ok := n.Right.(*ast.IntegerNode); ok && n.Operator == "%" && c.Value > 0 {
			return intTerm(modulo(a.int, uint64(c.Value)))
		} else if ok && n.Operator == "*" {
			return intTerm(src.scaled(a.int, int64(c.Value)))
		}
		return intTerm(src.onInts(n.Operator, a.int, b.int))
	case typeOf(n) == agents.Bool:
		return boolTerm(compare(n.Operator, a.float, b.float))
	}
	return fuse(n.Operator, a, b)
}

func logic(op string, a, b func(*scope) bool) func(*scope) bool {
	switch op {
	case "==":
		return func(s *scope) bool { return a(s) == b(s) }
	case "!=":
		return func(s *scope) bool { return a(s) != b(s) }
	case "&&", "and":
		return func(s *scope) bool { return a(s) && b(s) }
	}
	return func(s *scope) bool { return a(s) || b(s) }
}

func compare[T cmp.Ordered](op string, a, b func(*scope) T) func(*scope) bool {
	switch op {
	case "==":
		return func(s *scope) bool { return a(s) == b(s) }
	case "!=":
		return func(s *scope) bool { return a(s) != b(s) }
	case "<":
		return func(s *scope) bool { return a(s) < b(s) }
	case "<=":
		return func(s *scope) bool { return a(s) <= b(s) }
	case ">":
		return func(s *scope) bool { return a(s) > b(s) }
	}
	return func(s *scope) bool { return a(s) >= b(s) }
}

// mayBeNil reports whether a node looks for an item, and so gives nil if there is none, whatever its type.
func mayBeNil(node ast.Node) bool {
	n, ok := node.(*ast.BuiltinNode)
	return ok && (strings.HasPrefix(n.Name, "find") || n.Name == "first" || n.Name == "last" || n.Name == "get")
}

// mayRound reports whether a node is an int that a float may be unable to hold.
func mayRound(node ast.Node) bool { return typeOf(node) == agents.Int && !smallLiteral(node) }

// compareMixed compares an int with a float exactly.
func (src *source) compareMixed(n *ast.BinaryNode) func(*scope) bool {
	if typeOf(n.Left) == agents.Int {
		a, b := src.int(n.Left), src.float(n.Right)
		return compare(n.Operator, func(s *scope) float64 { return difference(a(s), b(s)) }, always(0.0))
	}
	a, b := src.float(n.Left), src.int(n.Right)
	return compare(n.Operator, always(0.0), func(s *scope) float64 { return difference(b(s), a(s)) })
}

var textTests = map[string]func(text, part string) bool{
	"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
}

func (src *source) onTexts(n *ast.BinaryNode, a, b func(*scope) string) term {
	if n.Operator == "+" {
		return textTerm(src.joined(a, b))
	}
	// Only contains reads more of one text than the other is long.
	if n.Operator == "contains" || !smallLiteral(n.Left) && !smallLiteral(n.Right) {
		a = src.scanned(a)
	}
	if test := textTests[n.Operator]; test != nil {
		return boolTerm(func(s *scope) bool { return test(a(s), b(s)) })
	}
	return boolTerm(compare(n.Operator, a, b))
}

func (src *source) joined(a, b func(*scope) string) func(*scope) string {
	name := src.name
	src.counted = true
	return func(s *scope) string {
		head, tail := a(s), b(s)
		if err := (account{budget: &s.budget}).spendOnJoining(head, tail); err != nil {
			s.fail(name, err)
			return ""
		}
		return head + tail
	}
}

// scanned charges for reading a text.
func (src *source) scanned(a func(*scope) string) func(*scope) string {
	name := src.name
	src.counted = true
	return func(s *scope) string {
		text := a(s)
		if err := (account{budget: &s.budget}).spend(scanning * float64(len(text))); err != nil {
			s.fail(name, err)
			return ""
		}
		return text
	}
}

func arithmetic(op string, a, b func(*scope) float64) func(*scope) float64 {
	switch op {
	case "+":
		return func(s *scope) float64 { return a(s) + b(s) }
	case "-":
		return func(s *scope) float64 { return a(s) - b(s) }
	case "*":
		return func(s *scope) float64 { return a(s) * b(s) }
	case "/":
		return func(s *scope) float64 { return a(s) / b(s) }
	}
	return func(s *scope) float64 { return math.Pow(a(s), b(s)) }
}

// fuse compiles arithmetic on floats. A constant operand needs no closure of its own.
func fuse(op string, a, b term) term {
	general := arithmetic(op, a.float, b.float)
	if a.constant && b.constant {
		return floatConstant(general(nil))
	}
	if a.constant && (op == "+" || op == "*") {
		a, b = b, a
	}
	if !b.constant {
		return floatTerm(general)
	}
	switch f, c := a.float, b.float(nil); op {
	case "+":
		return floatTerm(func(s *scope) float64 { return f(s) + c })
	case "-":
		return floatTerm(func(s *scope) float64 { return f(s) - c })
	case "*":
		return floatTerm(func(s *scope) float64 { return f(s) * c })
	case "/":
		return floatTerm(func(s *scope) float64 { return f(s) / c })
	}
	return floatTerm(general)
}
