package global

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// This file words the events that a command carries.

// tailEvents is how many of the latest events the state keeps. Each node copies them to a journal of its own as they
// come, so the state needs only enough for a node that has missed a few.
const tailEvents = 128

// eventsAfter returns the state's latest events, with all of a command's numbered behind them.
func (s *State) eventsAfter(c *Command) []contract.Event {
	if len(c.Events) == 0 {
		return s.Events
	}
	kept := s.Events[len(s.Events)-min(max(tailEvents-len(c.Events), 0), len(s.Events)):]
	events := slices.Concat(kept, c.Events)
	for i := range c.Events {
		events[len(kept)+i].Seq = s.EventCount() + uint64(i) + 1
	}
	return events
}

// EventCount returns how many events the cluster has ever committed.
func (s *State) EventCount() uint64 {
	if len(s.Events) == 0 {
		return 0
	}
	return s.Events[len(s.Events)-1].Seq
}

// noteRequest sees that the command for a user's request has an event, and says who asked.
func noteRequest(s *State, c *Command, req *contract.Request, change *contract.Change) {
	own := []contract.Action{contract.Register, contract.Fail, contract.Finish, contract.Migrate}
	if len(c.Events) == 0 && !c.empty() && !slices.Contains(own, req.Action) {
		c.Events = []contract.Event{requestEvent(s, c, req, change)}
	}
	for i := range c.Events {
		c.Events[i].By = req.By
	}
}

func requestEvent(s *State, c *Command, req *contract.Request, change *contract.Change) contract.Event {
	e := contract.Event{Kind: contract.EventKind(req.Action), Model: req.Model, Agent: req.Agent, Node: req.Node}
	old, next := s.Models[req.Model], c.Put[req.Model]
	switch {
	case req.Action == contract.Deploy && req.Agent == "":
		e.Kind, e.Text = contract.EventApply, describeApply(old, next, change)
		if old != nil && old.ID == next.ID {
			e.Agents = slices.Concat(change.Removed, change.Added, change.Changed)
		}
	case req.Action == contract.Deploy:
		e.Kind = contract.EventSet
	case req.Action == contract.Stop:
		for _, ended := range change.EndedSettings {
			e.Changes = append(e.Changes, contract.ValueChange{Agent: ended.Agent, Name: ended.Parameter, Old: valueOf(ended.Set), New: valueOf(ended.File)})
		}
	case req.Action == contract.Move:
		if i, found := old.Model.Find(req.Agent); found {
			e.Node, e.Changes = "", []contract.ValueChange{{Name: "node", Old: old.Slots[i].Node, New: next.Slots[i].Node}}
		}
	case req.Action == contract.Operate:
		describeOperations(&e, old, req.Operations)
	case req.Action == contract.Release:
		for _, o := range old.Operations {
			if o.Verb == spec.Force && !slices.Contains(next.Operations, o) {
				e.Changes = append(e.Changes, contract.ValueChange{Agent: o.Agent, Name: forcedName(&o), Old: forcedValue(&o), New: notForced})
			}
		}
	}
	for _, p := range change.Parameters {
		e.Changes = append(e.Changes, contract.ValueChange{Agent: p.Agent, Name: p.Parameter, Old: valueOf(p.Old), New: valueOf(p.New)})
	}
	for i := range e.Changes {
		if e.Changes[i].Agent == e.Agent {
			e.Changes[i].Agent = ""
		}
	}
	return e
}

// valueOf returns a value without quotes, or what stands for it.
func valueOf(v *contract.ShownValue) string {
	if v != nil && !v.Hidden && v.Env == "" {
		return v.Value
	}
	return v.String()
}

func describeApply(old, next *contract.Deployment, change *contract.Change) string {
	if old == nil || old.ID != next.ID {
		return "started with " + countAgents(len(change.Added))
	}
	var parts []string
	for _, part := range []struct {
		verb  string
		names []string
	}{{"removed", change.Removed}, {"added", change.Added}, {"changed", change.Changed}, {"reset", change.Reset}} {
		const most = 3
		if n := len(part.names); n > most {
			parts = append(parts, fmt.Sprintf("%s %s and %d more", part.verb, strings.Join(part.names[:most], ", "), n-most))
		} else if n > 0 {
			parts = append(parts, part.verb+" "+strings.Join(part.names, ", "))
		}
	}
	return cmp.Or(strings.Join(parts, "; "), "changed no agent")
}

func countAgents(n int) string {
	if n == 1 {
		return "1 agent"
	}
	return fmt.Sprintf("%d agents", n)
}

// notForced stands for the value of an attribute that has no force.
const notForced = "(not forced)"

// describeOperations completes the event of one request, whose operations differ only in their attributes and values.
func describeOperations(e *contract.Event, d *contract.Deployment, added []spec.Operation) {
	for _, o := range added {
		e.Kind, e.Agent, e.Key = contract.EventKind(o.Verb), o.Agent, o.Key
		if o.Until != 0 {
			e.Text = fmt.Sprint("for ", o.Until-o.At)
		} else if o.Verb == spec.Shelve {
			e.Text = "ended the shelving"
		}
		if o.Verb != spec.Force {
			continue
		}
		change := contract.ValueChange{Name: o.Attribute, Old: notForced, New: forcedValue(&o)}
		for _, earlier := range d.Operations {
			if o.Replaces(&earlier) && !earlier.Over(o.At) {
				change.Old = forcedValue(&earlier)
			}
		}
		e.Changes = append(e.Changes, change)
	}
}

func forcedName(o *spec.Operation) string {
	if o.Keyed {
		return fmt.Sprintf("%s[%s]", o.Attribute, o.Key)
	}
	return o.Attribute
}

func forcedValue(o *spec.Operation) string {
	switch {
	case o.KeepsValue:
		return "(stale)"
	case o.Stale:
		return o.Value + " (stale)"
	}
	return o.Value
}

// eventsOf returns a command's own events, and then those for what else it brings about, ready to be committed.
func eventsOf(s *State, c *Command, moves []contract.Moved, date time.Time) []contract.Event {
	if len(moves) == 1 && len(c.Events) == 1 && c.Events[0].Kind == contract.EventMove {
		moves = nil // its own event says it all
	}
	events := slices.Concat(c.Events, nodeEvents(s, c), moveEvents(s.nodesAfter(c), moves), endEvents(s, c))
	for i, e := range events {
		e.ID, e.Time = cmp.Or(e.ID, NewEventID()), date.UTC()
		events[i] = e.Bounded()
	}
	return events
}

// NewEventID returns an ID that no other event has.
func NewEventID() string { return strings.ToLower(rand.Text()[:16]) }

func nodeEvents(s *State, c *Command) (events []contract.Event) {
	for _, name := range slices.Sorted(maps.Keys(c.Nodes)) {
		e := contract.Event{Node: name}
		switch was, n := s.Nodes[name], c.Nodes[name]; {
		case was == nil:
			e.Kind = contract.EventNodeJoined
		case was.Alive && !n.Alive:
			e.Kind = contract.EventNodeLost
		case !was.Alive && n.Alive:
			e.Kind = contract.EventNodeBack
		default:
			continue
		}
		events = append(events, e)
	}
	return events
}

// moveEvents returns one event for all of a model's agents that go the same way.
func moveEvents(nodes map[string]*contract.Node, moves []contract.Moved) (events []contract.Event) {
	type way struct{ model, from, to string }
	index := map[way]int{}
	for _, m := range moves {
		i, known := index[way{m.Model, m.From, m.To}]
		if !known {
			const none = "(none)"
			e := contract.Event{
				Kind: contract.EventMoved, Model: m.Model, Text: m.Reason,
				Changes: []contract.ValueChange{{Name: "node", Old: cmp.Or(m.From, none), New: cmp.Or(m.To, none)}},
			}
			if from := nodes[m.From]; m.From != "" && (from == nil || !from.Alive) {
				e.Kind = contract.EventFailover
			}
			i, events = len(events), append(events, e)
			index[way{m.Model, m.From, m.To}] = i
		}
		events[i].Agents = append(events[i].Agents, m.Agent)
	}
	for i := range events {
		if e := &events[i]; len(e.Agents) == 1 {
			e.Agent, e.Agents = e.Agents[0], nil
		}
	}
	return events
}

// endEvents tells of the runs that a command ends, well or with a failure.
func endEvents(s *State, c *Command) (events []contract.Event) {
	for _, name := range slices.Sorted(maps.Keys(c.Put)) {
		if old, next := s.Models[name], c.Put[name]; old != nil && old.Failure == "" && next.Failure != "" && !next.FailedToStart {
			events = append(events, contract.Event{Kind: contract.EventEnd, Model: name, Text: "failed: " + next.Failure})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Finished)) {
		after := State{Finished: map[string][]string{name: append(slices.Clone(s.Finished[name]), c.Finished[name])}}
		if d := s.Models[name]; d != nil && d.Failure == "" && !s.Ended(d) && after.Ended(d) {
			events = append(events, contract.Event{Kind: contract.EventEnd, Model: name, Text: "finished"})
		}
	}
	return events
}
