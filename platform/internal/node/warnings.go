package node

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
)

// This file words the notes with which a change tells its user what else it affects.

// warnOfReaders tells which other models read agents that a change takes out of a model. Without a change, it takes all.
func (n *Node) warnOfReaders(ctx context.Context, model string, change *managers.Change) (notes []string) {
	var gone map[string]bool
	if change != nil {
		gone = setOf(change.Removed)
		for _, r := range change.Renamed {
			gone[r.From] = true
		}
		for _, name := range slices.Concat(change.Added, change.Changed) {
			delete(gone, name)
		}
		if len(gone) == 0 {
			return nil
		}
	}
	others, _ := n.managers.Deployments() // those that this node knows of will do
	for _, d := range others {
		var read []string
		for i := range d.Model.Agents {
			a := &d.Model.Agents[i]
			if agent, ours := strings.CutPrefix(a.Name, model+"/"); ours && a.Foreign && (change == nil || gone[agent]) {
				read = append(read, a.Name)
			}
		}
		reader := fmt.Sprintf("model %q", d.Model.Name)
		if !access.From(ctx).Sees(d.Model.Name) {
			reader = "another model"
		}
		if len(read) > 0 {
			notes = append(notes, fmt.Sprintf("warning: %s reads %s, and gets no more values from there", reader, managers.ListNames(read)))
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

// stillFailed tells of the failed agents that a change leaves as they are.
func stillFailed(before []managers.AgentStatus, change *managers.Change) (notes []string) {
	touched := setOf(slices.Concat(change.Added, change.Changed, change.Removed))
	for _, r := range change.Renamed {
		touched[r.From] = true
	}
	for _, a := range before {
		if a.State == lane.Failed.String() && !touched[a.Name] {
			notes = append(notes, fmt.Sprintf("agent %q has failed: %s", a.Name, a.Error))
		}
	}
	return notes
}

// statesClass has an attribute "state", and a bool for each state that its rules name.
const statesClass = "states"

// warnOfLostStates tells which agents an update would take out of their present states.
func (n *Node) warnOfLostStates(ctx context.Context, old, next *spec.Model) (notes []string) {
	removed := removedStates(old, next)
	if len(removed) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(removed))
	values, _ := n.Values(ctx, old.Name, names) // without them, the warning is less certain
	index := old.Index()
	for _, name := range names {
		at := slices.IndexFunc(values[name], func(r lane.Reading) bool { return r.Attribute == "state" })
		switch {
		case old.KeyHolder(index[name]) != nil:
			notes = append(notes, fmt.Sprintf("agent %q loses the states %q, and any key that is in one goes to the first state", name, removed[name]))
		case at < 0:
			notes = append(notes, fmt.Sprintf("agent %q loses the states %q, and if it is in one it goes to the first state", name, removed[name]))
		case slices.Contains(removed[name], values[name][at].Value.Text):
			notes = append(notes, fmt.Sprintf("agent %q is in the state %q, which is gone, so it goes to the first state", name, values[name][at].Value.Text))
		}
	}
	return notes
}

// removedStates lists the states that agents have in the old model, and lack in the next.
func removedStates(old, next *spec.Model) map[string][]string {
	successors := map[string]*agents.Shape{}
	for i := range next.Agents {
		if a := &next.Agents[i]; a.Class == statesClass && a.Of == "" {
			successors[a.Name] = a.Shape
		}
	}
	removed := map[string][]string{}
	for i := range old.Agents {
		a := &old.Agents[i]
		if a.Class != statesClass || successors[a.Name] == nil {
			continue
		}
		for _, state := range a.Shape.Attributes {
			kept := func(b agents.Attribute) bool { return b.Name == state.Name }
			if state.Type == agents.Bool && !slices.ContainsFunc(successors[a.Name].Attributes, kept) {
				removed[a.Name] = append(removed[a.Name], state.Name)
			}
		}
	}
	return removed
}
