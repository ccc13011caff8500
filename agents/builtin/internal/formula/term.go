package formula

import (
	"math"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// A term is a compiled part of a formula. Of its closures, the one for its type is set.
type term struct {
	typ    agents.Type
	float  func(*scope) float64
	int    func(*scope) int64
	bool   func(*scope) bool
	text   func(*scope) string
	floats func(*scope) []float64

	// The rest describes a float term's form, so that an operator can fuse with it.
	constant bool
	line     *line
	scaled   *scaled
}

// A scaled term is the product of another and a constant.
type scaled struct {
	of func(*scope) float64
	by float64
}

// A line is a linear formula of one input.
type line struct {
	affine
	input int
}

// An affine function is Scale × x + Offset.
type affine struct{ Scale, Offset float64 }

// At rounds the product before adding to it, which some processors would otherwise skip.
func (a affine) At(x float64) float64 { return float64(x*a.Scale) + a.Offset }

// noOffset is the zero that changes nothing when it is added, not even the sign of a zero.
var noOffset = math.Copysign(0, -1)

func (l *line) unshifted() bool { return l != nil && l.Offset == 0 && math.Signbit(l.Offset) }
func (l *line) plain() bool     { return l.unshifted() && l.Scale == 1 }

func lineTerm(i int, scale, offset float64) term {
	l := affine{Scale: scale, Offset: offset}
	t := floatTerm(func(s *scope) float64 { return l.At(s.Inputs[i].Float()) })
	t.line = &line{l, i}
	return t
}

func floatTerm(f func(*scope) float64) term    { return term{typ: agents.Float, float: f} }
func intTerm(f func(*scope) int64) term        { return term{typ: agents.Int, int: f} }
func boolTerm(f func(*scope) bool) term        { return term{typ: agents.Bool, bool: f} }
func textTerm(f func(*scope) string) term      { return term{typ: agents.String, text: f} }
func floatsTerm(f func(*scope) []float64) term { return term{typ: agents.Floats, floats: f} }

func always[T agents.Data](v T) func(*scope) T { return func(*scope) T { return v } }

func floatConstant(v float64) term { return term{typ: agents.Float, float: always(v), constant: true} }

func inputTerm(i int, typ agents.Type) term {
	switch typ {
	case agents.Float:
		return term{typ: typ, float: func(s *scope) float64 { return s.Inputs[i].Float() }, line: &line{affine{Scale: 1, Offset: noOffset}, i}}
	case agents.Int:
		return intTerm(func(s *scope) int64 { return s.Inputs[i].Int() })
	case agents.Bool:
		return boolTerm(func(s *scope) bool { return s.Inputs[i].Bool() })
	case agents.String:
		return textTerm(func(s *scope) string { return s.Inputs[i].Text() })
	case agents.Floats:
		return floatsTerm(func(s *scope) []float64 { return s.Inputs[i].Floats() })
	}
	return term{}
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
