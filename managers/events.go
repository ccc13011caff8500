package managers

import (
	"context"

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
	EventSend        = contract.EventSend
	EventBackup      = contract.EventBackup
	EventRestore     = contract.EventRestore
	EventPlugin      = contract.EventPlugin
	EventUpgrade     = contract.EventUpgrade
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

// Record commits the event of a command that changes nothing else in the cluster's state.
func (m *Managers) Record(ctx context.Context, e Event) error {
	_, err := m.Request(ctx, Request{Action: contract.Record, Events: []Event{e.Bounded()}})
	return err
}

// LatestEvents returns the last few events that the cluster has committed, as far as this node knows.
func (m *Managers) LatestEvents() []Event {
	s, _ := m.replica.State()
	return s.Events
}
