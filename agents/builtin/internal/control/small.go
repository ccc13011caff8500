package control

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
)

// A smallSystem has one input, one output and at most two states, as most models of a plant do. It is padded with
// zeros to that size, which changes no sum, so that a step needs no loops.
type smallSystem struct {
	// over is the transition for steps of the length dt.
	dt   time.Duration
	over [2][3]float64
	// out is C, and then D.
	out [3]float64
}

// asSmall returns nil for a system that is not small.
func (s *stateSpace) asSmall() *smallSystem {
	if s.A.rows() > 2 || len(s.Inputs) != 1 || len(s.Outputs) != 1 {
		return nil
	}
	small := &smallSystem{dt: -1, out: [3]float64{1}}
	if s.C != nil {
		copy(small.out[:], s.C[0])
	}
	if s.D != nil {
		small.out[2] = s.D[0][0]
	}
	return small
}

// stepSmall takes a step in which all is finite, and reports whether it was one. Whatever is not makes y so, even times zero.
func (s *stateSpace) stepSmall(dt time.Duration) bool {
	x, m := s.X, s.small
	if len(x) == 0 || dt <= 0 {
		return false
	}
	if dt != m.dt {
		m.dt = dt
		for i, row := range s.transitions.over(dt, s.A, s.B) {
			copy(m.over[i][:], row[:len(x)])
			m.over[i][2] = row[len(x)]
		}
	}
	x0, x1, held, u := x[0], x[len(x)-1], s.U[0], s.Inputs[0].Float()
	a, b := &m.over[0], &m.over[1]
	x0, x1 = dot3(a, x0, x1, held), dot3(b, x0, x1, held)
	y := dot3(&m.out, x0, x1, u)
	if !numeric.Finite(y) {
		return false
	}
	x[len(x)-1], x[0], s.U[0] = x1, x0, u
	s.Outputs[0].SetFloat(y)
	return true
}

// dot3 adds up as two calls of dot do, which begin at zero and so never give -0.
func dot3(row *[3]float64, x0, x1, u float64) float64 {
	return float64(row[0]*x0) + float64(row[1]*x1) + (float64(row[2]*u) + 0)
}
