package api

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/reference"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// A description is a checked model, for drawing and editing it.
type description struct {
	Name    string             `json:"name"`
	Version uint64             `json:"version"`
	Clock   string             `json:"clock"`
	Agents  []agentDescription `json:"agents"`
	// Uses has each use of a component after the one that it is in.
	Uses []useDescription `json:"uses,omitempty"`
	// Order lists the agents' indexes, producers first.
	Order   []int                       `json:"order"`
	Classes map[string]classDescription `json:"classes"`
	// Settings tells which of the parameters an operator has set. A preview has them in its change.
	Settings []managers.SettingStatus `json:"settings,omitempty"`
}

type useDescription struct {
	Name      string `json:"name"`
	Component string `json:"component"`
	Parent    string `json:"parent,omitempty"`
	File      string `json:"file"`
	Line      int    `json:"line"`
}

type agentDescription struct {
	Name       string                 `json:"name"`
	Class      string                 `json:"class"`
	Use        string                 `json:"use,omitempty"`
	Period     float64                `json:"period_ms"`
	File       string                 `json:"file"`
	Line       int                    `json:"line"`
	Container  string                 `json:"container,omitempty"`
	Where      string                 `json:"where,omitempty"`
	Key        string                 `json:"key,omitempty"`
	Tasks      bool                   `json:"tasks,omitempty"`
	Of         string                 `json:"of,omitempty"`
	Foreign    bool                   `json:"foreign,omitempty"`
	Parameters []parameterValue       `json:"parameters"`
	Inputs     []inputDescription     `json:"inputs"`
	Attributes []attributeDescription `json:"attributes"`
}

// A parameterValue has no value if it comes from Env, or is a secret and so Hidden.
type parameterValue struct {
	Name   string  `json:"name"`
	Value  *string `json:"value,omitempty"`
	Env    string  `json:"env,omitempty"`
	Hidden bool    `json:"hidden,omitempty"`
}

type inputDescription struct {
	Agent     string `json:"agent"`
	Attribute string `json:"attribute"`
	Label     string `json:"label"`
	Delayed   bool   `json:"delayed,omitempty"`
}

type attributeDescription struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

type classDescription struct {
	Summary    string                 `json:"summary"`
	Parameters []parameterDescription `json:"parameters"`
}

type parameterDescription struct {
	Name     string   `json:"name"`
	Doc      string   `json:"doc,omitempty"`
	Type     string   `json:"type"`
	Default  string   `json:"default,omitempty"`
	Required bool     `json:"required,omitempty"`
	Enum     []string `json:"enum,omitempty"`
	Min      string   `json:"min,omitempty"`
	Max      string   `json:"max,omitempty"`
	Secret   bool     `json:"secret,omitempty"`
}

// A preview is what applying a submission would do.
type preview struct {
	Model  *description     `json:"model"`
	Change *managers.Change `json:"change"`
}

func describe(m *spec.Model, version uint64, classes tsdl.Catalogue) *description {
	d := &description{
		Name: m.Name, Version: version, Clock: "real", Agents: make([]agentDescription, len(m.Agents)),
		Order: append([]int{}, m.Order...), Classes: map[string]classDescription{},
	}
	if m.Virtual {
		d.Clock = "virtual"
	}
	for _, u := range m.Uses {
		d.Uses = append(d.Uses, useDescription{u.Name, u.Component, u.Parent, u.Place.File, u.Place.Line})
	}
	for i := range m.Agents {
		a := &m.Agents[i]
		d.Agents[i] = describeAgent(m, a, classes.Class(a.Class))
		if _, known := d.Classes[a.Class]; !known && !a.Foreign {
			d.Classes[a.Class] = describeClass(classes.Class(a.Class))
		}
	}
	return d
}

// describeAgent also heeds a tag that the class, which may be nil, has gained since the model was checked.
func describeAgent(m *spec.Model, a *spec.Agent, class *spec.Class) agentDescription {
	d := agentDescription{
		Name: a.Name, Class: a.Class, Use: a.Use, Period: float64(a.Shape.Period) / float64(time.Millisecond), File: a.Place.File, Line: a.Place.Line,
		Container: a.Container, Where: a.Where, Tasks: a.Tasks != nil, Of: a.Of, Foreign: a.Foreign,
		Parameters: []parameterValue{}, Inputs: []inputDescription{}, Attributes: []attributeDescription{},
	}
	keyed := a.Keyed
	if a.Role == spec.Merger {
		keyed = m.Agents[a.Inputs[0].Agent].Keyed
	}
	if keyed != nil {
		d.Key = keyed.Label
	}
	for _, p := range a.Params {
		if class != nil && class.Param(p.Name) != nil && class.Param(p.Name).Secret {
			p = secret.Mark(p, p.Value)
		}
		given := parameterValue{Name: p.Name, Env: p.Env, Hidden: secret.Holds(p)}
		if p.Env == "" && !given.Hidden {
			given.Value = &p.Value
		}
		d.Parameters = append(d.Parameters, given)
	}
	for j, in := range a.Inputs {
		from, b := &m.Agents[in.Agent], a.Shape.Inputs[j]
		d.Inputs = append(d.Inputs, inputDescription{from.Name, from.Shape.Attributes[in.Attribute].Name, b.Label, b.Delayed})
	}
	for _, attribute := range a.Shape.Attributes {
		d.Attributes = append(d.Attributes, attributeDescription{attribute.Name, attribute.Type.String()})
	}
	return d
}

// describeClass takes nil for a class that no node in reach has.
func describeClass(info *spec.Class) classDescription {
	d := classDescription{Parameters: []parameterDescription{}}
	if info == nil {
		return d
	}
	d.Summary = reference.Summary(info)
	for _, p := range info.Params {
		d.Parameters = append(d.Parameters, parameterDescription{p.Name, p.Doc, p.Type, p.Default, p.Required, p.Enum, p.Min, p.Max, p.Secret || secret.Named(p.Name)})
	}
	return d
}
