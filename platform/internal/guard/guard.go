// Package guard holds the rules for a model that is changed by someone below admin. They keep that caller from secrets,
// from files that are not data, and from other models. Each is a plain function of the new model and of what an admin has allowed.
package guard

import (
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

func refuse(place spec.Place, agent, format string, args ...any) error {
	return managers.Forbidden.Errorf("%v: agent %q: %s", place, agent, fmt.Sprintf(format, args...))
}

// Versions returns a deployment's model as it runs and, if operators have set anything, as its file has it. Only the
// parameters of the second count. The deployment may be nil.
func Versions(d *managers.Deployment) []*spec.Model {
	switch {
	case d == nil:
		return nil
	case len(d.Settings) == 0:
		return []*spec.Model{d.Model}
	}
	settings := map[string][]spec.Setting{}
	for _, s := range d.Settings {
		settings[s.Agent] = append(settings[s.Agent], s)
	}
	filed := *d.Model
	filed.Agents = slices.Clone(filed.Agents)
	for i := range filed.Agents {
		a := &filed.Agents[i]
		for _, s := range settings[wholeName(a)] {
			a.Params = slices.DeleteFunc(slices.Clone(a.Params), func(p agents.Param) bool { return p.Name == s.Name() })
			if s.File.Name != "" {
				a.Params = append(a.Params, s.File)
			}
		}
	}
	return []*spec.Model{d.Model, &filed}
}

// wholeName returns an agent's name or, for a shard, that of the agent which it is a part of.
func wholeName(a *spec.Agent) string {
	if a.Of != "" {
		return a.Of
	}
	return a.Name
}

// ForeignInputs refuses an input from another model, unless the running model, which may be nil, has it already.
func ForeignInputs(m, running *spec.Model) error {
	known := map[string]bool{}
	if running != nil {
		_ = eachForeignInput(running, func(_ *spec.Agent, name string) error { known[name] = true; return nil }) // it never fails
	}
	return eachForeignInput(m, func(reader *spec.Agent, name string) error {
		if known[name] {
			return nil
		}
		return refuse(reader.Place, reader.Name, "it reads %s, and this token is only for model %q; a token for all models can add that input", name, m.Name)
	})
}

func eachForeignInput(m *spec.Model, visit func(reader *spec.Agent, name string) error) error {
	for i := range m.Agents {
		for _, in := range m.Agents[i].Inputs {
			if !m.Agents[in.Agent].Foreign {
				continue
			}
			if err := visit(&m.Agents[i], sourceOf(m, in)); err != nil {
				return err
			}
		}
	}
	return nil
}

func sourceOf(m *spec.Model, in spec.Input) string {
	producer := &m.Agents[in.Agent]
	return producer.Name + "." + producer.Shape.Attributes[in.Attribute].Name
}

// Setpoint refuses all but the value of a setpoint, which is what the role operate may set.
func Setpoint(a *spec.Agent, params []string) error {
	if a.Class != "setpoint" || a.Custom || slices.ContainsFunc(params, func(name string) bool { return name != "value" }) {
		return managers.Forbidden.Errorf("the role operate may change only the parameter value of a setpoint; any other needs the role engineer")
	}
	return nil
}
