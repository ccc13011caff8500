package tsdl

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/spell"
	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/xmlfile"
)

// A useElement is what the XML attributes of a use say.
type useElement struct {
	name, was, component string
	defaults
}

// A use is one instance of a component, and the scope of the names in it. The nil use is the model itself.
type use struct {
	// name is the full one, and was is as written.
	name, was string
	component *component
	parent    *use
	place     spec.Place
	defaults
	// arguments and connections are in the order of the component's declarations. A connection is nil after a mistake.
	arguments   []constant
	connections []*connection
	// Its agents, with those of the uses in it, have the indexes from first up to end.
	first, end int
}

// fullName returns "" for the model itself.
func (u *use) fullName() string {
	if u == nil {
		return ""
	}
	return u.name
}

// qualify turns a name that is written in the use into the model's name for it.
func (u *use) qualify(name string) string {
	if u == nil {
		return name
	}
	return u.name + spec.UseSeparator + name
}

// local is the reverse of qualify.
func (u *use) local(name string) string {
	if u == nil {
		return name
	}
	return name[len(u.name)+len(spec.UseSeparator):]
}

// has reports whether inputs in the use may name an agent.
func (u *use) has(agent int) bool { return u == nil || u.first <= agent && agent < u.end }

// components names those that are being used, the outermost first.
func (u *use) components() []string {
	if u == nil {
		return nil
	}
	return append(u.parent.components(), u.component.name)
}

// note ends the message about a mistake in the use's component.
func (u *use) note() string {
	if u == nil {
		return ""
	}
	var uses []string
	for ; u != nil; u = u.parent {
		uses = append(uses, fmt.Sprintf("use %q at %v", u.name, u.place))
	}
	return " (in " + strings.Join(uses, ", in ") + ")"
}

// readUse adds the agents of a use, or of its copies.
func (p *parser) readUse(e *xmlfile.Element) {
	knownAttributes, knownContent := p.knownAttributes(e, useSyntax), p.knownContent(e, useSyntax)
	var r repetition
	if !p.readRepetition(e, &r) || !p.fits(e, r.count, cost{uses: 1}) {
		return
	}
	defer func() { p.repeat = nil }()
	for ; r.index < int(r.count) && !p.refused; r.index++ {
		if r.given {
			p.repeat = &r
		}
		u := p.newUse(e)
		if u == nil {
			p.agentsLost = true
			return
		}
		u.faulty = u.faulty || !knownAttributes
		p.readArguments(e, u, knownContent)
		if p.onlyCounting() {
			p.count(e, 1, cost{uses: 1})
			p.countContent(e, u)
		} else {
			p.addUse(e, u, knownContent)
		}
		// Only the names of a use are needed from here on.
		u.arguments, u.connections = nil, nil
	}
}

// newUse reads the XML attributes of one copy. It returns nil if that can have no agents.
func (p *parser) newUse(e *xmlfile.Element) *use {
	var given useElement
	good := useAttributes.read(p, e, &given)
	if given.component == "" {
		return nil
	}
	c := p.findComponent(e, given.component)
	if c == nil || given.name == "" {
		return nil
	}
	u := &use{name: p.use.qualify(given.name), was: given.was, component: c, parent: p.use, place: p.site(e.Position).Place, defaults: *p.defaults()}
	if !p.shortEnough(e, u.name) || !p.onlyCounting() && !p.claimUseName(e, u) {
		return nil
	}
	_, given.ownPeriod = e.Attr("period")
	_, given.ownPlace = e.Attr("container")
	if given.where != "" && given.container != "" {
		p.errorf(e, "a use takes container or where, not both")
	}
	given.ownPlace, given.faulty = given.ownPlace || given.where != "", !good
	if p.use == nil {
		u.ownPeriod, u.ownPlace = false, false
	}
	u.inherit(&given.defaults, &c.file.defaults)
	return u
}

// inherit settles a use's defaults, which begin as those of its surroundings. What the use or one
// around it gives comes first, and then what the component's own file gives.
func (d *defaults) inherit(given, file *defaults) {
	if given.ownPeriod {
		d.period, d.ownPeriod = given.period, true
	} else if file.ownPeriod && !d.ownPeriod {
		d.period = file.period
	}
	if given.ownPlace {
		d.container, d.where, d.ownPlace = given.container, given.where, true
	} else if file.ownPlace && !d.ownPlace {
		d.container = file.container
	}
	if file.ownHistory {
		d.history = file.history
	}
	d.faulty = d.faulty || given.faulty || file.faulty
}

// shortEnough checks the length of a name to which uses have added theirs.
func (p *parser) shortEnough(e *xmlfile.Element, name string) bool {
	if utf8.RuneCountInString(name) > maxNameLength {
		p.errorf(e, "the name %q is longer than %d characters", name, maxNameLength)
		return false
	}
	return true
}

// claimUseName gives its name to the use that is about to be added, and reports whether it was free.
func (p *parser) claimUseName(e *xmlfile.Element, u *use) bool {
	if first, taken := p.useNames[u.name]; taken && p.model.Uses[first].Place == u.place {
		p.errorf(e, "several copies are named %q; put {i} in the name", u.name)
		return false
	} else if taken {
		p.errorf(e, "use %q is already defined at %v", u.name, p.model.Uses[first].Place)
		return false
	}
	if first, taken := p.names[u.name]; taken {
		p.errorf(e, "%q is already the name of the agent at %v", u.name, p.model.Agents[first].Place)
	}
	p.checkNotPort(e, u.name)
	p.useNames[u.name] = len(p.model.Uses)
	return true
}

// readArguments gives each of the component's arguments its value. complete says that the use has
// no faulty children, which may have been meant to give some.
func (p *parser) readArguments(element *xmlfile.Element, u *use, complete bool) {
	c := u.component
	u.arguments = make([]constant, len(c.arguments))
	p.expandedSize += valueCost * (len(c.arguments) + len(c.ports))
	names := namesOf(c.arguments, func(a *argument) string { return a.name })
	for i := range element.Children {
		e, name := &element.Children[i], ""
		if e.Tag != argumentSyntax.tag {
			continue
		}
		if !argumentAttributes.read(p, e, &name) {
			complete = false
			continue
		}
		switch n, declared := c.argumentIndex[name]; {
		case !declared && c.faulty:
		case !declared:
			p.errorf(e, "component %q has no argument %q%v", c.name, name, hint{name, names, "it takes"})
			complete = complete && !p.report.overflow && spell.Nearest(name, names) == ""
		case u.arguments[n].given():
			p.errorf(e, "argument %q is already given on line %d", name, u.arguments[n].place.Line)
		default:
			u.arguments[n] = p.constantOf(e, len(e.Attrs) == 1 && len(e.Children) == 0)
		}
	}
	for n, a := range c.arguments {
		switch {
		case u.arguments[n].given():
		case a.element.Text != "":
			p.inside(u, func() { u.arguments[n] = p.constantOf(a.element, true) })
		default:
			if u.arguments[n] = (constant{place: u.place, faulty: true}); complete {
				p.errorf(element, "component %q needs the argument %q", c.name, a.name)
			}
		}
	}
}

// addUse connects a use's ports, and adds it and its agents to the model.
func (p *parser) addUse(e *xmlfile.Element, u *use, complete bool) {
	p.model.Uses = append(p.model.Uses, spec.Use{Name: u.name, Component: u.component.name, Parent: u.parent.fullName(), Was: u.was, Place: u.place})
	p.expanded++
	p.readConnections(e, u, complete)
	u.first = len(p.drafts)
	p.readContent(u)
	u.end = len(p.drafts)
	p.unread = append(p.unread, slices.DeleteFunc(u.connections, func(c *connection) bool { return c == nil || c.read })...)
}

// readContent reads the agents and uses of a use's component.
func (p *parser) readContent(u *use) {
	p.agentsLost = p.agentsLost || u.component.faulty
	p.inside(u, func() {
		for _, e := range u.component.content {
			switch {
			case p.refused:
				return
			case e.Tag == useSyntax.tag:
				p.readUse(e)
			default:
				p.readAgent(e)
			}
		}
	})
}

// inside calls read with the parser in a use's component.
func (p *parser) inside(u *use, read func()) {
	file, outer, repeat := p.file, p.use, p.repeat
	p.file, p.use, p.repeat = u.component.file, u, nil
	read()
	p.file, p.use, p.repeat = file, outer, repeat
}
