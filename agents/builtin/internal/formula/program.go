package formula

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// A scope is what formulas read in one step.
type scope struct {
	Inputs      []agents.Input `input:"*" doc:"Any number, of any type."`
	elapsed, dt time.Duration
}

// good reports whether all inputs have values that are not stale.
func (s *scope) good() bool {
	for i := range s.Inputs {
		if in := &s.Inputs[i]; in.Stale() || !in.Has() {
			return false
		}
	}
	return true
}

// A program is the compiled form of one agent's parameters. It never changes, so agents share it.
type program struct {
	formulas  []formula
	condition *formula
	// certain says that it has no condition and cannot fail. While all inputs are good, the platform
	// rates the results right, so a step can spare the cost of run.
	certain bool
	// sole is set if it is certain, and one float formula.
	sole func(*scope) float64
	uses
	// err holds the problems of all formulas. With it, only the formulas' types count.
	err error
}

type formula struct {
	name string
	term
	write writer
	uses
	// follows lists the inputs whose staleness passes to the result.
	follows []int
}

// uses tells what formulas depend on. Inputs go by their index.
type uses struct {
	read, tested []int
	fallible     bool
}

func (u *uses) add(other uses) {
	u.read, u.tested = append(u.read, other.read...), append(u.tested, other.tested...)
	u.fallible = u.fallible || other.fallible
}

// newProgram compiles the parameters, of which the one named condition is the condition.
func newProgram(params []agents.Param, condition string, s *agents.Shape) *program {
	p := new(program)
	for _, param := range params {
		f, err := newFormula(param, param.Name == condition, s)
		if err != nil {
			p.err = errors.Join(p.err, agents.BadParam(param.Name, "%s", explain(err, param.Value)))
		}
		p.add(f.uses)
		if param.Name == condition {
			p.condition = &f
		} else {
			p.formulas = append(p.formulas, f)
		}
	}
	for i := range p.formulas {
		p.formulas[i].follow(p.condition, s.Inputs)
	}
	if p.certain = p.condition == nil && !p.fallible; p.certain && len(p.formulas) == 1 {
		p.sole = p.formulas[0].float
	}
	return p
}

// newFormula gives the formula a type even if it fails, so that its readers can still be checked.
func newFormula(param agents.Param, condition bool, s *agents.Shape) (formula, error) {
	f := formula{name: param.Name, term: term{typ: agents.Float}}
	if param.Env != "" {
		return f, errors.New("a formula cannot come from the environment; read a constant agent that does")
	}
	src, err := parse(param.Value, s.Inputs)
	if err != nil {
		return f, err
	}
	if f.typ, err = src.check(s.Loop, condition); err != nil {
		return f, err
	}
	if slices.ContainsFunc(src.read, func(i int) bool { return s.Inputs[i].Type == agents.Unknown }) {
		f.uses = src.uses
		return f, nil
	}
	f.term = src.compile(src.tree.Node, f.typ)
	f.uses, f.write = src.uses, f.writer()
	return f, src.err
}

func (f *formula) follow(condition *formula, inputs []agents.Binding) {
	var all uses
	all.add(f.uses)
	if condition != nil {
		all.add(condition.uses)
	}
	slices.Sort(all.read)
	f.follows = slices.DeleteFunc(slices.Compact(all.read), func(i int) bool {
		return inputs[i].Delayed || slices.Contains(all.tested, i)
	})
}

// bind tells the platform which inputs the program can do without.
func (p *program) bind(s *agents.Shape) error {
	for i := range s.Inputs {
		s.Inputs[i].Optional, s.Inputs[i].Tolerant = true, true
	}
	for _, i := range p.read {
		s.Inputs[i].Optional, s.Inputs[i].Tolerant = false, false
	}
	for _, i := range p.tested {
		s.Inputs[i].Tolerant = true
	}
	return p.err
}

// A fault is the panic by which a closure fails, so that the others need not pass errors on.
type fault struct{ error }

// run tests the condition and, if it holds, writes each formula's result to its output.
func (p *program) run(s *scope, outputs []agents.Output) (holds bool, err error) {
	f := p.condition
	if p.fallible {
		defer func() {
			switch cause := recover().(type) {
			case nil:
			case fault:
				err = fmt.Errorf("formula %q: %w", f.name, cause.error)
			default:
				panic(cause)
			}
		}()
	}
	if f != nil && !f.bool(s) {
		return false, nil
	}
	for i := range p.formulas {
		f = &p.formulas[i]
		f.write(s, &outputs[i])
		if len(p.formulas) > 1 {
			outputs[i].SetStale(f.stale(s))
		}
	}
	return true, nil
}

func (f *formula) stale(s *scope) bool {
	for _, i := range f.follows {
		if !s.Inputs[i].Valid() {
			return true
		}
	}
	return false
}
