package global

import (
	"cmp"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// maxStoppedModels bounds the models that are not running, and whose revisions are kept.
const maxStoppedModels = 100

// An ArchiveEdit is what a command does to the archive.
type ArchiveEdit struct {
	// Revisions are added, or replace those of the same model and number.
	Revisions []contract.Revision
	// Asides are added. Used names by their versions those that agents are to start from at the time Now.
	Asides []*contract.Aside
	Used   []uint64
	Now    int64
	// Expired names asides to forget, and Abandoned a run that never started, whose revisions are forgotten.
	Expired   []uint64
	Abandoned string
	// Forgotten names further revisions to forget.
	Forgotten []contract.RevisionID
}

func (c *Command) archive() *ArchiveEdit {
	if c.Archive == nil {
		c.Archive = new(ArchiveEdit)
	}
	return c.Archive
}

// edited returns the archive after an edit, which may be nil, with no more revisions than are kept. The models are those after the edit.
func edited(a contract.Archive, e *ArchiveEdit, models map[string]*contract.Deployment) contract.Archive {
	if e == nil {
		return a
	}
	revisions := slices.DeleteFunc(slices.Clone(a.Revisions), func(r contract.Revision) bool {
		return r.Run == e.Abandoned || slices.Contains(e.Forgotten, r.ID())
	})
	for _, added := range e.Revisions {
		if at := slices.IndexFunc(revisions, func(r contract.Revision) bool { return r.Model == added.Model && r.Number == added.Number }); at >= 0 {
			revisions[at] = added
		} else {
			revisions = append(revisions, added)
		}
	}
	var asides []*contract.Aside
	for _, aside := range slices.Concat(a.Asides, e.Asides) {
		if slices.Contains(e.Used, aside.Version) {
			aside = new(*aside)
			aside.Used = e.Now
		}
		if !slices.Contains(e.Expired, aside.Version) {
			asides = append(asides, aside)
		}
	}
	return contract.Archive{Revisions: boundRevisions(revisions, models), Asides: asides}
}

func boundRevisions(revisions []contract.Revision, models map[string]*contract.Deployment) (kept []contract.Revision) {
	counts, stopped := map[string]int{}, 0
	for _, r := range slices.Backward(revisions) {
		if counts[r.Model] == 0 && models[r.Model] == nil {
			if stopped++; stopped > maxStoppedModels {
				counts[r.Model] = contract.MaxRevisions
			}
		}
		if counts[r.Model] < contract.MaxRevisions {
			counts[r.Model], kept = counts[r.Model]+1, append(kept, r)
		}
	}
	slices.Reverse(kept)
	return kept
}

// Inventory lists all whose checkpoints and outboxes the nodes must keep.
func (s *State) Inventory() contract.Inventory {
	inventory := contract.Inventory{Revision: s.Revision, Asides: s.Archive.Asides}
	for _, d := range s.Models {
		inventory.Deployments = append(inventory.Deployments, d)
	}
	slices.SortFunc(inventory.Deployments, func(a, b *contract.Deployment) int { return cmp.Compare(a.ID, b.ID) })
	return inventory
}

// decideExpire forgets the asides that are too old or too large.
func decideExpire(s *State, c *Command, req *contract.Request, now int64) {
	overdue := s.Archive.Overdue(now, req.Asides, req.Node)
	for _, aside := range s.Archive.Asides {
		if why := overdue[aside.Version]; why != "" {
			c.archive().Expired = append(c.archive().Expired, aside.Version)
			c.Events = append(c.Events, expiryEvent(aside, why)...)
		}
	}
}

// expiryEvent returns none for an aside that held only what has gone on under another name.
func expiryEvent(aside *contract.Aside, why string) []contract.Event {
	e := contract.Event{Kind: contract.EventExpiry, Model: aside.Model, Text: "state that was set aside is forgotten, because " + why}
	for _, k := range aside.Agents {
		if !k.Renamed {
			e.Agents = append(e.Agents, k.Name)
		}
	}
	if len(e.Agents) == 0 {
		return nil
	}
	return []contract.Event{e}
}
