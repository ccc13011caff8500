package global

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// This file bounds the bytes in the tables and plugins of earlier revisions.

// needed returns the revisions that are kept whatever their size: a running model's last two, and
// those that it takes to bring back state which is set aside.
func (s *State) needed() map[contract.RevisionID]bool {
	needed, byModel := map[contract.RevisionID]bool{}, map[string][]*contract.Revision{}
	for i := range s.Archive.Revisions {
		r := &s.Archive.Revisions[i]
		byModel[r.Model] = append(byModel[r.Model], r)
	}
	for model := range s.Models {
		for _, r := range byModel[model][max(len(byModel[model])-2, 0):] {
			needed[r.ID()] = true
		}
	}
	for _, aside := range s.Archive.Asides {
		revisions := byModel[aside.Model]
		for _, r := range slices.Backward(revisions) {
			if r.Run == aside.Run && r.Version < aside.Version {
				needed[r.ID()], needed[revisions[len(revisions)-1].ID()] = true, true
				break
			}
		}
	}
	return needed
}

// ExcessRevisions returns the oldest revisions, whose tables and plugins do not fit in a room together with those of the
// newer ones. What the needed revisions have takes no room, and what several have takes it once.
func (s *State) ExcessRevisions(room int64, size func(hash string) int64) (excess []contract.RevisionID) {
	needed, kept := s.needed(), map[string]bool{}
	keep := func(hashes []string) {
		for _, hash := range hashes {
			kept[hash] = true
		}
	}
	for _, r := range s.Archive.Revisions {
		if needed[r.ID()] {
			keep(r.Bundle.Content())
		}
	}
	for _, r := range slices.Backward(s.Archive.Revisions) {
		var added int64
		hashes := slices.DeleteFunc(r.Bundle.Content(), func(hash string) bool { return kept[hash] })
		for _, hash := range hashes {
			added += size(hash)
		}
		if room -= added; room < 0 && added > 0 {
			excess = append(excess, r.ID())
		} else {
			keep(hashes)
		}
	}
	return excess
}

// forgetRevisions adds to a command the end of those that a node has no room for, unless they have come to be needed.
// A stopped model that loses its last one loses all, since a rollback would take another for that.
func forgetRevisions(s *State, c *Command, req *contract.Request) {
	if len(req.Revisions) == 0 {
		return
	}
	needed, numbers := s.needed(), map[string][]string{}
	goes := func(id contract.RevisionID) bool { return !needed[id] && slices.Contains(req.Revisions, id) }
	for _, r := range s.Archive.Revisions {
		if goes(r.ID()) || goes(contract.RevisionID{Model: r.Model, Number: s.Archive.NextNumber(r.Model) - 1}) {
			c.archive().Forgotten = append(c.archive().Forgotten, r.ID())
			numbers[r.Model] = append(numbers[r.Model], strconv.Itoa(r.Number))
		}
	}
	for _, model := range slices.Sorted(maps.Keys(numbers)) {
		text := fmt.Sprintf("these revisions are forgotten, because node %s has no room for their tables and plugins: %s", req.Node, contract.ListNames(numbers[model]))
		c.Events = append(c.Events, contract.Event{Kind: contract.EventExpiry, Model: model, Text: text})
	}
}
