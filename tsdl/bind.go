package tsdl

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// maxRetypings is how many rounds of a loop may change types that were already known.
const maxRetypings = 8

// A binder settles the types of inputs and attributes, producers first.
type binder struct {
	*checker
	answers map[bindQuestion]bound
}

// A bindQuestion is all that Bind depends on.
type bindQuestion struct {
	declared *declared
	loop     bool
	inputs   string
}

type bound struct {
	shape    *agents.Shape
	problems []agents.Problem
}

type typedText struct {
	typ  agents.Type
	text string
}

func (c *checker) bind() {
	b := binder{c, map[bindQuestion]bound{}}
	for _, group := range c.groups {
		loop := len(group) > 1 || slices.ContainsFunc(c.agents[group[0]].Inputs, func(in spec.Input) bool { return in.Agent == group[0] })
		if loop {
			b.settle(group)
		}
		for _, i := range group {
			b.finish(i, loop)
		}
	}
}

// settle binds the members of a loop in rounds, until their attributes' types stay the same.
func (b binder) settle(group []int) {
	for retypings := 0; ; {
		learned, retyped := b.round(group)
		switch {
		case retyped < 0 && !learned:
			b.checkSettled(group)
			return
		case retyped >= 0 && retypings == maxRetypings:
			b.reportUnsettled(retyped)
			for _, i := range group {
				b.drafts[i].faulty = true
			}
			return
		case retyped >= 0:
			retypings++
		}
	}
}

// round binds each member of a loop once. It tells whether a type became known, and which agent,
// or -1, changed a known one.
func (b binder) round(group []int) (learned bool, retyped int) {
	retyped = -1
	for _, i := range group {
		if !b.bindable(i) {
			continue
		}
		known := b.typeWires(i)
		answer := b.ask(i, true)
		// An answer with problems may rest on a neighbour's guess, which only its own can correct.
		untyped := slices.ContainsFunc(b.agents[i].Shape.Attributes, func(a agents.Attribute) bool { return a.Type == agents.Unknown })
		if known && len(answer.problems) > 0 && !untyped {
			continue
		}
		for j, old := range b.agents[i].Shape.Attributes {
			switch old.Type {
			case answer.shape.Attributes[j].Type:
			case agents.Unknown:
				learned = true
			default:
				retyped = i
			}
		}
		b.agents[i].Shape = answer.shape
	}
	return learned, retyped
}

func (b binder) reportUnsettled(i int) {
	b.report.add(b.agentSite(i), "the types in the loop through agent %q do not settle", b.agents[i].Name)
}

// checkSettled reports a loop whose types depend only on one another.
func (b binder) checkSettled(group []int) {
	for _, i := range group {
		if !b.bindable(i) || b.typeWires(i) && len(b.ask(i, true).problems) > 0 {
			return
		}
	}
	members, untyped := slices.Sorted(slices.Values(group)), -1
	for _, i := range members {
		for _, in := range b.agents[i].Inputs {
			if b.typeOf(in) != agents.Unknown {
				continue
			}
			if _, inside := slices.BinarySearch(members, in.Agent); !inside {
				return
			}
			if untyped < 0 {
				untyped = in.Agent
			}
		}
	}
	if untyped >= 0 {
		b.reportUntyped(untyped)
	}
}

// reportUntyped lets a class say why it could not tell its types, if it knows.
func (b binder) reportUntyped(i int) {
	problems := b.ask(i, true).problems
	for _, problem := range problems {
		b.reportProblem(i, problem)
	}
	if len(problems) == 0 {
		b.reportUnsettled(i)
	}
}

// finish gives an agent its bound shape, and checks its inputs.
func (b binder) finish(i int, loop bool) {
	a := &b.agents[i]
	if b.drafts[i].declared == nil {
		return
	}
	if b.typeWires(i) && b.bindable(i) {
		answer := b.ask(i, loop)
		a.Shape = answer.shape
		for _, problem := range answer.problems {
			b.reportProblem(i, problem)
		}
		for _, attribute := range a.Shape.Attributes {
			if attribute.Type == agents.Unknown && len(answer.problems) == 0 {
				b.report.add(b.agentSite(i), "class %s gives attribute %q no type", a.Class, attribute.Name)
			}
		}
	}
	for j := range a.Inputs {
		b.checkInput(i, &a.Inputs[j], &b.drafts[i].wires[j])
	}
	b.checkRepeats(i)
}

// checkRepeats reports a sink that would pass an alarm on at every tick, only because its model has a period.
// A class that always checks its lease drives a device, and is meant to write at every tick.
func (c *checker) checkRepeats(i int) {
	a, d := &c.agents[i], &c.drafts[i]
	if a.Shape.Period == 0 || d.ownPeriod || !a.Shape.Traits.Has(agents.Sink) || d.declared.info.Traits.Has(agents.ChecksLease) {
		return
	}
	for j, in := range a.Inputs {
		if from := d.wires[j].from; from.attribute == spec.AlarmEvent && c.model.ReadsAlarmEvent(in) {
			c.report.add(c.site(i, from.at), `agent %q has the model's period, so it would repeat the event of alarm %q at every tick; give it period="event"`,
				a.Name, c.agents[in.Agent].Name)
			return
		}
	}
}

func (b binder) bindable(i int) bool { return !b.drafts[i].faulty && !b.drafts[i].declared.failed }

func (c *checker) typeOf(in spec.Input) agents.Type {
	return c.agents[in.Agent].Shape.Attributes[in.Attribute].Type
}

// typeWires passes the producers' types to a key, and to a class that takes any inputs. It reports whether all
// the agent's inputs have a type.
func (b binder) typeWires(i int) bool {
	d, known := &b.drafts[i], true
	all := takesAny(d.declared.info.Inputs)
	for j, in := range b.agents[i].Inputs {
		if all || d.key != "" && !d.faulty && j == len(d.wires)-1 {
			d.wires[j].Type = b.typeOf(in)
			known = known && d.wires[j].Type != agents.Unknown
		}
	}
	return known
}

// ask binds an agent's declared shape to its wires, unless the same has been asked before.
func (b binder) ask(i int, loop bool) bound {
	d := &b.drafts[i]
	b.key = b.key[:0]
	for _, w := range d.wires {
		flags := byte(w.Type) << 1
		if w.Delayed {
			flags++
		}
		b.key = append(appendKey(b.key, w.Label, w.Alias, w.Own), flags)
	}
	question := bindQuestion{d.declared, loop, string(b.key)}
	answer, asked := b.answers[question]
	if !asked {
		shape := *d.declared.shape
		shape.Loop, shape.Inputs = loop, nil
		for _, w := range d.wires {
			shape.Inputs = append(shape.Inputs, w.Binding)
		}
		if answer.shape = &shape; d.key != "" {
			answer.shape = withoutKey(&shape)
		}
		if d.declared.info.Binds {
			answer = bindShape(b.classes, d.class, d.declared.params, answer.shape)
		}
		if own := answer.shape; d.key != "" {
			key := shape.Inputs[len(shape.Inputs)-1]
			own.Inputs = append(slices.Clip(own.Inputs), key)
			own.Attributes = append(slices.Clip(own.Attributes), agents.Attribute{Name: d.key, Type: key.Type})
		}
		b.answers[question] = answer
	}
	return answer
}

// bindShape calls Bind on a copy of the shape.
func bindShape(classes Catalogue, class string, params []agents.Param, before *agents.Shape) bound {
	after := cloneShape(before)
	problems := classes.Bind(class, params, after)
	if len(after.Inputs) != len(before.Inputs) || len(after.Attributes) != len(before.Attributes) {
		return bound{before, append(problems, agents.Problem{Message: "class " + class + " changes the number of inputs or attributes in Bind"})}
	}
	return bound{after, problems}
}

// checkInput checks an input's type, and parses the values that depend on it.
func (c *checker) checkInput(reader int, in *spec.Input, w *wire) {
	if w.Type == agents.Unknown {
		return
	}
	at := c.site(reader, w.from.at)
	if got := c.typeOf(*in); got != agents.Unknown && !got.Feeds(w.Type) {
		producer := &c.agents[in.Agent]
		c.report.add(at, "input %q takes %v, but %s.%s is %v", w.Label, w.Type, producer.Name, producer.Shape.Attributes[in.Attribute].Name, got)
		return
	}
	in.Initial = c.parseLiteral(at, "initial", w.from.initial, w.Type)
	in.Fallback = c.parseLiteral(at, "fallback", w.from.fallback, w.Type)
}

func (c *checker) parseLiteral(at site, name string, l literal, typ agents.Type) *agents.Value {
	if !l.given {
		return nil
	}
	key := typedText{typ, l.text}
	if c.values[key] == nil {
		value, err := agents.ParseValue(typ, l.text)
		if err != nil {
			c.report.add(at, name+" of <input>: %v", err)
			return nil
		}
		c.values[key] = &value
	}
	return c.values[key]
}
