package formula

import (
	"cmp"
	"errors"
	"math"
	"math/bits"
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
		return intTerm(func(s *scope) int64 { return -i(s) })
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
	if typ == agents.Unknown || typ == agents.Floats {
		return term{}
	}
	switch n.Operator {
	case "??", "..", "in", "matches":
		return term{}
	case "/", "^", "**":
		typ = agents.Float
	}
	a, b := src.compile(n.Left, typ), src.compile(n.Right, typ)
	switch {
	case typ == agents.Bool:
		return boolTerm(logic(n.Operator, a.bool, b.bool))
	case typ == agents.String:
		return onTexts(n.Operator, a.text, b.text)
	case typ == agents.Int && typeOf(n) == agents.Bool:
		return boolTerm(compare(n.Operator, a.int, b.int))
	case typ == agents.Int:
		if c, ok := n.Right.(*ast.IntegerNode); ok && n.Operator == "%" && c.Value > 0 {
			return intTerm(modulo(a.int, uint64(c.Value)))
		} else if ok && n.Operator == "*" {
			x, factor := a.int, int64(c.Value)
			return intTerm(func(s *scope) int64 { return x(s) * factor })
		}
		src.fallible = src.fallible || n.Operator == "%"
		return intTerm(onInts(n.Operator, a.int, b.int))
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

var textTests = map[string]func(text, part string) bool{
	"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
}

func onTexts(op string, a, b func(*scope) string) term {
	if test := textTests[op]; test != nil {
		return boolTerm(func(s *scope) bool { return test(a(s), b(s)) })
	}
	if op == "+" {
		return textTerm(func(s *scope) string { return a(s) + b(s) })
	}
	return boolTerm(compare(op, a, b))
}

func onInts(op string, a, b func(*scope) int64) func(*scope) int64 {
	if op != "%" {
		return arithmetic(op, a, b)
	}
	return func(s *scope) int64 {
		dividend, divisor := a(s), b(s)
		if divisor == 0 {
			panic(fault{errors.New("integer divide by zero")})
		}
		return dividend % divisor
	}
}

// modulo cannot fail. It multiplies by the divisor's reciprocal, since many processors take as long
// for a 64-bit division as for a whole step.
func modulo(a func(*scope) int64, divisor uint64) func(*scope) int64 {
	reciprocal := math.MaxUint64 / divisor
	return func(s *scope) int64 {
		dividend := a(s)
		if dividend < 0 {
			return dividend % int64(divisor)
		}
		quotient, _ := bits.Mul64(uint64(dividend), reciprocal) // at most one too low
		rest := uint64(dividend) - quotient*divisor
		if rest >= divisor {
			rest -= divisor
		}
		return int64(rest)
	}
}

func arithmetic[T int64 | float64](op string, a, b func(*scope) T) func(*scope) T {
	switch op {
	case "+":
		return func(s *scope) T { return a(s) + b(s) }
	case "-":
		return func(s *scope) T { return a(s) - b(s) }
	case "*":
		return func(s *scope) T { return a(s) * b(s) }
	case "/":
		return func(s *scope) T { return a(s) / b(s) }
	}
	return func(s *scope) T { return T(math.Pow(float64(a(s)), float64(b(s)))) }
}

// fuse compiles arithmetic on floats into as few closures as it can, without changing any result.
func fuse(op string, a, b term) term {
	general := arithmetic(op, a.float, b.float)
	var fused term
	switch {
	case a.constant && b.constant:
		return floatConstant(general(nil))
	case b.constant && op == "-":
		fused = withConstant("+", a, -b.float(nil))
	case b.constant:
		fused = withConstant(op, a, b.float(nil))
	case a.constant && (op == "+" || op == "*"):
		fused = withConstant(op, b, a.float(nil))
	case a.line.plain() && b.line.plain():
		fused.float = ofInputs(op, a.line.input, b.line.input)
	}
	if fused.typ = agents.Float; fused.float == nil {
		fused.float = general
	}
	return fused
}

func withConstant(op string, a term, c float64) term {
	switch f := a.float; {
	case op == "+" && a.line.unshifted():
		return lineTerm(a.line.input, a.line.Scale, c)
	case op == "*" && a.line.plain():
		return lineTerm(a.line.input, c, noOffset)
	case op == "+":
		return floatTerm(func(s *scope) float64 { return f(s) + c })
	case op == "*":
		return floatTerm(func(s *scope) float64 { return f(s) * c })
	case op == "/":
		return floatTerm(func(s *scope) float64 { return f(s) / c })
	}
	return term{}
}

func ofInputs(op string, i, j int) func(*scope) float64 {
	switch op {
	case "+":
		return func(s *scope) float64 { return s.Inputs[i].Float() + s.Inputs[j].Float() }
	case "-":
		return func(s *scope) float64 { return s.Inputs[i].Float() - s.Inputs[j].Float() }
	case "*":
		return func(s *scope) float64 { return s.Inputs[i].Float() * s.Inputs[j].Float() }
	}
	return nil
}
