package tsdl

import (
	"maps"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/xmlfile"
)

// A library holds the components of a model.
type library struct {
	components map[string]*component
	// ahead has all the components that an earlier pass found, so that a use may come before its component.
	ahead map[string]*component
	// wanted has the names that uses have asked for, and usedEarly says that one was defined only afterwards.
	wanted    map[string]bool
	usedEarly bool
	// componentsLost says that a mistake may have hidden any component.
	componentsLost bool
}

// A component is a definition. Its agents and uses stay XML, and are read again for each use.
type component struct {
	name      string
	file      *openFile
	at        site
	arguments []argument
	ports     []string
	// argumentIndex and portIndex map names to indexes.
	argumentIndex, portIndex map[string]int
	content                  []*xmlfile.Element
	// faulty says that a mistake may have hidden any of its arguments or ports.
	faulty bool
}

// An argument is declared by a component. The text of its element is the default.
type argument struct {
	name    string
	element *xmlfile.Element
	// counts says that the number of agents or uses may depend on it.
	counts bool
}

func (p *parser) readComponent(e *xmlfile.Element) {
	c := &component{file: p.file, at: p.site(e.Position), argumentIndex: map[string]int{}, portIndex: map[string]int{}}
	if p.knownAttributes(e, componentSyntax); e.Text != "" {
		p.errorf(e, "<component> cannot hold text")
	}
	for i := range e.Children {
		p.readDeclaration(c, &e.Children[i])
	}
	c.markCounting()
	if !componentAttributes.read(p, e, &c.name) {
		p.componentsLost = true
	} else if first := p.components[c.name]; first != nil {
		p.errorf(e, "component %q is already defined at %v", c.name, first.at.Place)
	} else {
		p.components[c.name], p.usedEarly = c, p.usedEarly || p.wanted[c.name]
	}
}

// readDeclaration adds one child to a component.
func (p *parser) readDeclaration(c *component, e *xmlfile.Element) {
	var name string
	switch s := p.childSyntax(e, componentSyntax); s {
	case agentSyntax, useSyntax:
		c.content = append(c.content, e)
		return
	case argumentSyntax:
		if good := p.conforms(e, s); !argumentAttributes.read(p, e, &name) || !good {
			break
		}
		if i, twice := c.argumentIndex[name]; twice {
			p.errorf(e, "argument %q is already declared on line %d", name, c.arguments[i].element.Line)
			return
		}
		c.argumentIndex[name], c.arguments = len(c.arguments), append(c.arguments, argument{name: name, element: e})
		return
	case portSyntax:
		if good := p.conforms(e, s); !portAttributes.read(p, e, &name) || !good {
			break
		}
		if _, twice := c.portIndex[name]; twice {
			p.errorf(e, "port %q is declared twice", name)
			return
		}
		c.portIndex[name], c.ports = len(c.ports), append(c.ports, name)
		return
	}
	c.faulty = true
}

// markCounting finds the arguments that decide how many agents and uses the component makes.
func (c *component) markCounting() {
	mark := func(text string) {
		for after := range strings.SplitSeq(text, "{") {
			if i, declared := c.argumentIndex[leadingName(after)]; declared {
				c.arguments[i].counts = true
			}
		}
	}
	for _, e := range c.content {
		for _, name := range []string{"count", "each", "component"} {
			text, _ := e.Attr(name)
			mark(text)
		}
		for i := range e.Children {
			if e.Children[i].Tag == argumentSyntax.tag {
				mark(e.Children[i].Text)
			}
		}
	}
}

// findComponent returns the component that a use names, or nil after a mistake.
func (p *parser) findComponent(e *xmlfile.Element, name string) *component {
	p.wanted[name] = true
	c := p.components[name]
	if c == nil {
		c = p.ahead[name]
	}
	if c == nil {
		if !p.componentsLost {
			names := func(yield func(string) bool) {
				known := p.components
				if p.ahead != nil {
					known = p.ahead
				}
				slices.Values(slices.Sorted(maps.Keys(known)))(yield)
			}
			p.errorf(e, "unknown component %q%v", name, hint{name, names, "the model has"})
		}
		return nil
	}
	depth := 0
	for u := p.use; u != nil; u = u.parent {
		if depth++; u.component.name == name {
			p.refuseSelfUse(p.site(e.Position), p.use.components(), name)
			return nil
		}
	}
	if depth == maxUseDepth {
		p.refuse(p.site(e.Position), "components are nested more than %d deep", maxUseDepth)
		return nil
	}
	return c
}

// refuseSelfUse takes a chain of components, each of which uses the next, and one of them that the last uses.
func (p *parser) refuseSelfUse(at site, chain []string, name string) {
	p.refuse(at, "component %q uses itself: %s -> %s", name, strings.Join(chain[slices.Index(chain, name):], " -> "), name)
}

// checkUnusedComponents reports those mistakes in them that show without arguments.
func (p *parser) checkUnusedComponents() {
	var chain []string
	visited, open := maps.Clone(p.wanted), map[string]bool{}
	var visit func(c *component)
	visit = func(c *component) {
		if c == nil || visited[c.name] || p.refused {
			return
		}
		visited[c.name], open[c.name], chain = true, true, append(chain, c.name)
		for _, e := range c.content {
			p.file = c.file
			p.conforms(e, componentSyntax.child(e.Tag))
			if name, _ := e.Attr("component"); open[name] {
				p.refuseSelfUse(p.site(e.Position), chain, name)
			} else {
				visit(p.components[name])
			}
		}
		open[c.name], chain = false, chain[:len(chain)-1]
	}
	for _, name := range slices.Sorted(maps.Keys(p.components)) {
		visit(p.components[name])
	}
	p.file = nil
}
