package tsdl

import (
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// Set is [Amend] for a model with settings, and also returns the new settings. A value that equals
// the file's needs no setting.
func Set(m *spec.Model, settings []spec.Setting, agent string, params []agents.Param, classes Catalogue, omitted ...string) (*spec.Model, []spec.Setting, error) {
	amended, err := Amend(m, agent, params, classes, omitted...)
	if err != nil {
		return nil, nil, err
	}
	i, _ := findWhole(m, agent)
	before, after := &m.Agents[i], &amended.Agents[i]
	settings = slices.Clone(settings)
	for _, name := range slices.AppendSeq(slices.Clone(omitted), namesOf(params, paramName)) {
		at := slices.IndexFunc(settings, func(s spec.Setting) bool { return s.Agent == before.Name && s.Name() == name })
		if at < 0 {
			at = len(settings)
			settings = append(settings, spec.Setting{Agent: before.Name, Class: before.Class, File: before.Param(name)})
		}
		settings[at].Param = after.Param(name)
	}
	return amended, slices.DeleteFunc(settings, func(s spec.Setting) bool { return s.Param == s.File }), nil
}

// Unset ends an agent's settings of the named parameters, or all of them for no name. It returns a
// copy of the model with the file's values for those, and the settings that remain.
func Unset(m *spec.Model, settings []spec.Setting, agent string, names []string, classes Catalogue) (*spec.Model, []spec.Setting, error) {
	i, found := findWhole(m, agent)
	if !found {
		return nil, nil, NoAgent(m, agent)
	}
	a := &m.Agents[i]
	ended, remaining := SelectSettings(settings, a.Name, names)
	info, err := classOf(a, classes)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		if paramIndex(a.Params, name) >= 0 {
			continue
		}
		// A class that takes any parameter could not tell a misspelt name from an unused one.
		if !slices.Contains(slices.Collect(paramNames(info)), name) {
			return nil, nil, fmt.Errorf("agent %q has no parameter %q%v", a.Name, name, hint{name, namesOf(a.Params, paramName), "it has"})
		}
	}
	if len(ended) == 0 {
		return m, settings, nil
	}
	params := slices.Clone(a.Params)
	for _, s := range ended {
		if at := paramIndex(params, s.Name()); at >= 0 {
			params[at] = s.File
		} else {
			params = append(params, s.File)
		}
	}
	params = slices.DeleteFunc(params, func(p agents.Param) bool { return p == agents.Param{} })
	restored := clone(m)
	if err := replaceParams(restored, i, info, params, classes); err != nil {
		return nil, nil, fmt.Errorf("with the file's value, %w", err)
	}
	return restored, remaining, nil
}

func paramName(p *agents.Param) string { return p.Name }

// SelectSettings separates an agent's settings of the named parameters, or all its settings for no
// name, from the rest.
func SelectSettings(settings []spec.Setting, agent string, names []string) (selected, rest []spec.Setting) {
	for _, s := range settings {
		if s.Agent == agent && (len(names) == 0 || slices.Contains(names, s.Name())) {
			selected = append(selected, s)
		} else {
			rest = append(rest, s)
		}
	}
	return selected, rest
}

// A SettingsError says that the settings of one agent do not go with a model's file.
type SettingsError struct {
	Agent string
	// Params names the parameters that are set.
	Params []string
	Err    error
}

func (e *SettingsError) Error() string { return e.Err.Error() }

// KeepSettings carries settings over to a model that has just been checked, and returns it with
// those that are kept. A setting ends if the file has changed its parameter, or its agent is gone or
// of another class. An error is a [SettingsError].
func KeepSettings(m *spec.Model, settings []spec.Setting, classes Catalogue) (*spec.Model, []spec.Setting, error) {
	if len(settings) == 0 {
		return m, nil, nil
	}
	index := m.Index()
	var kept []spec.Setting
	changes := make([][]spec.Setting, len(m.Agents))
	for _, s := range settings {
		if i, found := index[s.Agent]; found && m.Agents[i].Class == s.Class && m.Agents[i].Param(s.Name()) == s.File {
			kept, changes[i] = append(kept, s), append(changes[i], s)
		}
	}
	amended := clone(m)
	for i, own := range changes {
		if own == nil {
			continue
		}
		var params []agents.Param
		var names, omitted []string
		for _, s := range own {
			if names = append(names, s.Name()); s.Param.Name == "" {
				omitted = append(omitted, s.Name())
			} else {
				params = append(params, s.Param)
			}
		}
		if err := amend(amended, i, params, omitted, classes); err != nil {
			return nil, nil, &SettingsError{Agent: m.Agents[i].Name, Params: names, Err: err}
		}
	}
	return amended, kept, nil
}

// Settings works out what was set in a running model that was once checked from this source. It
// finds none if the source has mistakes.
func (s *Source) Settings(running *spec.Model) (settings []spec.Setting) {
	if s.report.err(s.files) != nil {
		return nil
	}
	for i := range running.Agents {
		a := &running.Agents[i]
		j, found := s.names[a.Name]
		if !found || s.model.Agents[j].Class != a.Class {
			continue
		}
		for _, p := range a.Params {
			if file := s.model.Agents[j].Param(p.Name); p != file {
				settings = append(settings, spec.Setting{Agent: a.Name, Class: a.Class, Param: p, File: file})
			}
		}
	}
	return settings
}
