package payload

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/fields"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/template"
)

// An Encoder makes a message of an agent's inputs.
type Encoder struct {
	Payload string `param:"payload" doc:"The message, with ${label} and ${time}. If it begins with { or [, values go in as JSON. The default is a JSON object with a field for each input."`

	// It has one of these two.
	template *template.Payload
	object   *fields.Encoder
	zone     *time.Location
}

// BindPayload checks the template against the inputs. Call it from Bind, and again from Start.
func (e *Encoder) BindPayload(shape *agents.Shape) (err error) {
	if shape.Secret("payload") {
		shape.Location() // it may turn out to hold a time
	}
	if e.Payload == "" {
		e.object = fields.NewEncoder(shape.Inputs)
		return nil
	}
	labels := make([]string, len(shape.Inputs))
	for i, in := range shape.Inputs {
		labels[i] = in.Label
	}
	if e.template, err = template.ParsePayload(e.Payload, labels); err != nil {
		return agents.BadParam("payload", "%v", err)
	}
	if e.zone = time.UTC; e.template.Dated() {
		e.zone = shape.Location()
	}
	return nil
}

// IsJSON reports whether every message is JSON.
func (e *Encoder) IsJSON() bool { return e.template == nil || e.template.IsJSON() }

// AppendPayload adds the message of a step to b. It returns b as it was, and false, if the inputs
// have too few good values for one.
func (e *Encoder) AppendPayload(b []byte, t agents.Tick, inputs []agents.Input) ([]byte, bool) {
	if e.template != nil {
		return e.template.Append(b, t.Time().In(e.zone), inputs)
	}
	message := e.object.Append(b, inputs, (*agents.Input).Valid)
	if len(message) == len(b)+len("{}") {
		return b, false
	}
	return message, true
}
