package lane

import (
	"encoding/binary"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/keyed"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// A message in the AlarmsOntology asks a member for its alarms that are not normal, and holds a cursor, at first an empty one.
// One in the AlarmOntology asks only for that of the key in its content. [DecodeAlarms] reads the reply.
const (
	AlarmsOntology = "/alarms"
	AlarmOntology  = "/alarm"
)

func (m *member) answerAlarms(query agents.Message) agents.Message {
	var alarms []spec.Alarm
	var next []byte
	switch agent := m.in.Agent.(type) {
	case keyed.Inspector:
		var err error
		if query.Ontology == AlarmOntology {
			alarms = agent.Alarm(query.Content)
		} else if alarms, next, err = agent.Alarms([]byte(query.Content)); err != nil {
			return query.Reply(agents.Refuse, err.Error())
		}
	case spec.Alarmer:
		if alarm := agent.Alarm(); alarm.State != spec.Normal {
			alarms = []spec.Alarm{alarm}
		}
	}
	return query.Reply(agents.Inform, string(appendAlarms(wire.AppendBytes(nil, next), alarms)))
}

// appendAlarms gives the text and the priority once, since the instances of an agent share them.
func appendAlarms(b []byte, alarms []spec.Alarm) []byte {
	for i, a := range alarms {
		if i == 0 {
			b = binary.AppendVarint(wire.AppendBytes(b, a.Text), int64(a.Priority))
		}
		b = binary.AppendVarint(wire.AppendBytes(wire.AppendBytes(b, a.Key), a.State), a.Since)
		b = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(b, int64(a.Raised)), int64(a.ShelvedAt)), int64(a.Until))
	}
	return b
}

// DecodeAlarms reads the content of a reply about alarms. Unless next is empty, it is the cursor that asks for more.
func DecodeAlarms(data []byte) (alarms []spec.Alarm, next string, err error) {
	r := &wire.Reader{Data: data}
	if next = r.Text(); len(r.Data) == 0 {
		return nil, next, r.Err
	}
	for a := (spec.Alarm{Text: r.Text(), Priority: int(r.Int())}); len(r.Data) > 0 && r.Err == nil; {
		a.Key, a.State, a.Since = r.Text(), r.Text(), r.Int()
		a.Raised, a.ShelvedAt, a.Until = time.Duration(r.Int()), time.Duration(r.Int()), time.Duration(r.Int())
		alarms = append(alarms, a)
	}
	return alarms, next, r.Err
}
