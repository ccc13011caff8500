package formula

import (
	"errors"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
)

// A program is the compiled form of one agent's parameters. It never changes, so agents share it.
type program struct {
	formulas  []*formula
	condition *formula
	write     writer
	// sole is set if it is one float formula, with no condition and no work to count.
	sole func(*scope) float64
	// flat is nil unless all formulas are of numbers and bools, and need only operators and the common functions.
	flat *cell.Formula
	// results counts the formulas that others use.
	results int
	uses
	// err holds the problems of all formulas. With it, only the formulas' types count.
	err error
}

type formula struct {
	name string
	term
	uses
	// follows lists the inputs whose staleness passes to the result.
	follows []int
	// shared says that a later formula uses it.
	shared bool
	err    *Error
}

// uses tells what formulas depend on. Inputs go by their index.
type uses struct {
	read, tested []int
	// counted says that their work depends on values, and so needs a budget.
	counted bool
	// zoned says that they depend on the model's zone, and untyped on an input whose type is not known yet.
	zoned, untyped bool
	// bySecond says that they read the clock, and byMinute that they read a part of the date such as hour().
	bySecond, byMinute bool
}

func (u *uses) add(other uses) {
	u.read, u.tested = append(u.read, other.read...), append(u.tested, other.tested...)
	u.counted, u.zoned = u.counted || other.counted, u.zoned || other.zoned
}

// newProgram compiles the parameters, of which the one named condition is the condition.
func newProgram(params []agents.Param, condition string, s *agents.Shape) *program {
	p := new(program)
	var sources []*source
	for _, param := range params {
		f, src, err := newFormula(param, param.Name == condition, s, p.formulas)
		if src != nil {
			sources = append(sources, src)
		}
		if err != nil {
			f.err = explain(err, param.Value)
			p.err = errors.Join(p.err, agents.BadParam(param.Name, "%s", f.err))
		}
		p.add(f.uses)
		if param.Name == condition {
			p.condition = f
		} else {
			p.formulas = append(p.formulas, f)
		}
	}
	if p.condition != nil {
		p.condition.follow(nil, s.Inputs)
	}
	for i := range slices.Backward(p.formulas) {
		p.formulas[i].follow(p.condition, s.Inputs)
		p.formulas[i].freezeWhileStale(s.Inputs)
		if p.formulas[i].shared {
			p.formulas[i].keepResult(p.results)
			p.results++
		}
		p.write = p.formulas[i].writer(p.write)
	}
	if p.err == nil && len(p.formulas) > 0 && len(sources) == len(params) {
		p.flat = p.flatten(sources)
	}
	if p.condition == nil && !p.counted && len(p.formulas) == 1 {
		p.sole = p.formulas[0].float
	}
	return p
}

// newFormula gives the formula a type even if it fails, so that its readers can still be checked. The source is nil unless it was compiled.
func newFormula(param agents.Param, condition bool, s *agents.Shape, earlier []*formula) (*formula, *source, error) {
	f := &formula{name: param.Name, term: term{typ: agents.Float}}
	if param.Env != "" {
		return f, nil, errors.New("a formula cannot come from the environment; read a constant agent that does")
	}
	src, err := parse(param.Name, param.Value, s, earlier)
	if err != nil {
		return f, nil, err
	}
	if f.typ, err = src.check(s.Loop, condition); err != nil {
		return f, nil, err
	}
	if src.untyped {
		f.uses = src.uses
		return f, nil, nil
	}
	f.term, src.formula = src.compile(src.tree.Node, f.typ), f
	if s.Loop && f.typ == agents.Float {
		f.term = src.guardOwnResult(src.guardInputs(f.term))
	}
	f.uses = src.uses
	return f, src, src.err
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

// run tests the condition and, if it holds, writes each formula's result to its output. With an error,
// it has written nothing.
func (p *program) run(s *scope, outputs []agents.Output) (holds bool, err error) {
	if p.counted {
		s.renewBudget()
	}
	if p.results > 0 {
		s.forgetResults(p.results)
	}
	holds = p.condition == nil || p.condition.bool(s)
	if holds && p.write != nil {
		p.write(s, outputs)
	}
	if err := s.takeFault(); err != nil || !holds {
		return false, err
	}
	if len(p.formulas) > 1 && !port.AllGood(s.Inputs) {
		for i := range p.formulas {
			outputs[i].SetStale(p.formulas[i].stale(s))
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
