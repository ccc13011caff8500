package tsdl

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// An Outlined is what is known of an agent in a model that may have mistakes.
type Outlined struct {
	Name string
	// Attributes may be incomplete, and their types unknown.
	Attributes []agents.Attribute
}

// Outline is [Check] for an editor. It lists the agents as far as their mistakes allow, and reports none.
func Outline(src *Source, classes Catalogue) (list []Outlined) {
	if src.names == nil {
		return nil
	}
	for _, a := range runChecks(src, classes).agents {
		if a.Name != "" && a.Shape != nil {
			list = append(list, Outlined{a.Name, a.Shape.Attributes})
		}
	}
	src.names = nil
	return list
}

// An XMLAttribute describes one that an element may have.
type XMLAttribute struct {
	Name, Doc string
	Required  bool
	// Choices lists words that it takes. It may take other values too.
	Choices []string
}

// Elements returns the XML attributes of each element of a model, by its tag.
func Elements() map[string][]XMLAttribute {
	elements := map[string][]XMLAttribute{}
	for todo := []*syntax{modelSyntax}; len(todo) > 0; todo = slices.Concat(todo[1:], todo[0].children) {
		var list []XMLAttribute
		for _, r := range todo[0].attributes {
			list = append(list, XMLAttribute{r.name, r.doc, r.required, r.choices})
		}
		elements[todo[0].tag] = list
	}
	return elements
}
