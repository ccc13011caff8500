package contract

import (
	"slices"
	"strings"
	"time"
)

// An EventKind says what has happened.
type EventKind string

// The kinds of event that tell of a command.
const (
	EventApply    EventKind = "apply"
	EventSet      EventKind = "set"
	EventUnset    EventKind = "unset"
	EventHold     EventKind = "hold"
	EventResume   EventKind = "resume"
	EventMove     EventKind = "move"
	EventDrain    EventKind = "drain"
	EventUndrain  EventKind = "undrain"
	EventRemove   EventKind = "remove"
	EventStop     EventKind = "stop"
	EventPress    EventKind = "press"
	EventAck      EventKind = "ack"
	EventShelve   EventKind = "shelve"
	EventForce    EventKind = "force"
	EventRelease  EventKind = "release"
	EventSend     EventKind = "send"
	EventRollback EventKind = "rollback"
	EventExpiry   EventKind = "expiry"
	EventToken    EventKind = "token"
	EventBackup   EventKind = "backup"
	EventRestore  EventKind = "restore"
)

// The kinds of event that tell what the cluster, a node or an agent has done.
const (
	EventPlugin      EventKind = "plugin"
	EventUpgrade     EventKind = "upgrade"
	EventMoved       EventKind = "moved"
	EventFailover    EventKind = "failover"
	EventNodeJoined  EventKind = "node-joined"
	EventNodeLost    EventKind = "node-lost"
	EventNodeBack    EventKind = "node-back"
	EventNodeStarted EventKind = "node-started"
	EventNodeStopped EventKind = "node-stopped"
	EventEnd         EventKind = "end"
	EventFailure     EventKind = "failure"
	EventRecovery    EventKind = "recovery"
	EventOutage      EventKind = "outage"
	EventOutageEnd   EventKind = "outage-end"
	EventAlarm       EventKind = "alarm"
	EventAlarmEnd    EventKind = "alarm-end"
	EventRefused     EventKind = "refused"
)

// EventKinds lists them all.
var EventKinds = []EventKind{
	EventApply, EventSet, EventUnset, EventHold, EventResume, EventMove, EventDrain, EventUndrain, EventRemove, EventStop,
	EventPress, EventAck, EventShelve, EventForce, EventRelease, EventSend, EventRollback, EventExpiry, EventToken, EventBackup, EventRestore,
	EventPlugin, EventUpgrade, EventMoved, EventFailover, EventNodeJoined, EventNodeLost, EventNodeBack, EventNodeStarted, EventNodeStopped,
	EventEnd, EventFailure, EventRecovery, EventOutage, EventOutageEnd, EventAlarm, EventAlarmEnd, EventRefused,
}

// The bounds of an event: on the elements of each list, and on the bytes of its text and of any other string.
const (
	maxEventList  = 20
	maxEventText  = 600
	maxEventValue = 200
)

// An Event is one entry of the audit trail. It holds no secret.
type Event struct {
	// ID is the same in all copies, and in all reports of one occurrence.
	ID string `json:"id"`
	// Seq numbers the events that raft has committed, from 1. It is zero for a node's own.
	Seq  uint64    `json:"-"`
	Time time.Time `json:"time"`
	Kind EventKind `json:"kind"`
	// By names the token that asked. It is empty for what the platform has done by itself.
	By string `json:"by,omitempty"`
	// Node is the one that the event is about, or where it happened.
	Node  string `json:"node,omitempty"`
	Model string `json:"model,omitempty"`
	// Agent may name a use, and Key one instance of a keyed agent.
	Agent string `json:"agent,omitempty"`
	Key   string `json:"key,omitempty"`
	Text  string `json:"text,omitempty"`
	// Priority is that of an alarm.
	Priority int `json:"priority,omitempty"`
	// Agents are those that an event of a whole model concerns, unless it concerns all.
	Agents  []string      `json:"agents,omitempty"`
	Changes []ValueChange `json:"changes,omitempty"`
	// Unlisted counts the agents and changes for which those lists had no room.
	Unlisted int `json:"unlisted,omitempty"`
	// Omitted counts the similar events just before this one, which came too fast to be kept.
	Omitted int `json:"omitted,omitempty"`
}

// A ValueChange gives the old and the new value of a parameter, an attribute or the like.
type ValueChange struct {
	// Agent is empty if it is the event's own.
	Agent string `json:"agent,omitempty"`
	Name  string `json:"name"`
	Old   string `json:"old"`
	New   string `json:"new"`
}

// Bounded returns the event with its lists and strings cut to their bounds, and as valid UTF-8.
func (e Event) Bounded() Event {
	for _, name := range []*string{&e.By, &e.Node, &e.Model, &e.Agent, &e.Key} {
		*name = clip(*name, maxEventValue)
	}
	e.Text = clip(e.Text, maxEventText)
	e.Unlisted += max(len(e.Agents)-maxEventList, 0) + max(len(e.Changes)-maxEventList, 0)
	e.Agents = slices.Clone(e.Agents[:min(len(e.Agents), maxEventList)])
	e.Changes = slices.Clone(e.Changes[:min(len(e.Changes), maxEventList)])
	for i := range e.Agents {
		e.Agents[i] = clip(e.Agents[i], maxEventValue)
	}
	for i := range e.Changes {
		c := &e.Changes[i]
		c.Old, c.New = differing(c.Old, c.New)
		for _, text := range []*string{&c.Agent, &c.Name, &c.Old, &c.New} {
			*text = clip(*text, maxEventValue)
		}
	}
	return e
}

// clip returns at most limit bytes of valid UTF-8, which end in an ellipsis if the text was longer.
func clip(text string, limit int) string {
	const ellipsis = "…"
	if text = strings.ToValidUTF8(text[:min(len(text), limit+4)], "\uFFFD"); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
