package node

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// valuesTime is how long a node may take to give its agents' values.
const valuesTime = time.Second

var valuesService = mesh.Service[selection, map[string][]lane.Reading]("agent.values")

// Deployment returns what this node knows of a running model.
func (n *Node) Deployment(model string) (*managers.Deployment, error) {
	return n.managers.Deployment(model)
}

// Values returns the attributes of the named agents and uses or, for none, of all. It leaves out those that
// are out of reach.
func (n *Node) Values(ctx context.Context, model string, names []string) (map[string][]lane.Reading, error) {
	d, err := n.findAll(model, names)
	if err != nil {
		return nil, err
	}
	asking, cancel := context.WithTimeout(ctx, valuesTime)
	defer cancel()
	placed := byNode(d, selectAgents(names))
	answers := mesh.Gather(maps.Keys(placed), func(node string) (map[string][]lane.Reading, error) {
		if node == n.config.Name {
			return n.container.Values(asking, d.ID, placed[node])
		}
		return valuesService.Call(asking, n.cluster.mesh, node, selection{Run: d.ID, Agents: placed[node]})
	})
	all := map[string][]lane.Reading{}
	for _, values := range answers {
		maps.Copy(all, values)
	}
	keyed := map[string]int{}
	for i := range d.Model.Agents {
		if name := d.Model.Agents[i].Name; d.Model.WritesKey(i) && all[name] != nil {
			keyed[name] = i
		}
	}
	maps.Copy(all, mesh.Gather(maps.Keys(keyed), func(name string) ([]lane.Reading, error) { return n.unmix(ctx, d, keyed[name], all[name]), nil }))
	return all, nil
}

// findAll returns a model that has all the named agents and uses.
func (n *Node) findAll(model string, names []string) (*managers.Deployment, error) {
	d, err := n.managers.Deployment(model)
	if err != nil {
		return nil, err
	}
	missing := setOf(names)
	for i := range d.Model.Agents {
		if a := &d.Model.Agents[i]; !a.Foreign && missing[a.Name] {
			if err := checkWhole(a); err != nil {
				return nil, err
			}
			delete(missing, a.Name)
		}
	}
	for _, u := range d.Model.Uses {
		delete(missing, u.Name)
	}
	if len(missing) > 0 {
		return nil, managers.Unknown.Errorf("%v", tsdl.NoAgent(d.Model, slices.Min(slices.Collect(maps.Keys(missing)))))
	}
	return d, nil
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// A selector chooses among the agents of a model, each on its node.
type selector func(m *spec.Model) func(a *spec.Agent, node string) bool

// selectAgents chooses the named agents. Of a named use, or of the model for no names, it chooses all
// that have values of their own.
func selectAgents(names []string) selector {
	set := setOf(names)
	return func(m *spec.Model) func(*spec.Agent, string) bool {
		uses := m.UsesIn(set)
		return func(a *spec.Agent, _ string) bool {
			return set[a.Name] || (len(names) == 0 || uses[a.Use]) && hasOwnValues(a)
		}
	}
}

func byNode(d *managers.Deployment, s selector) map[string][]string {
	names, selects := map[string][]string{}, s(d.Model)
	for i, slot := range d.Slots {
		if a := &d.Model.Agents[i]; slot.Node != "" && selects(a, slot.Node) {
			names[slot.Node] = append(names[slot.Node], a.Name)
		}
	}
	return names
}
