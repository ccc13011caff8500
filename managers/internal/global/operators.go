package global

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// This file carries what operators have done, their settings, holds and moves, from one deployment to the next.

// inherit gives a new deployment the holds of an earlier run, and notes what became of its settings.
// Nothing is held in virtual time.
func inherit(d *contract.Deployment, earlier *contract.Earlier, change *contract.Change) {
	noteSettings(d, earlier.Settings, change)
	if d.Model.Virtual {
		return
	}
	held := make(map[string]bool, len(earlier.Held))
	for _, name := range earlier.Held {
		held[name] = true
	}
	d.Held = earlier.ModelHeld
	for i := range d.Slots {
		a := &d.Model.Agents[i]
		d.Slots[i].Held = d.Held || held[a.Name] || held[a.Of]
		if d.Slots[i].Held && !d.Held && a.Of == "" && !a.Foreign {
			change.Notes = append(change.Notes, fmt.Sprintf("agent %q stays held", a.Name))
		}
	}
	if d.Held {
		change.Notes = append(change.Notes, "the model stays held")
	}
}

// holdAdded holds the agents that an update adds to a held model or use, and the parts that it adds to a held agent.
func holdAdded(d, old *contract.Deployment, change *contract.Change) {
	d.Held = old.Held
	if len(change.Added) == 0 {
		return
	}
	index, held, noted := d.Model.Index(), heldUses(d.Model, old), map[string]bool{}
	for _, name := range change.Added {
		i := index[name]
		a := &d.Model.Agents[i]
		d.Slots[i].Held = d.Held || held[a.Use] || d.Slots[index[cmp.Or(a.Of, name)]].Held
		if held[a.Use] && !d.Held && !noted[a.Use] {
			noted[a.Use], change.Notes = true, append(change.Notes, fmt.Sprintf("use %q is held, and so are its new agents", a.Use))
		}
	}
	if d.Held {
		change.Notes = append(change.Notes, "the model is held, and so are its new agents")
	}
}

// heldUses tells whether all the agents of a use were held. A use that had none follows the one that it is in.
func heldUses(m *spec.Model, old *contract.Deployment) map[string]bool {
	held := map[string]bool{}
	note := func(use string, isHeld bool) {
		if all, known := held[use]; use != "" {
			held[use] = isHeld && (all || !known)
		}
	}
	for i, slot := range old.Slots {
		note(old.Model.Agents[i].Use, slot.Held)
	}
	for _, u := range slices.Backward(old.Model.Uses) {
		if isHeld, known := held[u.Name]; known {
			note(u.Parent, isHeld)
		}
	}
	for _, u := range m.Uses {
		if _, known := held[u.Name]; !known {
			held[u.Name] = held[u.Parent]
		}
	}
	return held
}

// keepMoves puts agents that start afresh on the nodes to which an operator had moved them, if they can run there.
func (p *placer) keepMoves(d, old *contract.Deployment) {
	before := old.Model.Index()
	for i := range d.Model.Agents {
		a := &d.Model.Agents[i]
		j, stays := before[a.Name]
		if !stays || !old.Slots[j].Manual || a.Container != "" || d.Model.Virtual {
			continue
		}
		if node := old.Slots[j].Node; p.available(node, d, a) {
			p.assignManually(&d.Slots[i], node)
		}
	}
}

// planReturns marks the agents that an operator has moved to the late nodes. After a power cut,
// machines come up one by one, and their order must not undo a move.
func planReturns(d *contract.Deployment, late []string) {
	for i := range d.Slots {
		if slot := &d.Slots[i]; slot.Manual && slices.Contains(late, slot.Node) {
			slot.ReturnTo = slot.Node
		}
	}
}

// available reports whether a node can take an agent that an operator has chosen it for.
func (p *placer) available(node string, d *contract.Deployment, a *spec.Agent) bool {
	return obstacle(p.nodes[node], d, a) == "" && closed(p.nodes[node]) == ""
}

// assignManually gives an agent the node that an operator has chosen.
func (p *placer) assignManually(slot *contract.Slot, node string) {
	p.assign(slot, node, "an operator moved it")
	slot.Manual, slot.ReturnTo, slot.Left = true, "", ""
}

// noteSettings tells which of the earlier settings a deployment keeps, and which end. One that has
// only got another value is in neither list.
func noteSettings(d *contract.Deployment, earlier []spec.Setting, change *contract.Change) {
	type key struct{ agent, param string }
	present := make(map[key]spec.Setting, len(d.Settings))
	for _, s := range d.Settings {
		present[key{s.Agent, s.Name()}] = s
	}
	var kept, ended []spec.Setting
	for _, s := range earlier {
		switch now, stays := present[key{s.Agent, s.Name()}]; {
		case !stays:
			ended = append(ended, s)
		case now == s:
			kept = append(kept, s)
		}
	}
	change.KeptSettings, change.EndedSettings = contract.ShowSettings(kept), contract.ShowSettings(ended)
}

// changedParameters compares the agents that two models both have. An agent's parts have its
// parameters, so they are left out.
func changedParameters(m, old *spec.Model, diff spec.Difference) (changes []contract.ParameterChange) {
	for i, c := range diff.Agents {
		a := &m.Agents[i]
		if c.Verdict != spec.Restarted && c.Verdict != spec.Reset || a.Of != "" {
			continue
		}
		was, seen := &old.Agents[c.Old], map[string]bool{}
		for _, p := range slices.Concat(a.Params, was.Params) {
			if from, to := was.Param(p.Name), a.Param(p.Name); from != to && !seen[p.Name] {
				changes = append(changes, contract.ParameterChange{Agent: a.Name, Parameter: p.Name, Old: contract.ShowReplaced(from, to), New: contract.Show(to)})
			}
			seen[p.Name] = true
		}
	}
	return changes
}
