package node

import (
	"context"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

// followRenames readies a run in the data folder for a model whose agents or uses have new names. A was is due if the
// run did not have it yet, and has left a record under the earlier name.
func (n *Node) followRenames(ctx context.Context, earlier *managers.Earlier, m *spec.Model) error {
	if !m.Renames() {
		return nil
	}
	former := m.FormerNames(func(_, without, was string) bool { return earlier.Was[without] != was })
	aside, index := &managers.Aside{Run: earlier.ID, Resumed: true}, m.Index()
	for _, name := range former {
		aside.Agents = append(aside.Agents, managers.KeptAgent{Name: name})
	}
	found, err := n.container.Survey(ctx, aside)
	if err != nil {
		return err
	}
	names := map[string]string{}
	earlier.Renamed = map[string]string{}
	for name, was := range former {
		// The record of an agent that was renamed while the run went on is still there, and outdated.
		_, first, _ := earlier.Origins[name].Split()
		first, _, _ = strings.Cut(first, "@")
		if _, passedOn := index[was]; found.Has(was) && (first != was || passedOn) {
			earlier.Renamed[name], names[was] = was, name
		}
	}
	replaced := func(name string) bool {
		whole, _ := spec.SplitPart(name)
		return earlier.Renamed[whole] != "" && names[whole] == ""
	}
	earlier.Held = slices.DeleteFunc(earlier.Held, replaced)
	for i, name := range earlier.Held {
		earlier.Held[i] = spec.Renamed(name, names)
	}
	earlier.Settings = slices.DeleteFunc(earlier.Settings, func(s spec.Setting) bool { return replaced(s.Agent) })
	for i, s := range earlier.Settings {
		earlier.Settings[i].Agent = spec.Renamed(s.Agent, names)
	}
	earlier.Operations = slices.DeleteFunc(earlier.Operations, func(o spec.Operation) bool { return replaced(o.Agent) })
	for i, o := range earlier.Operations {
		earlier.Operations[i].Agent = spec.Renamed(o.Agent, names)
	}
	return nil
}
