package recording

import (
	"bytes"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// hidden stands in for the variable of a parameter whose secret was written in the model.
const hidden = secret.Hidden

func needsSecret(params []agents.Param) bool {
	return slices.ContainsFunc(params, func(p agents.Param) bool { return p.Env != "" || secret.Holds(p) })
}

func concealParam(p agents.Param) agents.Param {
	switch {
	case p.Env != "":
		return agents.Param{Name: p.Name, Env: p.Env}
	case secret.Holds(p):
		return agents.Param{Name: p.Name, Env: hidden}
	}
	return p
}

// ConcealParams returns parameters as a recording has them.
func ConcealParams(params []agents.Param) []agents.Param {
	params = slices.Clone(params)
	for i := range params {
		params[i] = concealParam(params[i])
	}
	return params
}

// Conceal returns an agent as a recording has it: without secrets, and with no folder or node to depend on.
func Conceal(a *spec.Agent) *spec.Agent {
	outside := Outside(a)
	plain := func(shape *agents.Shape) *agents.Shape {
		shape = new(*shape)
		if shape.Files, shape.Node = (agents.Files{Confined: true}), ""; outside {
			shape.Memo = ""
		}
		return shape
	}
	a = new(*a)
	a.Params, a.Shape, a.Sends = ConcealParams(a.Params), plain(a.Shape), nil
	if a.Keyed != nil {
		a.Keyed = new(*a.Keyed)
		a.Keyed.Shape = plain(a.Keyed.Shape)
	}
	if a.Tasks != nil {
		a.Tasks = new(*a.Tasks)
		a.Tasks.Shape = plain(a.Tasks.Shape)
	}
	return a
}

// ConcealLike hides those of an agent's parameters that are hidden in a recorded one, so that the two can be compared.
func ConcealLike(a, recorded *spec.Agent) {
	for i, p := range a.Params {
		if known := recorded.Param(p.Name); known.Env == hidden && p.Env == "" {
			a.Params[i] = known
		}
	}
}

// concealLane changes the lane's members.
func concealLane(l *Lane) {
	for i := range l.Members {
		m := &l.Members[i]
		m.Agent = Conceal(m.Agent)
		snapshot, err := lane.DecodeSnapshot(m.Snapshot)
		if err != nil || l.Opaque {
			m.Snapshot, m.Keys = nil, nil
			continue
		}
		if waiting, err := host.ConnectorState(snapshot.State); m.Outside || err != nil || !waiting.Empty() {
			snapshot.State = nil
			m.Snapshot, m.Keys = snapshot.Append(nil), nil
		}
	}
}

// textSecrets remembers those of the latest text, which a setting does not change.
type textSecrets struct {
	text   *managers.Source
	values []string
}

// of takes nil too.
func (s *textSecrets) of(text *managers.Source) []string {
	if text == nil {
		return nil
	}
	if text != s.text {
		s.text, s.values = text, tsdl.Text(*text).Secrets()
	}
	return s.values
}

// concealedHeader describes a deployment. It leaves out the text if any secrets are written there.
func concealedHeader(d *managers.Deployment, written []string) *Header {
	h := &Header{Model: new(*d.Model)}
	if len(written) == 0 {
		h.Source = d.Source
	}
	h.Model.Agents = make([]spec.Agent, len(d.Model.Agents))
	for i := range d.Model.Agents {
		h.Model.Agents[i] = *Conceal(&d.Model.Agents[i])
	}
	for _, setting := range d.Settings {
		setting.Param, setting.File = concealParam(setting.Param), concealParam(setting.File)
		h.Settings = append(h.Settings, setting)
	}
	return h
}

// secrets holds the values that are struck out of samples and state, in case an agent writes one.
type secrets map[string]bool

// learn adds a model's. It leaves out any that its header shows anyway, such as a password that is an agent's name too.
func (s secrets) learn(m *spec.Model, header []byte, written []string, variable func(name string) (string, error)) {
	add := func(value string) {
		if len(value) >= secret.MinLength && !s[value] && !bytes.Contains(header, []byte(value)) {
			s[value] = true
		}
	}
	for _, value := range written {
		add(value)
	}
	for i := range m.Agents {
		for _, p := range m.Agents[i].Params {
			if p.Env != "" {
				p.Value, _ = variable(p.Env) // one that this node lacks is in none of its samples
			}
			for _, value := range secret.Values(p) {
				add(value)
			}
		}
	}
}

// strike overwrites the secrets in data, and reports whether it had any. That keeps their lengths, and so every format whole.
func (s secrets) strike(data []byte) (struck bool) {
	for value := range s {
		for rest, sought := data, []byte(value); ; rest = rest[len(sought):] {
			at := bytes.Index(rest, sought)
			if at < 0 {
				break
			}
			rest, struck = rest[at:], true
			copy(rest, bytes.Repeat([]byte{'*'}, len(sought)))
		}
	}
	return struck
}
