package agents

import (
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/zone"
)

// A Param is one parameter as the model gives it.
type Param struct {
	Name  string
	Value string
	// Env names the environment variable that supplies the value, which is then a secret.
	Env string
	// Secret has the parts of the value that are never shown, one a line: all of it for a class's tag, or the secret
	// constants in it. The platform sets it, but not where the parameter's name or value says as much.
	Secret string
}

// A Shape is what is known about an agent before it runs. The platform fills in the first group
// of fields, and [Declarer] and [Binder] may change the second.
type Shape struct {
	// Period is zero for an agent that is not clocked. During Declare it may still be the model's
	// default, which the SelfTimed trait then cancels. Declare may set it to zero, for an agent
	// that must see every sample.
	Period time.Duration
	// Virtual tells whether the run is in virtual time.
	Virtual bool
	// Loop tells whether the agent depends on itself, through any inputs. It is set for Bind.
	Loop bool
	// Files opens the agent's files.
	Files Files
	// Node names the node of a cluster to which the agent is pinned, if any.
	Node string
	// Zone holds the model's time zone in the platform's own form. [Shape.Location] reads it.
	Zone string
	// Secrets names the parameters that come from the environment. They are unset until Start.
	Secrets []string

	Traits Traits
	// Inputs lists the connected inputs in document order. It is set for Bind.
	Inputs []Binding
	// Attributes lists the Out fields, then those added by AddAttribute.
	Attributes []Attribute
	// First is the recorded time of a file's first row.
	First time.Time
	// Reads and Writes name the agent's file, if any. No two agents may write the same one.
	Reads, Writes string
	// Memo carries what Declare found out to Bind and Start, which run on other structs.
	Memo string
}

// AddAttribute declares the next element of the []Output field. Its type may be [Unknown] until
// Bind.
func (s *Shape) AddAttribute(name string, t Type) {
	s.Attributes = append(s.Attributes, Attribute{Name: name, Type: t})
}

// Location returns the model's time zone, which is UTC unless the model names another.
func (s *Shape) Location() *time.Location {
	if s.Zone != "" && !s.Traits.Has(Zoned) {
		s.Traits |= Zoned
	}
	return zone.Unpack(s.Zone)
}

// Secret reports whether a parameter comes from the environment, and so cannot be checked yet.
func (s *Shape) Secret(param string) bool { return slices.Contains(s.Secrets, param) }

// An Attribute describes one value that an agent writes.
type Attribute struct {
	Name string
	Type Type
	// Read tells, from Start on, whether any input of the model reads it. In real time it is always
	// true, since a reader may be added at any time, unless the agent has the trait [SkipsUnread].
	Read bool
	// ByName, set by Declare, leaves it out of an input that reads all the agent's attributes, unless the
	// reader's parameters mention its label. So a class can gain an attribute without changing what sinks write.
	ByName bool
}

// A Binding describes one connected input.
type Binding struct {
	// Label is the name of the port or, for a class that takes any inputs, the input's label.
	Label string
	// Alias is the producer's name, for an input of one attribute that has no "as".
	Alias   string
	Type    Type
	Delayed bool
	// Own is the name of the attribute, for an input that reads one of the agent's own.
	Own string
	// Key marks the input that the trait [ReadsKey] adds.
	Key bool
	// Optional, set by Bind, lets the agent step while the input has no value.
	Optional bool
	// Tolerant, set by Bind, keeps the input's staleness from passing to the attributes.
	Tolerant bool
}
