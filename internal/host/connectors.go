package host

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/connector"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/state"
)

// virtualPatience is how long a run in virtual time waits at its end for a peer that is away.
const virtualPatience = 30 * time.Second

// ErrOffline refuses a queue or an inbox in a replay.
var ErrOffline = errors.New("a replay opens no connection; give the class the trait Live or Exclusive, and record again")

// The state of an agent's connectors is saved as if it were one more of its fields.
type connectorsState struct{ State connector.State }

var connectorsField = []state.Field{{Name: "platform.connectors", Index: []int{0}}}

// Connectors returns the agent's queue and inboxes, or nil if it has never had any.
func (in *Instance) Connectors() *connector.Set { return in.connectors }

// ConnectorState returns that part of an agent's saved state.
func ConnectorState(saved []byte) (connector.State, error) {
	if !bytes.Contains(saved, []byte(connectorsField[0].Name)) {
		return connector.State{}, nil
	}
	var s connectorsState
	_, err := state.Restore(reflect.ValueOf(&s).Elem(), connectorsField, saved)
	return s.State, err
}

// AppendConnectorState adds that part to the rest of an agent's saved state, which may be empty.
func AppendConnectorState(saved []byte, s connector.State) ([]byte, error) {
	if s.Empty() {
		return saved, nil
	}
	return state.Extend(saved, reflect.ValueOf(&connectorsState{s}).Elem(), connectorsField)
}

// restoreConnectors gives the connectors their state, before the agent starts.
func (in *Instance) restoreConnectors() error {
	saved, err := ConnectorState(in.Spec.State)
	if err != nil {
		return fmt.Errorf("restore state: %w", err)
	}
	if in.connectors != nil || !saved.Empty() {
		in.prepareConnectors(saved)
	}
	return nil
}

func (in *Instance) prepareConnectors(saved connector.State) {
	params := in.Spec.Params
	config := connector.Config{
		Owner: env{in}, Keeper: env{in}.Outbox(), Virtual: in.run.Virtual, Durable: in.run.Durable, Replays: in.Spec.Replay,
		Resumes: in.run.Resumes, Crashed: in.underTest && in.Spec.Replay, Guard: Guard, Conceal: func(text string) string { return secret.Conceal(text, params) },
	}
	config.Keyed, config.Fleeting, config.PassesAlarms = in.Spec.Keyed != nil, in.Fleeting.Load, in.PassesAlarms.Load
	config.Follows = in.Shape().Period == 0 && len(in.Shape().Inputs) == 0
	if in.run.Virtual && !in.underTest {
		config.Patience = virtualPatience
	}
	if in.connectors == nil {
		in.connectors = new(connector.Set)
	}
	in.connectors.Restore(config, saved)
}

func (in *Instance) closeConnectors(continues bool) error {
	if in.connectors == nil {
		return nil
	}
	if err := in.connectors.Close(continues); err != nil {
		return in.Conceal(err)
	}
	return nil
}

// ID serves [agents.ID].
func (e env) ID() string {
	sum := sha256.Sum256([]byte(e.in.run.ID + "\x00" + e.Name()))
	return fmt.Sprintf("%x", sum[:10])
}

func (e env) connectors() *connector.Set {
	if e.in.connectors == nil {
		e.in.prepareConnectors(connector.State{})
	}
	return e.in.connectors
}

// OpenQueue serves [agents.OpenQueue].
func (e env) OpenQueue(sender agents.Sender, options agents.QueueOptions) (agents.Queue, error) {
	if e.in.run.Offline {
		return nil, ErrOffline
	}
	return e.connectors().OpenQueue(sender, options)
}

// OpenInbox serves [agents.OpenInbox].
func (e env) OpenInbox(source agents.Source, options agents.InboxOptions) (agents.Inbox, error) {
	if e.in.run.Offline {
		return nil, ErrOffline
	}
	return e.connectors().OpenInbox("", e.Wake, source, options)
}

// ConnectorsOf returns the connectors behind the Env of a keyed agent, which its instances share.
func ConnectorsOf(group agents.Env) *connector.Set { return group.(env).connectors() }
