package guard

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// Discreet is a catalogue whose classes do not explain what is wrong with an agent that has a kept secret in an
// ordinary parameter. They would quote any part of it, such as one word of a formula.
type Discreet struct {
	tsdl.Catalogue
	// Kept reports whether a parameter's value is unknown to the caller.
	Kept func(agents.Param) bool
}

// Declare is that of the catalogue.
func (d Discreet) Declare(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	return d.filter(class, params, d.Catalogue.Declare(class, params, shape))
}

// Bind is that of the catalogue.
func (d Discreet) Bind(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	return d.filter(class, params, d.Catalogue.Bind(class, params, shape))
}

func (d Discreet) filter(class string, params []agents.Param, problems []agents.Problem) []agents.Problem {
	if len(problems) == 0 {
		return nil
	}
	i := slices.IndexFunc(params, func(p agents.Param) bool {
		return secret.Holds(p) && d.Kept(p) && !use{param: p, class: d.Class(class)}.narrow()
	})
	if i < 0 {
		return problems
	}
	return []agents.Problem{{Param: params[i].Name, Message: "it has a secret, so only an admin can change this agent's parameters and inputs"}}
}
