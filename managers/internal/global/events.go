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
	own := []contract.Action{contract.Register, contract.Fail, contract.Finish, contract.Migrate, contract.Expire, contract.Record, contract.Restore, contract.Approve, contract.Leave, contract.HandOver, contract.CatchUp}
	if slices.Contains(own, req.Action) {
		return
	}
	if len(c.Events) == 0 && !c.empty() {
		c.Events = []contract.Event{requestEvent(s, c, req, change)}
	}
	for i := range c.Events {
		if c.Events[i].ID == "" { // one from a backup keeps its caller
			c.Events[i].By = req.By
		}
	}
}

func requestEvent(s *State, c *Command, req *contract.Request, change *contract.Change) contract.Event {
	e := contract.Event{Kind: contract.EventKind(req.Action), Model: req.Model, Agent: req.Agent, Node: req.Node}
	old, next := s.Models[req.Model], c.Put[req.Model]
	switch {
	case req.Action == contract.Deploy && req.Agent == "":
		e.Kind, e.Text = contract.EventApply, describeApply(old, next, change)
		if req.Rollback != 0 {
			e.Kind, e.Text = contract.EventRollback, fmt.Sprintf("to revision %d: %s", req.Rollback, e.Text)
		}
		for _, r := range change.Renamed {
			e.Changes = append(e.Changes, contract.ValueChange{Agent: r.To, Name: "name", Old: r.From, New: r.To})
		}
		if old != nil && old.ID == next.ID {
			e.Agents = slices.Concat(change.Removed, change.Added, change.Changed)
		}
	case req.Action == contract.Deploy:
		e.Kind = contract.EventSet
	case req.Action == contract.Stop:
		e.Changes = EndsOfSettings(change.EndedSettings)
	case req.Action == contract.Move:
		if i, found := old.Model.Find(req.Agent); found && old.Slots[i].Node == next.Slots[i].Node {
			e.Node, e.Text = "", "it is on node "+req.Node+" already, and rebalancing now leaves it there"
		} else if found {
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
	noteFiles(&e, req, change)
	for i := range e.Changes {
		if e.Changes[i].Agent == e.Agent {
			e.Changes[i].Agent = ""
		}
	}
	return e
}

// EndsOfSettings returns the changes from some settings to the values of the model's file.
func EndsOfSettings(ended []contract.SettingStatus) (changes []contract.ValueChange) {
	for _, s := range ended {
		changes = append(changes, contract.ValueChange{Agent: s.Agent, Name: s.Parameter, Old: valueOf(s.Set), New: valueOf(s.File)})
	}
	return changes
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
	}{{"removed", change.Removed}, {"added", change.Added}, {"changed", change.Changed}, {"reset", change.Reset}, {"brought back the state of", change.Restored}} {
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
	events := slices.Concat(c.Events, nodeEvents(s, c), upgradeEvents(s, c), moveEvents(s.nodesAfter(c), moves), endEvents(s, c))
	for i, e := range events {
		e.ID, e.Time = cmp.Or(e.ID, NewEventID()), cmp.Or(e.Time, date).UTC()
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
		case was.Alive && !n.Alive && was.Leaving:
			e.Kind, e.Text = contract.EventNodeLost, "it was shut down"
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
