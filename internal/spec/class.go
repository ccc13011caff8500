package spec

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// Any is the name of a parameter, input or attribute that stands for any number of them.
const Any = "*"

// A Class is the declaration of a class, read from its struct tags.
type Class struct {
	Name, Doc  string
	Traits     agents.Traits
	Params     []Param
	Inputs     []Port
	Attributes []Port
	State      []string
	// Custom tells a user's class from a built-in one. A node's catalogue sets it.
	Custom bool
	// Build is as in [Agent].
	Build string
	// Binds tells whether the class is an [agents.Binder].
	Binds bool
	// Ontologies are those of an [agents.Receiver].
	Ontologies []string
}

// A Param declares a parameter.
type Param struct {
	Name, Doc string
	// Type is a TSDL type, "duration" or "strings".
	Type     string
	Default  string
	Required bool
	Enum     []string
	Min, Max string
	// Secret says that its value is never shown.
	Secret bool
	// Destination says that it has a part in where the agent's secrets are sent, and Address that it names the server.
	Destination, Address bool
}

// Param returns the declaration that covers the named parameter, or nil.
func (c *Class) Param(name string) *Param {
	for _, sought := range []string{name, Any} {
		if i := slices.IndexFunc(c.Params, func(p Param) bool { return p.Name == sought }); i >= 0 {
			return &c.Params[i]
		}
	}
	return nil
}

// A Port declares an input or an attribute. The type of one named [Any] is unknown.
type Port struct {
	Name, Doc string
	Type      agents.Type
	Optional  bool
}
