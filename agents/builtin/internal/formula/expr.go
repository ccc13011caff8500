package formula

import (
	_ "embed"
	"errors"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

//go:embed expr.md
var exprDoc string

var exprClass = agents.Define[expr]("expr", exprDoc)

// The fields that the commonest step reads come first, in one cache line.
type expr struct {
	// direct, if set, is the whole step: a program's sole formula that does not read the clock.
	direct func(*scope) float64
	first  agents.Output
	scope
	program *program

	Formulas []agents.Param  `param:"*" doc:"A formula for the attribute of this name, or the condition when."`
	Outputs  []agents.Output `output:"*" doc:"One for each formula."`
}

// when names the parameter that holds the condition.
const when = "when"

func (e *expr) Declare(s *agents.Shape) error {
	for _, p := range e.Formulas {
		if p.Name != when {
			s.AddAttribute(p.Name, agents.Unknown)
		}
	}
	if len(s.Attributes) == 0 {
		return errors.New(`it needs a formula, such as <parameter name="value">2 * x</parameter>`)
	}
	return nil
}

func (e *expr) Bind(s *agents.Shape) error {
	p := load(e.Formulas, when, s)
	for i := range p.formulas {
		s.Attributes[i].Type = p.formulas[i].typ
	}
	return p.bind(s)
}

func (e *expr) Start(env agents.Env) error {
	p := load(e.Formulas, when, env.Shape())
	if p.err != nil {
		return p.err
	}
	e.program, e.first = p, e.Outputs[0]
	if !p.timed {
		e.direct = p.sole
	}
	return nil
}

func (e *expr) Step(t agents.Tick) error {
	if e.direct != nil {
		e.first.SetFloat(e.direct(&e.scope))
		return nil
	}
	e.elapsed, e.dt = t.Elapsed, t.Dt
	if sole := e.program.sole; sole != nil {
		e.first.SetFloat(sole(&e.scope))
		return nil
	}
	_, err := e.program.run(&e.scope, e.Outputs)
	return err
}
