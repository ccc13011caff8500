package contract

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// This file checks that what comes from a peer or a disk hangs together, so that its pointers and
// indexes can be followed. Whether a model makes sense is for package tsdl to say.

// Check refuses a request that lacks what its action needs.
func (r *Request) Check() error {
	switch deploys := r.Action == Deploy || r.Action == Unset; {
	case r.Action == Register && r.Self == nil:
		return Wrong.Errorf("a request to register names no node")
	case (r.Action == CreateToken || r.Action == RevokeToken) && r.Token == nil:
		return Wrong.Errorf("a request about a token names none")
	case (r.Action == Leave || r.Action == HandOver) && r.Self == nil:
		return Wrong.Errorf("a request to leave names no node")
	case r.Action == Restore && r.Backup == nil:
		return Wrong.Errorf("a request to restore has no backup")
	case slices.ContainsFunc(r.Candidates, func(c Candidate) bool { return c.Shape == nil }):
		return Wrong.Errorf("an agent to vet has no shape")
	case deploys && r.Edit == nil, r.Action == Foresee:
		return checkModel(r.Checked)
	}
	return nil
}

// Check refuses a deployment whose parts do not fit one another.
func (d *Deployment) Check() error {
	if err := checkModel(d.Model); err != nil {
		return err
	}
	if len(d.Slots) != len(d.Model.Agents) {
		return Wrong.Errorf("model %q has %d agents, but places for %d", d.Model.Name, len(d.Model.Agents), len(d.Slots))
	}
	return nil
}

func checkModel(m *spec.Model) error {
	if m == nil {
		return Wrong.Errorf("the model is missing")
	}
	noAgent := func(i int) bool { return i < 0 || i >= len(m.Agents) || m.Agents[i].Shape == nil }
	noSource := func(in spec.Input) bool {
		return noAgent(in.Agent) || in.Attribute < 0 || in.Attribute >= len(m.Agents[in.Agent].Shape.Attributes)
	}
	for i := range m.Agents {
		a := &m.Agents[i]
		if a.Shape == nil || a.Keyed != nil && a.Keyed.Shape == nil || a.Tasks != nil && a.Tasks.Shape == nil || slices.ContainsFunc(a.Inputs, noSource) {
			return Wrong.Errorf("agent %q of model %q is damaged", a.Name, m.Name)
		}
	}
	if slices.ContainsFunc(m.Order, noAgent) {
		return Wrong.Errorf("the order of model %q is damaged", m.Name)
	}
	return nil
}
