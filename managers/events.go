package managers

import (
	"context"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
)

type (
	// An Event is one entry of the audit trail.
	Event = contract.Event
	// An EventKind says what has happened.
	EventKind = contract.EventKind
	// A ValueChange gives an old and a new value.
	ValueChange = contract.ValueChange
)

// The kinds of event that are recorded outside the managers.
const (
	EventApply       = contract.EventApply
	EventUnset       = contract.EventUnset
	EventRollback    = contract.EventRollback
	EventSend        = contract.EventSend
	EventBackup      = contract.EventBackup
	EventPlugin      = contract.EventPlugin
	EventNodeStarted = contract.EventNodeStarted
	EventNodeStopped = contract.EventNodeStopped
	EventEnd         = contract.EventEnd
	EventFailure     = contract.EventFailure
	EventRecovery    = contract.EventRecovery
	EventOutage      = contract.EventOutage
	EventOutageEnd   = contract.EventOutageEnd
	EventAlarm       = contract.EventAlarm
	EventAlarmEnd    = contract.EventAlarmEnd
	EventRefused     = contract.EventRefused
)

// EventKinds lists all kinds of event.
var EventKinds = contract.EventKinds

// NewEventID returns an ID that no other event has.
func NewEventID() string { return global.NewEventID() }

// EndsOfSettings returns the changes from some settings to the values of the model's file.
func EndsOfSettings(ended []SettingStatus) []ValueChange { return global.EndsOfSettings(ended) }

// Record commits events, and changes nothing else in the cluster's state. Those without an ID or a time get one.
func (m *Managers) Record(ctx context.Context, events ...Event) error {
	_, err := m.Request(ctx, Request{Action: contract.Record, Events: events})
	return err
}

// OthersAndAbsent returns [Managers.Others], and the names of the cluster's remaining nodes.
func (m *Managers) OthersAndAbsent() (alive, absent []string) {
	alive = m.Others()
	for name := range m.state().Nodes {
		if name != m.config.Self.Name && !slices.Contains(alive, name) {
			absent = append(absent, name)
		}
	}
	return alive, absent
}

// LatestEvents returns the last few events that the cluster has committed, as far as this node knows.
func (m *Managers) LatestEvents() []Event {
	s, _ := m.replica.State()
	return s.Events
}
