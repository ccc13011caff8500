// Package global is the global manager, which decides what should run and where.
//
// Plain functions work out the next deployment from a [State]; a [Consensus] then commits it as a
// [Command], which takes effect only if that state is still the latest.
package global

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers/feature"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// maxRequests is how many requests are remembered, to recognise one that is sent again.
const maxRequests = 256

// A State is what all nodes agree on. It is never changed, only replaced.
type State struct {
	// Revision counts the commands that have taken effect.
	Revision uint64
	// Level says which features may be used. It never falls.
	Level    feature.Level
	Models   map[string]*contract.Deployment
	Nodes    map[string]*contract.Node
	Requests []string
	// Finished lists, by model, the nodes on which its run has ended well.
	Finished map[string][]string
	// Moves are the latest changes of node, oldest first.
	Moves []contract.Moved
	// Archive holds the models' revisions, and lists the state that is set aside.
	Archive contract.Archive
	// Events are the last few that were committed, oldest first.
	Events []contract.Event
	// Access is nil until there has been a token or a pairing.
	Access *contract.Access

	// usage is set only in the copy that the leader decides from. It is no part of what is agreed.
	usage func() map[string]*contract.Usage
}

// Deployment returns the named model's deployment.
func (s *State) Deployment(model string) (*contract.Deployment, error) {
	if d := s.Models[model]; d != nil {
		return d, nil
	}
	return nil, contract.Unknown.Errorf("no model %q is running", model)
}

// Ended reports whether a model has finished on every node that has agents of it, or failed to start.
func (s *State) Ended(d *contract.Deployment) bool {
	if d.FailedToStart {
		return true
	}
	finished := s.Finished[d.Model.Name]
	for i, slot := range d.Slots {
		if !d.Model.Agents[i].Foreign && !slices.Contains(finished, slot.Node) {
			return false
		}
	}
	return len(finished) > 0
}

// A Command is one change of the state. It holds every time and name that the change needs.
type Command struct {
	// Base is the revision that the command was worked out from.
	Base    uint64
	Request string
	// Revision, unless zero, is one to leap to, so that the epochs of a restored backup go on rising.
	Revision uint64
	// Level, unless zero, is the one to rise to.
	Level feature.Level
	// Put adds or replaces deployments. One without a model keeps the model, source and settings that it had.
	Put map[string]*contract.Deployment
	// Edits change deployments that are there. A command is planned with Put, and committed with these.
	Edits map[string]*contract.Edit
	// Remove names a model to remove.
	Remove string
	// Nodes adds or replaces nodes, and Forget names nodes to remove.
	Nodes  map[string]*contract.Node
	Forget []string
	// Finished adds a node to those on which a model has finished, by model.
	Finished map[string]string
	// Access, unless nil, replaces the state's.
	Access *contract.Access
	// Moves records the changes of node that Put makes.
	Moves []contract.Moved
	// Archive, unless nil, edits the archive.
	Archive *ArchiveEdit
	// Events tell what the command does. They get their IDs and times when it is committed.
	Events []contract.Event
}

func (c *Command) empty() bool {
	if c.Level != 0 || c.Archive != nil || c.Access != nil {
		return false
	}
	return len(c.Put)+len(c.Edits)+len(c.Nodes)+len(c.Forget)+len(c.Finished)+len(c.Events) == 0 && c.Remove == ""
}

func (c *Command) put(model string, d *contract.Deployment) *Command {
	if c.Put == nil {
		c.Put = map[string]*contract.Deployment{}
	}
	c.Put[model] = d
	return c
}

func (c *Command) set(n contract.Node) *Command {
	if c.Nodes == nil {
		c.Nodes = map[string]*contract.Node{}
	}
	c.Nodes[n.Name] = &n
	return c
}

// nodesAfter returns the nodes as they will be after a command.
func (s *State) nodesAfter(c *Command) map[string]*contract.Node {
	nodes := map[string]*contract.Node{}
	maps.Copy(nodes, s.Nodes)
	for name, n := range c.Nodes {
		nodes[name] = new(*n)
		if old := s.Nodes[name]; old != nil && old.Alive && !n.Alive {
			nodes[name].DiedAt = s.Revision + 1
		} else if old != nil {
			nodes[name].DiedAt = old.DiedAt
		}
	}
	for _, name := range c.Forget {
		delete(nodes, name)
	}
	return nodes
}

// ErrStale reports a command that was worked out from an earlier state.
var ErrStale = contract.Outdated.Errorf("the state has changed meanwhile")

func (s *State) apply(c *Command) (*State, error) {
	if c.Base != s.Revision {
		return s, ErrStale
	}
	next := &State{Revision: max(s.Revision+1, c.Revision), Models: map[string]*contract.Deployment{}, Nodes: s.nodesAfter(c), Requests: s.Requests}
	next.Level = max(s.Level, c.Level)
	next.Access = cmp.Or(c.Access, s.Access)
	maps.Copy(next.Models, s.Models)
	next.Finished = maps.Clone(s.Finished)
	changed, err := s.deploymentsAfter(c)
	if err != nil {
		return s, err
	}
	for name, d := range changed {
		d.Version = next.Revision
		if old := s.Models[name]; old != nil && old.ID != d.ID {
			delete(next.Finished, name)
		}
		next.Models[name] = d
	}
	delete(next.Models, c.Remove)
	delete(next.Finished, c.Remove)
	for model, node := range c.Finished {
		if next.Finished == nil {
			next.Finished = map[string][]string{}
		}
		next.Finished[model] = append(slices.Clone(s.Finished[model]), node)
	}
	next.Moves = latest(slices.Concat(s.Moves, c.Moves))
	next.Events = s.eventsAfter(c)
	next.Archive = edited(s.Archive, c.Archive, next.Models)
	if c.Request != "" {
		next.Requests = append(slices.Clone(s.Requests[max(len(s.Requests)+1-maxRequests, 0):]), c.Request)
	}
	return next, nil
}
