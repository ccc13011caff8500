package formula

import (
	_ "embed"
	"errors"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

//go:embed expr.md
var exprDoc string

var exprClass = agents.Define[expr]("expr", exprDoc, agents.ReadsKey)

type expr struct {
	scope
	program *program

	Formulas []agents.Param  `param:"*" doc:"A formula for the attribute of the same name. The parameter called when is a condition."`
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
	e.program = p
	e.Formulas = nil // each agent has a copy of the list, and the program is shared
	return nil
}

// Formula implements [cell.Calculator].
func (e *expr) Formula() *cell.Formula { return e.program.flat }

func (e *expr) Step(t agents.Tick) error {
	e.begin(t)
	if sole := e.program.sole; sole != nil {
		v := sole(&e.scope)
		if e.fault != nil {
			return e.takeFault()
		}
		e.Outputs[0].SetFloat(v)
		return nil
	}
	_, err := e.program.run(&e.scope, e.Outputs)
	return err
}
