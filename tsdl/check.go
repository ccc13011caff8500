package tsdl

import (
	"errors"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/glob"
	"github.com/tsdlplatform/tsdl-platform/tsdl/internal/xmlfile"
)

// Check connects a model's agents, and checks them against their classes. It reports every
// mistake, those found by [Parse] too, as [Diagnostics]. A Source can be checked once.
func Check(src *Source, classes Catalogue) (*spec.Model, error) {
	if src.names == nil {
		return nil, errors.New("a source must come from Parse, and can be checked only once")
	}
	c := runChecks(src, classes)
	model := src.model
	defer func() { src.model, src.drafts, src.names, src.unread = spec.Model{}, nil, nil, nil }()
	if err := src.report.err(src.files); err != nil {
		return nil, err
	}
	c.markRead(&model)
	date(&model)
	c.split(&model)
	return &model, nil
}

func runChecks(src *Source, classes Catalogue) *checker {
	c := &checker{
		Source: src, classes: classes, agents: src.model.Agents,
		matches: map[scoped]*match{}, values: map[typedText]*agents.Value{},
	}
	for _, phase := range []func(){c.declare, c.addStandIns, c.countInputs, c.connect, c.checkUnread, c.typeStandIns, c.openLoops, c.bind, c.checkFiles, c.checkSpreads, c.checkExposures, c.checkRenames} {
		if !c.refused {
			phase()
		}
	}
	return c
}

// A checker completes the model of a Source. Each phase passes in silence over what an earlier
// mistake has left in doubt.
type checker struct {
	*Source
	classes Catalogue
	agents  []spec.Agent
	// groups are the model's Groups, each in the order of stepping.
	groups [][]int

	index *glob.Index
	// These remember answers.
	matches map[scoped]*match
	values  map[typedText]*agents.Value
	key     []byte
}

func (c *checker) agentSite(agent int) site {
	return site{c.agents[agent].Place, c.drafts[agent].copy, c.drafts[agent].use}
}

// site returns the site of an element inside an agent.
func (c *checker) site(agent int, at xmlfile.Position) site {
	s := c.agentSite(agent)
	s.Line, s.Column = int(at.Line), int(at.Column)
	return s
}

// naming returns where the name that an input reads is written, and in which scope.
func (c *checker) naming(reader int, in *inputDraft) (site, *use) {
	if in.via != nil {
		return in.via.nameAt, in.via.scope
	}
	return c.site(reader, in.at), c.drafts[reader].use
}

// reportProblem points at the parameter or input that a class complains of, else at the agent.
func (c *checker) reportProblem(agent int, problem agents.Problem) {
	d, at := &c.drafts[agent], c.agentSite(agent)
	if i := paramIndex(d.params.params, problem.Param); i >= 0 {
		at = c.site(agent, d.paramAt[i])
		// A constant of several lines makes the value's lines differ from the file's.
		switch count, lines := strings.Count(d.params.params[i].Value, "\n")+1, d.paramLines[problem.Param]; {
		case count == 1:
			problem.Line = 0
		case count == len(lines) && problem.Line > 0 && problem.Line <= count:
			at, problem.Line = c.site(agent, lines[problem.Line-1]), 0
		}
	}
	for _, w := range d.wires {
		if problem.Input != "" && w.Label == problem.Input {
			at = c.site(agent, w.from.at)
			break
		}
	}
	problem = secret.ConcealProblem(problem, c.agents[agent].Params)
	c.report.add(at, "%v", problem)
}

// markRead sets Attribute.Read, and drops a trait and a zone that only the check needs. Agents go on sharing
// a shape if the same attributes are read.
func (c *checker) markRead(m *spec.Model) {
	starts := make([]int, len(m.Agents)+1)
	for i := range m.Agents {
		starts[i+1] = starts[i] + len(m.Agents[i].Shape.Attributes)
	}
	read := make([]byte, starts[len(m.Agents)])
	for i := range m.Agents {
		if shape := m.Agents[i].Shape; !m.Virtual && !m.Agents[i].Foreign && !shape.Traits.Has(agents.SkipsUnread) {
			for j := range shape.Attributes {
				read[starts[i]+j] = 1
			}
		}
		for _, in := range m.Agents[i].Inputs {
			read[starts[in.Agent]+in.Attribute] = 1
			if inputs, label := m.Agents[i].Inputs, c.drafts[i].key; label != "" {
				if key := keyIn(m, in.Agent, inputs[len(inputs)-1], label); key >= 0 {
					read[starts[in.Agent]+key] = 1
				}
			}
		}
		for _, e := range m.Agents[i].Exposed {
			read[starts[i]+findAttribute(m.Agents[i].Shape, e.Attribute)] = 1
		}
	}
	type usage struct {
		shape *agents.Shape
		read  string
	}
	marked := map[usage]*agents.Shape{}
	for i := range m.Agents {
		key := usage{m.Agents[i].Shape, string(read[starts[i]:starts[i+1]])}
		shape := marked[key]
		if shape == nil {
			shape = cloneShape(key.shape)
			spec.DropUnusedZone(shape)
			shape.Traits &^= agents.Tabular
			for j := range shape.Attributes {
				shape.Attributes[j].Read = key.read[j] == 1
			}
			marked[key] = shape
		}
		m.Agents[i].Shape = shape
	}
}
