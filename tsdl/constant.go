package tsdl

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/xmlfile"
)

// valueCost is what a value counts towards maxExpanded, beyond its text.
const valueCost = 8

// maxSecrets is how many secrets in one value are told apart. With more, the whole value is one.
const maxSecrets = 8

// A constant is one of the model, or an argument of a use.
type constant struct {
	value string
	place spec.Place
	// files is where the value starts, if it is a relative path.
	files *agents.Files
	// faulty says that the value is unknown, for a mistake that has been reported.
	faulty bool
	// secrets are the parts of it that its name, its value or the constants in it mark as such. origin is nil unless it is traced.
	secrets []string
	origin  *lineage
}

func (c *constant) given() bool { return c.place.Line > 0 }

func (p *parser) readConstant(e *xmlfile.Element, good bool) {
	var name string
	c := p.constantOf(e, good)
	if !constantAttributes.read(p, e, &name) {
		p.loseNames(e)
		return
	}
	if first, defined := p.constants[name]; defined {
		p.errorf(e, "constant %q is already defined at %v", name, first.place)
		return
	}
	if override, set := p.opts.Set[name]; set {
		p.opts.tracer.begin()
		c.value, c.origin, c.secrets = override, p.opts.tracer.originOf(spec.Place{File: name}, override), nil
		p.findSecrets(&c, name)
	}
	p.constants[name] = c
}

// constantOf takes the text of an element for a value.
func (p *parser) constantOf(e *xmlfile.Element, good bool) constant {
	value, ok := p.expand(e, e.Text)
	place := p.site(e.Position).Place
	c := constant{value, place, p.filesOfText(e.Text), !ok || !good, p.secrets, p.opts.tracer.originOf(place, value)}
	name, _ := e.Attr("name")
	p.findSecrets(&c, name)
	return c
}

func (p *parser) findSecrets(c *constant, name string) {
	spans := secret.FindInConstant(name, c.value)
	p.opts.tracer.hide(c.origin, spans)
	for _, s := range spans {
		c.secrets = append(c.secrets, c.value[s.From:s.To])
	}
}

// expandShown is expand for a text that anyone who sees the model can see.
func (p *parser) expandShown(e *xmlfile.Element, text string) (string, bool) {
	value, ok := p.expand(e, text)
	p.opts.tracer.publish()
	if p.opts.masked && HasMask(value) {
		p.errorf(e, "a hidden value can go only into a parameter")
		return "", false
	}
	return value, ok
}

// filesOfText returns where a text starts, if it is a relative path: in the file that gives its beginning.
func (p *parser) filesOfText(text string) *agents.Files {
	if after, found := strings.CutPrefix(text, "{"); found {
		if c, _ := p.constant(leadingName(after)); c.files != nil {
			return c.files
		}
	}
	return p.file.files
}

// constant looks among the arguments that have a value so far, and then among the model's constants.
func (p *parser) constant(name string) (constant, bool) {
	if u := p.use; u != nil {
		if i, declared := u.component.argumentIndex[name]; declared && u.arguments[i].given() {
			return u.arguments[i], true
		}
	}
	c, defined := p.constants[name]
	return c, defined
}

// expand replaces the constants in a text of e. It reports whether it could.
func (p *parser) expand(e *xmlfile.Element, text string) (string, bool) {
	var out strings.Builder
	good, size := true, len(text)
	p.secrets = nil
	p.opts.tracer.begin()
	for out.Len() <= maxValue {
		brace := strings.IndexByte(text, '{')
		if brace < 0 {
			break
		}
		before, after := text[:brace], text[brace+1:]
		out.WriteString(before)
		dollar := strings.HasSuffix(before, "$")
		name, escaped := leadingName(after), leadingName(strings.TrimPrefix(after, "{"))
		switch {
		case !dollar && name != "" && strings.HasPrefix(after[len(name):], "}"):
			c := p.lookUp(e, name)
			p.opts.tracer.insert(out.Len(), c)
			out.WriteString(c.value)
			p.secrets = append(p.secrets, c.secrets[:min(len(c.secrets), maxSecrets+1-len(p.secrets))]...)
			good, text = good && !c.faulty, after[len(name)+1:]
		case !dollar && name == "" && escaped != "" && strings.HasPrefix(after[1+len(escaped):], "}}"):
			out.WriteString(after[:len(escaped)+2])
			text = after[len(escaped)+3:]
		default:
			out.WriteByte('{')
			text = after
		}
	}
	if out.Len() > 0 {
		out.WriteString(text)
		text = out.String()
	}
	if len(p.secrets) > maxSecrets {
		p.secrets = []string{text}
	}
	if p.expandedSize += max(size, len(text)) + valueCost; p.expandedSize > maxExpanded {
		p.refuseExpansion(e)
	}
	if len(text) > maxValue {
		p.errorf(e, "a value is longer than %d MiB once constants are replaced", maxValue>>20)
		good = false
	}
	if !good || p.refused {
		p.opts.tracer.begin()
		return "", false
	}
	return text, true
}

func (p *parser) refuseExpansion(e *xmlfile.Element) {
	p.refuse(p.site(e.Position), "the model is larger than %d MiB once constants and copies are expanded", maxExpanded>>20)
}

// leadingName returns the name of a constant that text starts with, or "".
func leadingName(text string) string {
	for i, r := range text {
		if !isNameRune(r) || i == 0 && !unicode.IsLetter(r) && r != '_' {
			return text[:i]
		}
	}
	return text
}

func (p *parser) lookUp(e *xmlfile.Element, name string) constant {
	if r := p.repeat; r != nil && name == "i" {
		r.uses++
		return constant{value: strconv.Itoa(r.index)}
	} else if r != nil && name == "item" && len(r.items) > 0 {
		r.uses++
		return constant{value: r.items[r.index]}
	}
	c, defined := p.constant(name)
	switch {
	case defined:
		return c
	case p.constantsLost, p.lost[name], p.use != nil && p.use.component.faulty:
	case p.use != nil && (name == "i" || name == "item"):
		p.errorf(e, "{%s} has no value here; a use passes its own to the component as an argument", name)
	case name == "i":
		p.errorf(e, "{i} has a value only in an agent or a use with count or each")
	case name == "item":
		p.errorf(e, "{item} has a value only in an agent or a use with each")
	default:
		p.errorf(e, "unknown constant %q%v", name, hint{name, p.constantNames(), "defined so far:"})
	}
	return constant{faulty: true}
}

// constantNames sorts the names only if they are asked for.
func (p *parser) constantNames() iter.Seq[string] {
	return func(yield func(string) bool) {
		var names []string
		for i := 0; p.use != nil && i < len(p.use.arguments); i++ {
			if p.use.arguments[i].given() {
				names = append(names, p.use.component.arguments[i].name)
			}
		}
		slices.Values(append(names, slices.Sorted(maps.Keys(p.constants))...))(yield)
	}
}
