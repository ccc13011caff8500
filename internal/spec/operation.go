package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// A Verb says what an operator does to an agent.
type Verb string

// The verbs. The lane carries out a force and a set, and the agent itself the others.
const (
	Press       Verb = "press"
	Acknowledge Verb = "ack"
	Shelve      Verb = "shelve"
	Force       Verb = "force"
	// Set is for virtual time only. It gives Value to the parameter that Attribute names, and must leave the agent's shape as it is.
	Set Verb = "set"
)

// The built-in classes that operators act on.
const (
	ButtonClass = "button"
	AlarmClass  = "alarm"
)

// OperationLife is how late, in real time, an operation other than a force may still be carried out. It
// outlasts a failover, and sees that no pump starts long after its button was pressed.
const OperationLife = 20 * time.Second

// An Operation is one thing that an operator does to an agent. Lists of them are in the order of At.
type Operation struct {
	// Agent is never a part of an agent.
	Agent string
	Verb  Verb
	// At is when it happens, and Until when a shelving or a force ends. Both count from the start of
	// the run. A force with an Until of zero goes on until it is replaced, or leaves the list.
	At, Until time.Duration
	// Key names one instance, if Keyed. A force without a key holds for all instances.
	Key   string
	Keyed bool
	// Seen is the [Alarm] Raised of the occurrence that is acknowledged.
	Seen time.Duration

	// A force shows Value, as [agents.ParseValue] reads it, in place of one attribute. With KeepsValue,
	// it only makes the agent's own value Stale. Forces with the same At are one sample.
	Attribute, Value  string
	Stale, KeepsValue bool
}

// Forced returns the index of the attribute that a force is for, and the value to show.
func (o *Operation) Forced(attributes []agents.Attribute) (index int, value agents.Value, err error) {
	index = slices.IndexFunc(attributes, func(a agents.Attribute) bool { return a.Name == o.Attribute })
	if index < 0 {
		var names []string
		for _, a := range attributes {
			names = append(names, a.Name)
		}
		return 0, value, fmt.Errorf("agent %q has no attribute %q; it has %s", o.Agent, o.Attribute, cmp.Or(strings.Join(names, ", "), "none"))
	}
	if o.KeepsValue {
		return index, value, nil
	}
	if value, err = agents.ParseValue(attributes[index].Type, o.Value); err != nil {
		err = fmt.Errorf("attribute %q of agent %q is of type %v, and %w", o.Attribute, o.Agent, attributes[index].Type, err)
	}
	return index, value, err
}

// Check tells why an operation does not fit the model's agent at index i.
func (o *Operation) Check(m *Model, i int) error {
	a, holder := &m.Agents[i], m.KeyHolder(i)
	class := map[Verb]string{Press: ButtonClass, Acknowledge: AlarmClass, Shelve: AlarmClass, Force: a.Class}[o.Verb]
	switch {
	case a.Of != "":
		return fmt.Errorf("%q is a part of agent %q; name that instead", a.Name, a.Of)
	case a.Class != class:
		return fmt.Errorf("agent %q is of class %s, and %s is for the class %s", a.Name, a.Class, o.Verb, class)
	case o.Keyed && holder == nil:
		return fmt.Errorf("agent %q keeps nothing for each key", a.Name)
	case o.Verb != Force && holder != nil && !o.Keyed:
		return fmt.Errorf("agent %q has an alarm for each key; name one with --key", a.Name)
	case o.Verb != Force:
		return nil
	}
	index, _, err := o.Forced(a.Shape.Attributes)
	if err == nil && holder != nil && index == len(a.Shape.Attributes)-1 {
		return fmt.Errorf("attribute %q is the key of agent %q, which cannot be forced", o.Attribute, a.Name)
	}
	return err
}

// Replaces reports whether a force leaves nothing of an earlier one.
func (o *Operation) Replaces(earlier *Operation) bool {
	return o.Verb == Force && earlier.Verb == Force && o.Agent == earlier.Agent && o.Attribute == earlier.Attribute &&
		(!o.Keyed || earlier.Keyed && o.Key == earlier.Key)
}

// Over reports whether an operation can have no more effect at a time of a run in real time.
func (o *Operation) Over(now time.Duration) bool {
	if o.Verb == Force {
		return o.Until != 0 && o.Until <= now
	}
	return now-o.At > OperationLife
}

// Describe says what a force shows, such as `level is forced to "5"`.
func (o *Operation) Describe() string {
	text := o.Attribute
	if o.Keyed {
		text += fmt.Sprintf(" of key %q", o.Key)
	}
	switch {
	case o.KeepsValue:
		return text + " is forced to be stale"
	case o.Stale:
		return fmt.Sprintf("%s is forced to a stale %q", text, o.Value)
	}
	return fmt.Sprintf("%s is forced to %q", text, o.Value)
}

// Operated returns the name by which operations reach the agent at index i. Shards carry out those of their
// agent, so it is empty for their merger, and for a packer.
func (m *Model) Operated(i int) string {
	switch a := &m.Agents[i]; {
	case a.Role == Packer, a.Role == Merger && a.Tasks == nil:
		return ""
	case a.Of != "":
		return a.Of
	default:
		return a.Name
	}
}

// An Operable agent takes operations other than forces.
type Operable interface {
	// Operate changes the agent's state fields. Unless the agent is clocked, a step follows in the same instant.
	Operate(Operation)
}

// A Refuser is an operable agent that cannot always take one more operation.
type Refuser interface {
	// Refusal tells why it cannot now, or returns "".
	Refusal() string
}

// An Alarmer is an agent that `platform alarms` lists.
type Alarmer interface {
	Alarm() Alarm
}

// An AlarmListener is the [agents.Env] of an alarm that is told when it becomes active, and when it ends.
type AlarmListener interface {
	AlarmChanged(AlarmChange)
}

// An AlarmChange is the beginning or the end of one occurrence.
type AlarmChange struct {
	// Key is that of the instance, in a keyed agent.
	Key, Text string
	Priority  int
	Active    bool
	// At counts from the start of the run, and Turn counts the alarm's earlier changes at that same time.
	At   time.Duration
	Turn uint16
}

// AlarmEvent names the attribute that an alarm writes only when it begins or ends.
const AlarmEvent = "event"

// ReadsAlarmEvent reports whether an input of one of the model's agents reads [AlarmEvent].
func (m *Model) ReadsAlarmEvent(in Input) bool {
	from := &m.Agents[in.Agent]
	return from.Class == AlarmClass && from.Shape.Attributes[in.Attribute].Name == AlarmEvent
}

// The states of an alarm, as in ISA-18.2.
const (
	Normal         = "normal"
	Unacknowledged = "unacknowledged"
	Acknowledged   = "acknowledged"
	Returned       = "returned"
	Shelved        = "shelved"
)

// An Alarm is the present state of one alarm.
type Alarm struct {
	// Key is that of the instance, in a keyed agent.
	Key, State, Text string
	Priority         int
	// Since is the date, in Unix nanoseconds, at which it last became active.
	Since int64
	// Raised is when its latest occurrence began, and it is shelved from ShelvedAt to Until. They count from the start of the run.
	Raised, ShelvedAt, Until time.Duration
}
