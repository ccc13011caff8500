package global

import (
	"maps"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// This file says what differs between states, so that a small change is small to send and to store.

// shorten returns the command with an edit in place of each deployment that replaces another.
func (s *State) shorten(c *Command) *Command {
	short := *c
	short.Put, short.Edits = nil, map[string]*contract.Edit{}
	for name, d := range c.Put {
		if old := s.Models[name]; old != nil {
			short.Edits[name] = contract.NewEdit(old, completed(d, old))
		} else {
			short.put(name, d)
		}
	}
	return &short
}

// completed returns a copy of a deployment in [Command.Put], with what it keeps of old.
func completed(put, old *contract.Deployment) *contract.Deployment {
	d := *put
	if d.Model == nil && old != nil {
		d.Model, d.Source, d.Settings = old.Model, old.Source, old.Settings
	}
	return &d
}

// deploymentsAfter returns those that a command adds or changes.
func (s *State) deploymentsAfter(c *Command) (map[string]*contract.Deployment, error) {
	changed, err := s.edited(c.Edits)
	if err != nil {
		return nil, err
	}
	for name, put := range c.Put {
		changed[name] = completed(put, s.Models[name])
	}
	return changed, checkAll(changed)
}

// edited returns the deployments that some edits make.
func (s *State) edited(edits map[string]*contract.Edit) (map[string]*contract.Deployment, error) {
	changed := map[string]*contract.Deployment{}
	for name, edit := range edits {
		old := s.Models[name]
		if old == nil {
			return nil, contract.Wrong.Errorf("there is no model %q to edit", name)
		}
		d, err := edit.Apply(old)
		if err != nil {
			return nil, err
		}
		changed[name] = d
	}
	return changed, nil
}

// Check refuses a state, from a peer or a disk, whose parts do not fit one another.
func (s *State) Check() error { return checkAll(s.Models) }

func checkAll(deployments map[string]*contract.Deployment) error {
	for _, d := range deployments {
		if err := d.Check(); err != nil {
			return err
		}
	}
	return nil
}

// A Delta brings a node's saved state up to date, but for its Requests, which only a leader needs, and its
// Events, which are in the node's journal.
type Delta struct {
	// Base is the revision of the saved state, and Boot that of the node in it.
	Base uint64
	Boot string

	Revision uint64
	Edits    map[string]*contract.Edit
	Finished map[string][]string
	// Moves are those since the saved state.
	Moves []contract.Moved
}

// DeltaTo returns what leads from a state that a node has saved to a later one. It is nil unless both
// have the same nodes, and models of the same names.
func (s *State) DeltaTo(later *State, node string) *Delta {
	if len(s.Models) != len(later.Models) || !maps.Equal(s.Nodes, later.Nodes) || s.Level != later.Level || s.Access != later.Access {
		return nil
	}
	if !s.Archive.Same(&later.Archive) {
		return nil
	}
	delta := &Delta{
		Base: s.Revision, Boot: s.boot(node), Revision: later.Revision,
		Edits: map[string]*contract.Edit{}, Finished: later.Finished, Moves: later.Moves,
	}
	if len(s.Moves) > 0 {
		delta.Moves = later.Moves[slices.Index(later.Moves, s.Moves[len(s.Moves)-1])+1:]
	}
	for name, d := range later.Models {
		if old := s.Models[name]; old == nil {
			return nil
		} else if old != d {
			delta.Edits[name] = contract.NewEdit(old, d)
		}
	}
	return delta
}

// After returns the state that a node's delta leads to, or s itself if the delta is for another state.
func (s *State) After(delta *Delta, node string) (*State, error) {
	if delta.Base != s.Revision || delta.Boot != s.boot(node) {
		return s, nil
	}
	changed, err := s.edited(delta.Edits)
	if err != nil {
		return nil, err
	}
	later := *s
	later.Revision, later.Models, later.Finished = delta.Revision, maps.Clone(s.Models), delta.Finished
	later.Moves = latest(slices.Concat(s.Moves, delta.Moves))
	maps.Copy(later.Models, changed)
	return &later, later.Check()
}

func (s *State) boot(node string) string {
	if n := s.Nodes[node]; n != nil {
		return n.Boot
	}
	return ""
}
