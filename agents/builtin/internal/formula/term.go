package formula

import (
	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

// A term is a compiled part of a formula. Of its closures, the one for its type is set.
type term struct {
	typ    agents.Type
	float  func(*scope) float64
	int    func(*scope) int64
	bool   func(*scope) bool
	text   func(*scope) string
	floats func(*scope) []float64

	// The rest tells a flattener what a name stands for: a float that is constant, an input, an earlier formula's result,
	// or what an operation gives while all inputs are good.
	constant, isInput bool
	input             int
	result            *formula
	op                *cell.Op
}

// flatAs returns the term with an operation that stands for it.
func (t term) flatAs(code cell.Code) term {
	t.op = &cell.Op{Code: code}
	return t
}

func floatTerm(f func(*scope) float64) term    { return term{typ: agents.Float, float: f} }
func intTerm(f func(*scope) int64) term        { return term{typ: agents.Int, int: f} }
func boolTerm(f func(*scope) bool) term        { return term{typ: agents.Bool, bool: f} }
func textTerm(f func(*scope) string) term      { return term{typ: agents.String, text: f} }
func floatsTerm(f func(*scope) []float64) term { return term{typ: agents.Floats, floats: f} }

func always[T agents.Data](v T) func(*scope) T { return func(*scope) T { return v } }

func floatConstant(v float64) term { return term{typ: agents.Float, float: always(v), constant: true} }

func inputTerm(i int, typ agents.Type) (t term) {
	switch typ {
	case agents.Float:
		t = floatTerm(func(s *scope) float64 { return s.Inputs[i].Float() })
	case agents.Int:
		t = intTerm(func(s *scope) int64 { return s.Inputs[i].Int() })
	case agents.Bool:
		t = boolTerm(func(s *scope) bool { return s.Inputs[i].Bool() })
	case agents.String:
		t = textTerm(func(s *scope) string { return s.Inputs[i].Text() })
	case agents.Floats:
		t = floatsTerm(func(s *scope) []float64 { return s.Inputs[i].Floats() })
	}
	t.isInput, t.input = true, i
	return t
}

// A writer works out a list of formulas, and writes the results to their attributes if none has failed.
type writer func(*scope, []agents.Output)

// writer returns one for this term, followed by those of rest, which may be nil. Each result waits on
// the stack while the rest are worked out.
func (t *term) writer(rest writer) writer {
	switch float, whole, truth, text, floats := t.float, t.int, t.bool, t.text, t.floats; t.typ {
	case agents.Float:
		return func(s *scope, out []agents.Output) {
			v := float(s)
			if rest.succeeds(s, out) {
				out[0].SetFloat(v)
			}
		}
	case agents.Int:
		return func(s *scope, out []agents.Output) {
			v := whole(s)
			if rest.succeeds(s, out) {
				out[0].SetInt(v)
			}
		}
	case agents.Bool:
		return func(s *scope, out []agents.Output) {
			v := truth(s)
			if rest.succeeds(s, out) {
				out[0].SetBool(v)
			}
		}
	case agents.String:
		return func(s *scope, out []agents.Output) {
			v := text(s)
			if rest.succeeds(s, out) {
				out[0].SetText(v)
			}
		}
	default:
		return func(s *scope, out []agents.Output) {
			v := floats(s)
			if rest.succeeds(s, out) {
				out[0].SetFloats(v)
			}
		}
	}
}

// succeeds runs the writer on all outputs but the first, and reports whether no formula has failed.
func (w writer) succeeds(s *scope, out []agents.Output) bool {
	if w != nil {
		w(s, out[1:])
	}
	return s.fault == nil
}
