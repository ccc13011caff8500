package control

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/signal/rows"
)

// A matrix is a list of rows. One that is left out of the model is nil.
type matrix [][]float64

// UnmarshalText reads a parameter.
func (m *matrix) UnmarshalText(text []byte) (err error) {
	*m, err = rows.Parse(string(text))
	return err
}

func (m matrix) rows() int { return len(m) }

func (m matrix) columns() int {
	if len(m) == 0 {
		return 0
	}
	return len(m[0])
}

// needs checks the size of a matrix, if it was given.
func (m matrix) needs(param string, height, width int, reason string) error {
	if m == nil || m.rows() == height && m.columns() == width {
		return nil
	}
	return agents.BadParam(param, "it must be %d×%d (rows × columns), with %s, but is %d×%d", height, width, reason, m.rows(), m.columns())
}

// dot multiplies a vector by the start of a row.
func dot(row, vector []float64) (sum float64) {
	row = row[:len(vector)]
	for i, x := range vector {
		sum += float64(row[i] * x)
	}
	return sum
}

// transitions remembers how one system moves over the lengths of step that it met last.
type transitions struct {
	dts      [8]time.Duration
	matrices [8]matrix
	oldest   int
}

// over returns the matrix that takes the state, followed by inputs that are held, to the state
// after dt, which is above zero.
func (t *transitions) over(dt time.Duration, a, b matrix) matrix {
	i := slices.Index(t.dts[:], dt)
	if i < 0 {
		i, t.oldest = t.oldest, (t.oldest+1)%len(t.dts)
		t.dts[i], t.matrices[i] = dt, discretise(a, b, dt.Seconds())
	}
	return t.matrices[i]
}

// discretise returns the top rows of the exponential of [A B; 0 0] × dt.
func discretise(a, b matrix, dt float64) matrix {
	size := a.rows() + b.columns()
	system := mat.NewDense(size, size, nil)
	for i := range a {
		copy(system.RawRowView(i), a[i])
	}
	for i := range b {
		copy(system.RawRowView(i)[a.rows():], b[i])
	}
	system.Scale(dt, system)
	if !numeric.Finite(mat.Norm(system, 1)) {
		return slices.Repeat(matrix{slices.Repeat([]float64{math.NaN()}, size)}, a.rows())
	}
	var exponential mat.Dense
	exponential.Exp(system)
	top := make(matrix, a.rows())
	for i := range top {
		top[i] = exponential.RawRowView(i)
	}
	return top
}
