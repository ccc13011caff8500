package formula

import (
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// This file lets a formula use the results of those above it. Such a result is worked out once in a
// step, when it is first needed. So `when` may use one, and still guards the others.

// A result is the value of a formula in the step under way, once that is known.
type result struct {
	known bool
	agents.Value
}

// findEarlier returns the formula above that has the name, or nil.
func (src *source) findEarlier(name string) *formula {
	if i := slices.IndexFunc(src.earlier, func(f *formula) bool { return f.name == name }); i >= 0 {
		return src.earlier[i]
	}
	return nil
}

// useEarlier makes a node stand for a formula's result, which brings along the staleness of its inputs.
func (src *source) useEarlier(node *ast.Node, f *formula) {
	f.shared, src.untyped = true, src.untyped || f.untyped
	for _, i := range f.read {
		if !slices.Contains(f.tested, i) && !slices.Contains(src.read, i) {
			src.read = append(src.read, i)
		}
	}
	// The formula's closure is not final yet.
	t := term{typ: f.typ, result: f}
	switch f.typ {
	case agents.Float:
		t.float = func(s *scope) float64 { return f.float(s) }
	case agents.Int:
		t.int = func(s *scope) int64 { return f.int(s) }
	case agents.Bool:
		t.bool = func(s *scope) bool { return f.bool(s) }
	case agents.String:
		t.text = func(s *scope) string { return f.text(s) }
	default:
		t.floats = func(s *scope) []float64 { return f.floats(s) }
	}
	src.define(node, "formula "+f.name, t)
}

// keepResult makes a formula keep its value for the rest of the step, in the given place among the scope's results.
func (f *formula) keepResult(place int) {
	switch f.typ {
	case agents.Float:
		f.term = floatTerm(once(place, f.float, func(r *result) *float64 { return &r.Float }))
	case agents.Int:
		f.term = intTerm(once(place, f.int, func(r *result) *int64 { return &r.Int }))
	case agents.Bool:
		f.term = boolTerm(once(place, f.bool, func(r *result) *bool { return &r.Bool }))
	case agents.String:
		f.term = textTerm(once(place, f.text, func(r *result) *string { return &r.Text }))
	default:
		f.term = floatsTerm(once(place, f.floats, func(r *result) *[]float64 { return &r.Floats }))
	}
}

func once[T agents.Data](place int, value func(*scope) T, field func(*result) *T) func(*scope) T {
	return func(s *scope) T {
		r := &s.results[place]
		if !r.known {
			r.known, *field(r) = true, value(s)
		}
		return *field(r)
	}
}

// forgetResults begins a step that keeps so many results.
func (s *scope) forgetResults(n int) {
	if len(s.results) != n {
		s.results = make([]result, n)
	}
	for i := range s.results {
		s.results[i].known = false
	}
}
