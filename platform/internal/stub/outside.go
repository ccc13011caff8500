package stub

import (
	"fmt"
	"os"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// traits returns those that tie a class to the outside world.
func (s Scope) traits() agents.Traits {
	if s == Sinks {
		return agents.Exclusive
	}
	return agents.Exclusive | agents.Live
}

// isOutside reports whether the agent at index i needs a stub. Nobody can see what a plugin's class does,
// so any sign of the outside world counts there.
func (r *Runner) isOutside(m *spec.Model, i int) bool {
	a, shape := &m.Agents[i], classShape(m, i)
	switch {
	case a.Foreign, !shape.Virtual, shape.Traits.Has(r.scope.traits()), shape.Writes != "":
		return true
	case shape.Traits.Has(agents.Sink) && shape.Traits.Has(agents.Blocking): // a class that only calculates may be one of the two
		return true
	case r.classes.Builtin(a.Class):
		return r.scope == World && (shape.Reads == "-" || slices.ContainsFunc(a.Params, isUnset))
	case len(shape.Attributes) == 0, inputHolder(m, i).Exclusive:
		return true
	}
	polls := shape.Traits.Has(agents.Blocking) && len(shape.Inputs) == 0 && shape.Reads == ""
	return r.scope == World && (polls || len(shape.Secrets) > 0)
}

// isUnset reports whether a parameter's secret is not at hand.
func isUnset(p agents.Param) bool {
	_, set := os.LookupEnv(p.Env)
	return p.Env != "" && !set || tsdl.HasMask(p.Value)
}

// inputHolder returns the agent at index i or, for a merger, its first part, which reads its inputs.
func inputHolder(m *spec.Model, i int) *spec.Agent {
	a := &m.Agents[i]
	if a.Role == spec.Merger {
		return &m.Agents[a.Inputs[0].Agent]
	}
	return a
}

// classShape returns the shape of the agent at index i as its class has declared it.
func classShape(m *spec.Model, i int) *agents.Shape {
	if tasks := m.Agents[i].Tasks; tasks != nil {
		return tasks.Shape
	}
	if keyed := inputHolder(m, i).Keyed; keyed != nil {
		return keyed.Shape
	}
	return m.Agents[i].Shape
}

// A declarer is the catalogue with which trials are checked. It lets a class that refuses virtual time
// declare itself for real time, if it is to get a stub. Its shape then says so.
type declarer struct {
	tsdl.Catalogue
	runner *Runner
}

// A declared is a class's answer to Declare.
type declared struct {
	shape    agents.Shape
	problems []agents.Problem
}

func (d declarer) Declare(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	r, question := d.runner, fmt.Sprintf("%q %q %v", class, params, *shape)
	if known, asked := r.files.Load(question); asked {
		*shape = known.(declared).shape
		shape.Attributes = slices.Clone(shape.Attributes)
		return slices.Clone(known.(declared).problems)
	}
	params, inRealTime := d.withoutSecrets(class, params), *shape
	problems := d.Catalogue.Declare(class, params, shape)
	if len(problems) > 0 && (d.isConnector(class) || r.scope == World && !r.classes.Builtin(class)) {
		*shape, shape.Virtual = inRealTime, false
		problems = d.Catalogue.Declare(class, params, shape)
	}
	if shape.Reads != "" {
		answer := declared{*shape, slices.Clone(problems)}
		answer.shape.Attributes = slices.Clone(shape.Attributes)
		r.files.Store(question, answer)
	}
	return problems
}

func (d declarer) Bind(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	return d.Catalogue.Bind(class, d.withoutSecrets(class, params), shape)
}

func (d declarer) isConnector(class string) bool {
	return d.Class(class).Traits.Has(d.runner.scope.traits())
}

// withoutSecrets has a class take a masked parameter for one from the environment, which it does not check. It does the same
// for the files that a connector needs only to connect, which are seldom on the machine that runs the tests.
func (d declarer) withoutSecrets(class string, params []agents.Param) []agents.Param {
	connects := d.runner.classes.Builtin(class) && d.isConnector(class)
	params = slices.Clone(params)
	for i, p := range params {
		if tsdl.HasMask(p.Value) || connects && (p.Name == "ca" || p.Name == "cert" || p.Name == "key") {
			params[i] = agents.Param{Name: p.Name, Env: p.Name}
		}
	}
	return params
}
