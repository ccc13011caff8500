package formula

import (
	"fmt"
	"math"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
)

// This file keeps NaN, the infinities and stale samples out of results that are fed back, such as
// total + x, which would never recover from one.

// guardInputs makes a float formula in a loop fail where an input that is NaN or infinite makes its result so.
func (src *source) guardInputs(t term) term {
	samples := slices.DeleteFunc(slices.Clone(src.read), func(i int) bool {
		return src.inputs[i].Delayed || src.inputs[i].Type != agents.Float
	})
	if len(samples) == 0 || !slices.ContainsFunc(src.read, func(i int) bool { return src.inputs[i].Delayed }) {
		return t
	}
	name, inputs, value := src.name, slices.Clone(src.inputs), t.float
	return floatTerm(func(s *scope) float64 {
		result := value(s)
		if numeric.Finite(result) {
			return result
		}
		for _, i := range samples {
			if x := s.Inputs[i].Float(); !numeric.Finite(x) {
				s.fail(name, fmt.Errorf("%s is %v, which could stay in the loop for ever", inputs[i].Label, x))
			}
		}
		return result
	})
}

// guardOwnResult makes a float formula that reads its own result fail where that turns NaN or infinite,
// unless it asks for such a value with nan or inf, or has it already, as from initial.
func (src *source) guardOwnResult(t term) term {
	at := slices.IndexFunc(src.read, func(i int) bool { return src.inputs[i].Own == src.name })
	if at < 0 {
		return t
	}
	name, own := src.name, src.read[at]
	_, wantsNaN := src.variables["ambient nan"]
	_, wantsInf := src.variables["ambient inf"]
	return floatTerm(func(s *scope) float64 {
		result := t.float(s)
		if numeric.Finite(result) {
			return result
		}
		before := s.Inputs[own].Float()
		allowed := wantsInf || before == result
		if math.IsNaN(result) {
			allowed = wantsNaN || math.IsNaN(before)
		}
		if !allowed {
			s.fail(name, fmt.Errorf("it gives %v, which could stay for ever, since it reads its own result", result))
		}
		return result
	})
}

// freezeWhileStale makes a numeric formula that reads its own result repeat it while an input that it follows is stale.
func (f *formula) freezeWhileStale(inputs []agents.Binding) {
	at := slices.IndexFunc(f.read, func(i int) bool { return inputs[i].Own == f.name && inputs[i].Type == f.typ })
	if at < 0 || len(f.follows) == 0 {
		return
	}
	own, live := f.read[at], *f
	switch {
	case f.float != nil && f.typ == agents.Float:
		f.term = floatTerm(func(s *scope) float64 {
			if live.stale(s) {
				return s.Inputs[own].Float()
			}
			return live.float(s)
		})
	case f.int != nil:
		f.term = intTerm(func(s *scope) int64 {
			if live.stale(s) {
				return s.Inputs[own].Int()
			}
			return live.int(s)
		})
	}
}
