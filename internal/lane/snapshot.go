package lane

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/instant"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// snapshotVersion cannot rise without a new plugin protocol, because plugins read and write snapshots too.
// Instead the format grows by optional fields at its end, which earlier readers pass over.
const snapshotVersion = 1

// A Snapshot is all that an agent needs to carry on from a boundary between instants: after a
// restart, an update, a move or the loss of its node.
type Snapshot struct {
	Class string
	// State holds the agent's state fields.
	State      []byte
	Attributes []Reading
	// Position is how far the agent has written.
	Position Position
	Inputs   []Seen
	// Last is the time of the last step, if Counters.Steps is not zero.
	Last int64
	// Tick, Timer and Wake are the steps that are due, or Never. Period is the one that gave Tick.
	Tick, Timer, Wake Instant
	Period            time.Duration
	// Finished agents have taken their last step, and Stopped ones have failed for good.
	Finished, Stopped bool
	Counters          Counters
	// Running is the last time at which the agent was running, and Gap its latest before that. A lane
	// leaves Running at zero if that is now, so that the snapshot of an idle agent stays the same; whoever
	// keeps the snapshot fills it in. Both are zero in virtual time.
	Running int64
	Gap     Gap
	// Operated is the time before which its operations have been carried out, and Forces are those in effect.
	Operated time.Duration
	Forces   []spec.Operation
	// Outage says that its peer was out of reach.
	Outage bool
}

// Seen is how far an agent has read one input, and the value that it holds from there.
type Seen struct {
	Agent    string
	Position Position
	Reading  Reading
}

// Append adds the snapshot's binary form to b.
func (s *Snapshot) Append(b []byte) []byte {
	b = wire.AppendBytes(append(b, snapshotVersion), s.Class)
	b = wire.AppendBytes(b, s.State)
	b = appendReadings(b, s.Attributes)
	b = appendPosition(b, s.Position)
	b = binary.AppendUvarint(b, uint64(len(s.Inputs)))
	for i := range s.Inputs {
		seen := &s.Inputs[i]
		b = appendReading(appendPosition(wire.AppendBytes(b, seen.Agent), seen.Position), &seen.Reading)
	}
	b = binary.AppendVarint(binary.AppendVarint(b, s.Last), int64(s.Period))
	b = instant.Append(instant.Append(instant.Append(b, s.Tick), s.Timer), s.Wake)
	b = wire.AppendBool(wire.AppendBool(b, s.Finished), s.Stopped)
	for _, counter := range s.Counters.all() {
		b = binary.AppendUvarint(b, *counter)
	}
	more := anyDated(s.Attributes) || s.Outage
	if s.Running != 0 || s.Gap != (Gap{}) || s.Operated != 0 || more {
		b = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(b, s.Running), s.Gap.From), s.Gap.To)
	}
	if s.Operated != 0 || more {
		b = binary.AppendUvarint(binary.AppendVarint(b, int64(s.Operated)), uint64(len(s.Forces)))
		for i := range s.Forces {
			b = appendForce(b, &s.Forces[i])
		}
	}
	if !s.Outage {
		return appendDates(b, s.Attributes)
	}
	for i := range s.Attributes {
		b = binary.AppendVarint(b, s.Attributes[i].Date)
	}
	return wire.AppendBool(b, true)
}

// DecodeSnapshot reads what [Snapshot.Append] wrote. The result shares memory with data.
func DecodeSnapshot(data []byte) (*Snapshot, error) {
	r := &wire.Reader{Data: data}
	if version := r.Byte(); version != snapshotVersion && r.Err == nil {
		return nil, fmt.Errorf("the snapshot's format is version %d, and this program reads version %d", version, snapshotVersion)
	}
	s := &Snapshot{Class: r.Text(), State: r.Bytes(), Attributes: readReadings(r), Position: readPosition(r)}
	for n := r.Count(); n > 0 && r.Err == nil; n-- {
		s.Inputs = append(s.Inputs, Seen{Agent: r.Text(), Position: readPosition(r), Reading: readReading(r)})
	}
	s.Last, s.Period = r.Int(), time.Duration(r.Int())
	s.Tick, s.Timer, s.Wake = instant.Read(r), instant.Read(r), instant.Read(r)
	s.Finished, s.Stopped = r.Bool(), r.Bool()
	for _, counter := range s.Counters.all() {
		*counter = r.Uint()
	}
	if len(r.Data) > 0 {
		s.Running, s.Gap = r.Int(), Gap{From: r.Int(), To: r.Int()}
	}
	if len(r.Data) > 0 {
		s.Operated = time.Duration(r.Int())
		for n := r.Count(); n > 0 && r.Err == nil; n-- {
			s.Forces = append(s.Forces, readForce(r))
		}
	}
	readDates(r, s.Attributes)
	s.Outage = len(r.Data) > 0 && r.Bool()
	if r.Err != nil {
		return nil, fmt.Errorf("read a snapshot: %w", r.Err)
	}
	return s, nil
}

func (c *Counters) all() [7]*uint64 {
	return [...]*uint64{&c.Steps, &c.Missed, &c.Late, &c.Dropped, &c.Skipped, &c.Failures, &c.Outages}
}

func appendPosition(b []byte, p Position) []byte {
	return binary.AppendUvarint(instant.Append(b, p.At), p.Seq)
}

func readPosition(r *wire.Reader) Position { return Position{At: instant.Read(r), Seq: r.Uint()} }

func appendForce(b []byte, o *spec.Operation) []byte {
	b = binary.AppendVarint(binary.AppendVarint(wire.AppendBytes(b, o.Agent), int64(o.At)), int64(o.Until))
	b = wire.AppendBool(wire.AppendBytes(b, o.Key), o.Keyed)
	b = wire.AppendBytes(wire.AppendBytes(b, o.Attribute), o.Value)
	return wire.AppendBool(wire.AppendBool(b, o.Stale), o.KeepsValue)
}

func readForce(r *wire.Reader) spec.Operation {
	return spec.Operation{
		Verb: spec.Force, Agent: r.Text(), At: time.Duration(r.Int()), Until: time.Duration(r.Int()), Key: r.Text(), Keyed: r.Bool(),
		Attribute: r.Text(), Value: r.Text(), Stale: r.Bool(), KeepsValue: r.Bool(),
	}
}
