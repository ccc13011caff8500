package global

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// A single node's state ends with its process. This file lets the next process go on from a model's legacy, so that
// a start with another file is a revision like an apply.

// Legacy returns what a later process needs of a model. Its deployment is nil unless that has started.
func (s *State) Legacy(model string) *contract.Legacy {
	legacy := &contract.Legacy{Revision: s.Revision, Archive: contract.Archive{Revisions: s.Archive.RevisionsOf(model)}}
	legacy.Archive.Asides = slices.DeleteFunc(slices.Clone(s.Archive.Asides), func(a *contract.Aside) bool { return a.Model != model })
	if d := s.Models[model]; d != nil && d.Started && !d.FailedToStart {
		legacy.Deployment = new(*d)
		legacy.Deployment.Source = nil // its revision has that
	}
	return legacy
}

// takeLegacy makes the succession see the state as if the earlier process had been this one.
func (u *succession) takeLegacy() {
	legacy, s := u.req.Legacy, *u.state
	s.Revision = max(s.Revision, legacy.Revision)
	s.Archive = contract.Archive{
		Revisions: slices.Concat(s.Archive.Revisions, legacy.Archive.Revisions), Asides: slices.Concat(s.Archive.Asides, legacy.Archive.Asides),
	}
	u.state, u.old, u.before, u.resumes = &s, legacy.Deployment, legacy.Deployment, true
}

// goOnFromLegacy leaves the agents that go on their births and origins, and adds those that cannot to reset. It returns
// the agents that an apply would have added, changed and removed.
func (u *succession) goOnFromLegacy(d *contract.Deployment, reset map[string]bool) *contract.Change {
	counted, index := new(contract.Change), u.before.Model.Index()
	if u.req.Legacy.Inferred {
		for _, a := range d.Model.Agents {
			if i, found := index[a.Name]; found && u.before.Model.Agents[i].Class != a.Class {
				reset[a.Name] = true
			}
		}
		counted.Added = ownAgents(d.Model)
	} else {
		compared := &contract.Deployment{Model: d.Model, Slots: make([]contract.Slot, len(d.Slots))}
		update(compared, u.before, spec.Diff(u.before.Model, d.Model), counted, u.now)
		for _, name := range counted.Reset {
			whole, _ := spec.SplitPart(name)
			reset[whole] = true
		}
		u.describe(d, nil, reset, counted)
	}
	for i := range d.Slots {
		whole, suffix := spec.SplitPart(d.Model.Agents[i].Name)
		j, found := index[whole]
		if !found || reset[whole] || d.Model.Agents[i].Foreign {
			continue
		}
		slot, was := &d.Slots[i], &u.before.Slots[j]
		if slot.Born = was.Born; was.Origin != "" {
			slot.Origin = was.Origin.Part(suffix)
		}
		if !d.Model.Virtual { // the process may have ended before an heir had a record of its own
			slot.Inherited = was.Inherited
		}
	}
	return counted
}

// addLegacy puts the legacy's archive in a command, and numbers the change. It reports whether the model goes on as it was,
// which makes no revision.
func (u *succession) addLegacy(c *Command, d *contract.Deployment, change *contract.Change) (same bool) {
	e, legacy := c.archive(), &u.req.Legacy.Archive
	current, listed := legacy.Current(d)
	same = listed && current.Text == u.req.Text && current.Bundle.Equal(d.Bundle) && len(e.Asides)+len(e.Used) == 0
	e.Revisions, e.Asides = slices.Clone(legacy.Revisions), slices.Concat(legacy.Asides, e.Asides)
	c.Revision, change.Revision = u.version(), current.Number
	if !same {
		change.Revision = legacy.NextNumber(d.Model.Name)
	}
	return same
}
