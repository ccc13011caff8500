package control

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
)

var stateSpaceClass = agents.Define[stateSpace]("statespace", `Simulates a linear system in continuous time.`+"\n\n```xml"+`
<agent name="spring" class="statespace" period="10">
  <input name="force"/>
  <parameter name="a">0 1; -4 -0.5</parameter>
  <parameter name="b">0; 1</parameter>
  <parameter name="c">1 0</parameter>
</agent>
`+"```"+`

The system is dx/dt = A x + B u and y = C x + D u. The vector u holds the inputs in order, and time is in
seconds. Put semicolons between a matrix's rows. Each step advances x by the exact solution, with u held at its
value of the step before, and then writes y. A long period therefore cannot make it unstable. The first step writes y for `+"`x0`"+`.

An input that is NaN or infinite counts as its last finite value, and a state that would overflow stays
as it was. Both cases make y stale. A change of the matrices keeps the state, unless the state's size changes.`)

type stateSpace struct {
	A  matrix `param:"a" required:"true" doc:"A square matrix, with a row for each state."`
	B  matrix `param:"b" doc:"A row for each state and a column for each input. Leave it out if there are no inputs."`
	C  matrix `param:"c" doc:"A row for each output and a column for each state. Without it, the outputs are the states."`
	D  matrix `param:"d" doc:"A row for each output and a column for each input. Without it, zero."`
	X0 matrix `param:"x0" doc:"The initial state, as a row or a column. Without it, zero."`

	Inputs  []agents.Input  `input:"*" doc:"The elements of u, in order."`
	Outputs []agents.Output `output:"*" doc:"y0, y1, and so on: one for each output."`

	// X is empty until the first step. U holds the inputs of the latest.
	X []float64 `state:"x"`
	U []float64 `state:"u"`

	// small is nil unless the system is.
	small       *smallSystem
	next        []float64
	transitions transitions
}

func (s *stateSpace) Declare(shape *agents.Shape) error {
	outputs := s.C.rows()
	if outputs == 0 {
		outputs = s.A.rows()
	}
	for i := range outputs {
		shape.AddAttribute("y"+strconv.Itoa(i), agents.Float)
	}
	if len(shape.Secrets) > 0 {
		return agents.BadParam(shape.Secrets[0], "a matrix cannot come from the environment")
	}
	n := s.A.rows()
	if s.A.columns() != n {
		return agents.BadParam("a", "it must be square, but is %d×%d (rows × columns)", n, s.A.columns())
	}
	problems := []error{
		s.B.needs("b", n, s.B.columns(), "a row for each state"),
		s.C.needs("c", outputs, n, "a column for each state"),
		s.D.needs("d", outputs, s.B.columns(), "a row for each output and as many columns as b"),
	}
	if s.X0.rows() != n || s.X0.columns() != 1 {
		problems = append(problems, s.X0.needs("x0", 1, n, "a number for each state"))
	}
	return errors.Join(problems...)
}

func (s *stateSpace) Bind(shape *agents.Shape) error {
	var problems []error
	for _, b := range shape.Inputs {
		if b.Type != agents.Unknown && !b.Type.Feeds(agents.Float) {
			problems = append(problems, agents.BadInput(b.Label, "it must be a number, but is of type %s", b.Type))
		}
	}
	if s.B == nil && len(shape.Inputs) > 0 {
		problems = append(problems, agents.BadParam("b", "it is required, because the agent has inputs"))
	}
	return errors.Join(append(problems, s.B.needs("b", s.B.rows(), len(shape.Inputs), "a column for each input"))...)
}

func (s *stateSpace) Start(agents.Env) error {
	if len(s.X) != s.A.rows() {
		s.X = nil
	}
	held := make([]float64, len(s.Inputs))
	copy(held, s.U)
	s.U, s.next, s.small = held, make([]float64, s.A.rows()), s.asSmall()
	return nil
}

func (s *stateSpace) Step(t agents.Tick) error {
	if s.small != nil && s.stepSmall(t.Dt) {
		return nil
	}
	sound := true
	switch {
	case s.X == nil:
		s.X = make([]float64, s.A.rows())
		copy(s.X, slices.Concat(s.X0...))
	case t.Dt > 0:
		sound = s.advance(t.Dt)
	}
	for i := range s.Inputs {
		if u := s.Inputs[i].Float(); numeric.Finite(u) {
			s.U[i] = u
		} else {
			sound = false
		}
	}
	for i := range s.Outputs {
		if s.Outputs[i].SetFloat(s.output(i)); !sound {
			s.Outputs[i].SetStale(true)
		}
	}
	return nil
}

// advance moves the state on, unless it would overflow.
func (s *stateSpace) advance(dt time.Duration) bool {
	for i, row := range s.transitions.over(dt, s.A, s.B) {
		if s.next[i] = dot(row, s.X) + dot(row[len(s.X):], s.U); !numeric.Finite(s.next[i]) {
			return false
		}
	}
	s.X, s.next = s.next, s.X
	return true
}

func (s *stateSpace) output(i int) (y float64) {
	if s.C == nil {
		y = s.X[i]
	} else {
		y = dot(s.C[i], s.X)
	}
	if s.D != nil {
		y += dot(s.D[i], s.U)
	}
	return y
}
