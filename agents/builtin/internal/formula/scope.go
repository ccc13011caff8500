package formula

import (
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// A scope is what formulas read in one step, and where they note how it goes.
type scope struct {
	Inputs      []agents.Input `input:"*" doc:"As many inputs as you like, of any type."`
	elapsed, dt time.Duration
	// date is in Unix nanoseconds.
	date int64
	// fault is the step's first error. A closure that fails notes it here and returns any value, so
	// that the others need not pass errors on.
	fault   error
	budget  budget
	results []result
	// minute is nil until a formula asks for a part of the date.
	minute *minute
}

func (s *scope) begin(t agents.Tick) { s.date, s.elapsed, s.dt = t.UnixNano, t.Elapsed, t.Dt }

func (s *scope) fail(formula string, err error) {
	if s.fault == nil {
		s.fault = agents.BadSample(fmt.Errorf("formula %q: %w", formula, err))
	}
}

// takeFault returns the step's error, if any, and clears it for the next step.
func (s *scope) takeFault() error {
	err := s.fault
	if err != nil {
		s.fault = nil
	}
	return err
}

// renewBudget allows a step the work that its inputs call for.
func (s *scope) renewBudget() {
	s.budget = budget{general: maxWork}
	for i := range s.Inputs {
		in := &s.Inputs[i]
		s.budget.forInputs += workPerItem * float64(len(in.Floats())+len(in.Text()))
	}
}
