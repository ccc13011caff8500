package formula

import "github.com/tsdlplatform/tsdl-platform/agents"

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
	form     form
	input    int
	factor   float64
}

type form uint8

const (
	opaque form = iota
	plain       // the input
	scaled      // the input times the factor
)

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
		return term{typ: typ, float: func(s *scope) float64 { return s.Inputs[i].Float() }, form: plain, input: i}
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

func (t *term) write(s *scope, out *agents.Output) {
	switch t.typ {
	case agents.Float:
		out.SetFloat(t.float(s))
	case agents.Int:
		out.SetInt(t.int(s))
	case agents.Bool:
		out.SetBool(t.bool(s))
	case agents.String:
		out.SetText(t.text(s))
	default:
		out.SetFloats(t.floats(s))
	}
}
