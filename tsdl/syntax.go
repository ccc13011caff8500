package tsdl

import (
	"iter"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/spell"
	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/xmlfile"
)

// A syntax describes an element.
type syntax struct {
	tag, doc   string
	attributes []rule
	children   []*syntax
	// text tells whether the element may hold any.
	text bool
}

// A rule describes an XML attribute.
type rule struct {
	name, doc string
	required  bool
	form
}

// A table lists XML attributes, and how each is stored in a T.
type table[T any] []row[T]

type row[T any] struct {
	rule
	set func(into *T, text string) error
}

func optional[T, V any](name string, k kind[V], field func(*T) *V, doc string) row[T] {
	return row[T]{rule{name: name, doc: doc, form: k.form}, func(into *T, text string) error {
		value, err := k.parse(text)
		if err == nil {
			*field(into) = value
		}
		return err
	}}
}

func required[T, V any](name string, k kind[V], field func(*T) *V, doc string) row[T] {
	r := optional(name, k, field, doc)
	r.required = true
	return r
}

func (t table[T]) rules() []rule {
	rules := make([]rule, len(t))
	for i := range t {
		rules[i] = t[i].rule
	}
	return rules
}

// read stores the XML attributes that e has. It reports whether all were good, and none missing.
func (t table[T]) read(p *parser, e *xmlfile.Element, into *T) bool {
	p.expandedSize += len(e.Attrs) + len(e.Children)
	good := true
	for i := range t {
		text, given := e.Attr(t[i].name)
		if !given {
			good = good && !t[i].required
		} else if text, ok := p.expandShown(e, text); !ok {
			good = false
		} else if err := t[i].set(into, strings.TrimSpace(text)); err != nil {
			p.errorf(e, t[i].name+" of <%s>: %v", e.Tag, err)
			good = false
		}
	}
	return good
}

func (s *syntax) child(tag string) *syntax {
	for _, child := range s.children {
		if child.tag == tag {
			return child
		}
	}
	return nil
}

func (s *syntax) childTags() iter.Seq[string] {
	return namesOf(s.children, func(child **syntax) string { return (*child).tag })
}

// conforms checks the names and nesting of e and all inside it, but no values.
func (p *parser) conforms(e *xmlfile.Element, s *syntax) bool {
	good := p.knownAttributes(e, s)
	return p.knownContent(e, s) && good
}

func (p *parser) knownContent(e *xmlfile.Element, s *syntax) bool {
	good := true
	if e.Text != "" && !s.text {
		p.errorf(e, "<%s> cannot hold text", s.tag)
		good = false
	}
	for i := range e.Children {
		child := &e.Children[i]
		childSyntax := p.childSyntax(child, s)
		good = childSyntax != nil && p.conforms(child, childSyntax) && good
	}
	return good
}

// childSyntax returns nil for an element that has no place in its parent.
func (p *parser) childSyntax(e *xmlfile.Element, parent *syntax) *syntax {
	s := parent.child(e.Tag)
	if s == nil {
		p.errorf(e, "unknown element <%s> in <%s>%v", e.Tag, parent.tag, hint{e.Tag, parent.childTags(), "it takes"})
	}
	return s
}

func (p *parser) knownAttributes(e *xmlfile.Element, s *syntax) bool {
	good := true
	var seen, meant uint64 // a bit for each rule
	for _, a := range e.Attrs {
		switch i := s.rule(a.Name); {
		case p.report.overflow:
			return false
		case i < 0 && s.tag == "parameter" && a.Name == "value":
			p.errorf(e, `unknown attribute "value" on <parameter>; write the value between <parameter> and </parameter>`)
			good = false
		case i < 0:
			names := namesOf(s.attributes, func(r *rule) string { return r.name })
			p.errorf(e, "unknown attribute %q on <%s>%v", a.Name, s.tag, hint{a.Name, names, "it takes"})
			if i = s.rule(spell.Nearest(a.Name, names)); i >= 0 {
				meant |= 1 << i
			}
			good = false
		case seen&(1<<i) != 0:
			p.errorf(e, "attribute %q is given twice on <%s>", a.Name, s.tag)
			good = false
		default:
			seen |= 1 << i
		}
	}
	for i := range s.attributes {
		if s.attributes[i].required && (seen|meant)&(1<<i) == 0 {
			p.errorf(e, "<%s> needs the attribute %q", s.tag, s.attributes[i].name)
			good = false
		}
	}
	return good
}

func (s *syntax) rule(name string) int {
	return slices.IndexFunc(s.attributes, func(r rule) bool { return r.name == name })
}
