package api

import (
	"net/http"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/tryout"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

const (
	// maxDraft has room for the largest text that a node gives out, in base64.
	maxDraft = 8 << 20
	// maxOutlined bounds the agents of an outline.
	maxOutlined = 20_000
)

// A language is all that a model can be built of.
type language struct {
	Classes map[string]classManual `json:"classes"`
	// Elements has the XML attributes of each tag.
	Elements map[string][]xmlAttribute `json:"elements"`
}

type classManual struct {
	classDescription
	Doc        string            `json:"doc"`
	Inputs     []portDescription `json:"inputs"`
	Attributes []portDescription `json:"attributes"`
	// SelfStarting says that its agents need neither a period nor an input.
	SelfStarting bool `json:"self_starting,omitempty"`
}

type portDescription struct {
	Name     string `json:"name"`
	Doc      string `json:"doc,omitempty"`
	Type     string `json:"type,omitempty"`
	Optional bool   `json:"optional,omitempty"`
}

type xmlAttribute struct {
	Name     string   `json:"name"`
	Doc      string   `json:"doc"`
	Required bool     `json:"required,omitempty"`
	Choices  []string `json:"choices,omitempty"`
}

// An outline is what can be told of a model's agents in spite of its mistakes.
type outline struct {
	Agents []outlinedAgent `json:"agents"`
}

type outlinedAgent struct {
	Name       string            `json:"name"`
	Attributes []portDescription `json:"attributes"`
}

type tryRequest struct {
	Model node.Submission `json:"model"`
	tryout.TrySetup
}

func (h handlers) language(r *http.Request) (*language, error) {
	l, classes := &language{Classes: map[string]classManual{}, Elements: map[string][]xmlAttribute{}}, h.n.Classes(r.Context())
	model := r.URL.Query().Get("model")
	if d, err := h.n.Deployment(model); err == nil && access.From(r.Context()).Sees(model) {
		classes = h.n.ClassesOf(r.Context(), d)
	}
	for _, name := range classes.Names() {
		c := classes.Class(name)
		l.Classes[name] = classManual{describeClass(c), c.Doc, describePorts(c.Inputs), describePorts(c.Attributes), c.Traits.Has(agents.SelfStarting | agents.SelfTimed)}
	}
	for tag, attributes := range tsdl.Elements() {
		l.Elements[tag] = []xmlAttribute{}
		for _, a := range attributes {
			l.Elements[tag] = append(l.Elements[tag], xmlAttribute(a))
		}
	}
	return l, nil
}

func describePorts(ports []spec.Port) []portDescription {
	list := make([]portDescription, len(ports))
	for i, p := range ports {
		list[i] = portDescription{p.Name, p.Doc, knownType(p.Type), p.Optional}
	}
	return list
}

func knownType(t agents.Type) string {
	if t == agents.Unknown {
		return ""
	}
	return t.String()
}

func (h handlers) outline(r *http.Request, submission node.Submission) (*outline, error) {
	list, err := h.n.Outline(r.Context(), &submission)
	o := &outline{Agents: []outlinedAgent{}}
	for _, a := range list[:min(len(list), maxOutlined)] {
		attributes := make([]portDescription, len(a.Attributes))
		for i, attribute := range a.Attributes {
			attributes[i] = portDescription{Name: attribute.Name, Type: knownType(attribute.Type)}
		}
		o.Agents = append(o.Agents, outlinedAgent{a.Name, attributes})
	}
	return o, err
}

func (h handlers) try(r *http.Request, request tryRequest) (*tryout.TryResult, error) {
	return h.n.Try(r.Context(), &request.Model, request.TrySetup)
}

func (h handlers) dashboards(r *http.Request) (map[string]string, error) {
	return h.n.Dashboards(r.Context()), nil
}
