package layout

import "github.com/tsdlplatform/tsdl-platform/internal/spec"

// constraints limit where an agent can fail over to. Agents with different ones need a link between them,
// because only a link keeps samples for a reader that resumes elsewhere while its producer goes on.
type constraints struct {
	pinned               bool
	where, file, secrets string
	// process is the plugin that has the agent's class, or else class is one that another node's program may lack.
	process int
	class   string
}

func constraintsOf(a *spec.Agent, class Class) constraints {
	if a.Container != "" {
		return constraints{pinned: true}
	}
	c := constraints{where: a.Where, file: a.Shape.Reads, process: class.Process}
	for _, param := range a.Params {
		if param.Env != "" {
			c.secrets += param.Env + "="
		}
	}
	for _, pairing := range a.Sends {
		c.secrets += pairing + "\n"
	}
	if class.Process == OwnProcess && !class.Builtin {
		c.class = a.Class
	}
	return c
}

// mayLeave reports whether a reader with these constraints might fail over where its producer cannot.
func (c constraints) mayLeave(producer constraints) bool {
	return !c.pinned && producer != constraints{} && producer != c
}

// constraints returns none in a run whose agents never fail over.
func (l *Layout) constraints(agent int) constraints {
	if !l.node.Clustered || l.Model.Virtual {
		return constraints{}
	}
	a := &l.Model.Agents[agent]
	return constraintsOf(a, l.node.Class(a.Class))
}
