package contract

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// A ShownValue is as much of a parameter's value as may be printed and logged. It has no Value if
// that comes from the variable Env, or is a secret and so Hidden.
type ShownValue struct {
	Value  string `json:"value,omitempty"`
	Env    string `json:"env,omitempty"`
	Hidden bool   `json:"hidden,omitempty"`
}

// Show returns nil for the zero parameter, which stands for one that is left out.
func Show(p agents.Param) *ShownValue {
	switch {
	case p == agents.Param{}:
		return nil
	case secret.Holds(p):
		return &ShownValue{Hidden: true}
	}
	return &ShownValue{Value: p.Value, Env: p.Env}
}

// ShowReplaced is [Show] for an old value, which may hold what only the next one marks as a secret.
func ShowReplaced(old, next agents.Param) *ShownValue {
	if slices.ContainsFunc(secret.Values(next), func(value string) bool { return strings.Contains(old.Value, value) }) {
		return &ShownValue{Hidden: true}
	}
	return Show(old)
}

// String returns the value for one line of a terminal or a log. It takes nil too.
func (v *ShownValue) String() string {
	switch {
	case v == nil:
		return "(default)"
	case v.Hidden:
		return secret.Hidden
	case v.Env != "":
		return "$" + v.Env
	case v.Value == "", strings.ContainsFunc(v.Value, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }):
		return strconv.Quote(v.Value)
	}
	return v.Value
}

// A ParameterChange tells what value was in force, and what replaces it. Either is nil if the
// parameter is left out.
type ParameterChange struct {
	Agent     string      `json:"agent"`
	Parameter string      `json:"parameter"`
	Old       *ShownValue `json:"old,omitempty"`
	New       *ShownValue `json:"new,omitempty"`
}

// SettingStatus describes one setting. Set is nil if the setting leaves the parameter out, and File if the model's file does.
type SettingStatus struct {
	Agent     string      `json:"agent"`
	Parameter string      `json:"parameter"`
	Set       *ShownValue `json:"set,omitempty"`
	File      *ShownValue `json:"file,omitempty"`
}

// ShowSettings describes settings without their secrets.
func ShowSettings(settings []spec.Setting) (shown []SettingStatus) {
	for _, s := range settings {
		shown = append(shown, SettingStatus{Agent: s.Agent, Parameter: s.Name(), Set: Show(s.Param), File: Show(s.File)})
	}
	return shown
}
