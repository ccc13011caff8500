package tsdl

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/spell"
)

// declared is what a class makes of a declaration.
type declared struct {
	info  *spec.Class
	shape *agents.Shape
	// params has the marks that the class calls for.
	params []agents.Param
	// unknown indexes the parameters that the class does not have.
	unknown  []int
	problems []agents.Problem
	// failed says that the parameters are faulty, so that the shape may be incomplete.
	failed bool
	// inferred marks a stand-in whose attributes are only those that its readers ask for.
	inferred bool
}

// certain reports whether the shape is sure to list all the attributes.
func (d *declared) certain() bool { return d != nil && (!d.failed || !takesAny(d.info.Attributes)) }

func takesAny(ports []spec.Port) bool {
	return slices.ContainsFunc(ports, func(port spec.Port) bool { return port.Name == spec.Any })
}

// declare gives every agent its first shape, which is empty if its class is unknown.
func (c *checker) declare() {
	answers := map[declaration]*declared{}
	classNames, empty, attributes := slices.Values(c.classes.Names()), new(agents.Shape), 0
	for i := range c.drafts {
		d := &c.drafts[i]
		var asked bool
		if d.declared, asked = answers[d.declaration]; !asked {
			d.declared = c.ask(d.declaration)
			answers[d.declaration] = d.declared
		}
		if d.declared == nil {
			if c.agents[i].Shape, d.faulty = empty, true; d.class != "" && !c.classesLost {
				c.report.add(c.agentSite(i), "unknown class %q%v", d.class, classHint{hint{word: d.class, valid: classNames}, c.unsent})
			}
			continue
		}
		if c.agents[i].Shape = d.declared.shape; d.declared.shape.Traits.Has(agents.Keyless) {
			d.key = ""
		}
		c.agents[i].Custom, c.agents[i].Build, c.agents[i].Params = d.declared.info.Custom, d.declared.info.Build, d.declared.params
		if !d.ownExclusive {
			c.agents[i].Exclusive = d.declared.shape.Traits.Has(agents.Exclusive)
		}
		for _, j := range d.declared.unknown {
			name := d.params.params[j].Name
			c.report.add(c.site(i, d.paramAt[j]), "class %s has no parameter %q%v", d.class, name, hint{name, paramNames(d.declared.info), "it takes"})
		}
		for _, problem := range d.declared.problems {
			c.reportProblem(i, problem)
		}
		if attributes += len(d.declared.shape.Attributes); attributes > maxAttributes {
			c.refuse(c.agentSite(i), "the model has more than %d attributes", maxAttributes)
			return
		}
	}
}

// A classHint ends the message about an unknown class.
type classHint struct {
	hint
	// unsent is as given to [Source.NotSent].
	unsent string
}

func (h classHint) String() string {
	if h.unsent != "" {
		return "; " + h.unsent + h.hint.String()
	}
	return cmp.Or(h.hint.String(), "; `platform classes` lists the classes")
}

// ask returns nil for an unknown class.
func (c *checker) ask(q declaration) *declared {
	info := c.classes.Class(q.class)
	if info == nil {
		return nil
	}
	d := &declared{info: info, shape: &agents.Shape{Period: q.period, Virtual: c.model.Virtual, Files: *q.files, Node: q.node, Zone: c.model.Zone}}
	d.params = markSecrets(info, q.params.params)
	var params []agents.Param
	meant := slices.Clone(q.params.dropped)
	for i, param := range d.params {
		if takesParam(info, param.Name) {
			params = append(params, param)
		} else {
			d.unknown, meant = append(d.unknown, i), append(meant, spell.Nearest(param.Name, paramNames(info)))
		}
	}
	d.problems = c.classes.Declare(q.class, params, d.shape)
	d.failed = len(d.problems) > 0 || len(meant) > 0
	if len(meant) > 0 {
		// The class has not seen all that the user meant, so its word counts only for the
		// parameters that it got, and for required ones that the user did not try to give.
		d.problems = slices.DeleteFunc(d.problems, func(problem agents.Problem) bool {
			forgotten := !slices.Contains(meant, problem.Param) && !slices.Contains(q.params.dropped, "") &&
				slices.ContainsFunc(info.Params, func(p spec.Param) bool { return p.Required && p.Name == problem.Param })
			return !forgotten && paramIndex(params, problem.Param) < 0
		})
	}
	if d.shape.Traits.Has(agents.SelfTimed) && !q.ownPeriod {
		d.shape.Period = 0
	}
	if q.key != "" && !d.shape.Traits.Has(agents.Keyless) {
		d.declareKey(q.key)
	}
	return d
}

func takesParam(info *spec.Class, name string) bool {
	return slices.ContainsFunc(info.Params, func(p spec.Param) bool { return p.Name == name || p.Name == spec.Any })
}

func paramNames(info *spec.Class) iter.Seq[string] {
	return namesOf(info.Params, func(p *spec.Param) string { return p.Name })
}

func paramIndex(params []agents.Param, name string) int {
	return slices.IndexFunc(params, func(p agents.Param) bool { return p.Name == name })
}

func cloneShape(s *agents.Shape) *agents.Shape {
	clone := *s
	clone.Inputs, clone.Attributes = slices.Clone(s.Inputs), slices.Clone(s.Attributes)
	return &clone
}
