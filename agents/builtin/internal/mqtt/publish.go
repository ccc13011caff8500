package mqtt

import (
	"errors"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/fields"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/mqtt/session"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/template"
)

var publishClass = agents.Define[publish]("mqtt.publish", `Sends its inputs to an MQTT broker, as a JSON object keyed by label.

Each step sends one message with the latest value of every input. Stale inputs and those without a
value are left out, and no message is sent if that leaves none. While the broker is away, messages
wait in a buffer that survives updates and restarts, and then go out in order.

    <agent name="report" class="mqtt.publish">
      <input name="fridge" attribute="id" as="id"/>
      <input name="smooth" as="temp"/>
      <parameter name="broker">tcp://localhost:1883</parameter>
      <parameter name="topic">fridges/${id}/smooth</parameter>
    </agent>

See [MQTT](mqtt.md).`, agents.Sink)

type publish struct {
	connection
	Topic  string `param:"topic" required:"true" doc:"The topic, which may use ${label} and ${time:2006-01-02}."`
	QoS    uint8  `param:"qos" default:"0" enum:"0 1" doc:"With 1, a message is sent again until the broker acknowledges it."`
	Retain bool   `param:"retain" default:"false" doc:"Ask the broker to keep the latest message for new subscribers."`
	Buffer int    `param:"buffer" default:"10000" min:"1" max:"1000000" doc:"How many messages may wait. Beyond that, or 64 MiB, the oldest is dropped and counted."`

	Inputs []agents.Input `input:"*" doc:"The values to send."`
	Unsent []message      `state:"unsent"`

	env            agents.Env
	template       *template.Template
	encoder        *fields.Encoder
	outbox         *session.Outbox
	topic, payload []byte
	warning        throttle
}

type message struct{ Topic, Payload string }

func (p *publish) Declare(s *agents.Shape) error {
	if s.Virtual {
		s.Traits |= agents.Blocking
	}
	return p.check(s)
}

func (p *publish) Bind(s *agents.Shape) error {
	if len(s.Inputs) == 0 {
		return errors.New("mqtt.publish needs at least one input")
	}
	if s.Secret("topic") {
		return nil
	}
	return p.parseTopic(s.Inputs)
}

func (p *publish) parseTopic(inputs []agents.Binding) (err error) {
	labels := make([]string, len(inputs))
	for i, in := range inputs {
		labels[i] = in.Label
	}
	p.topic = []byte(p.Topic)
	if p.template, err = template.Parse(p.Topic, labels); err == nil {
		err = session.CheckTopic(p.topic)
	}
	if err != nil {
		return agents.BadParam("topic", "%v", err)
	}
	return nil
}

func (p *publish) Start(env agents.Env) error {
	shape := env.Shape()
	config, err := p.config(shape.Files, nil)
	if err = errors.Join(err, p.parseTopic(shape.Inputs)); err != nil {
		return err
	}
	p.env, p.encoder = env, fields.NewEncoder(shape.Inputs)
	publication := session.Publication{QoS: p.QoS, Retain: p.Retain, Buffer: p.Buffer, Wait: shape.Virtual}
	p.outbox, err = session.Publish(config, publication, env, func(yield func(topic, payload []byte) bool) {
		for _, m := range p.Unsent {
			if !yield([]byte(m.Topic), []byte(m.Payload)) {
				return
			}
		}
	})
	p.Unsent = nil
	return err
}

func (p *publish) Step(t agents.Tick) error {
	p.payload = p.encoder.Append(p.payload[:0], p.Inputs, (*agents.Input).Valid)
	if string(p.payload) == "{}" {
		return nil
	}
	if !p.template.Static() {
		p.topic = p.template.AppendTopic(p.topic[:0], t.Time(), p.Inputs)
		if err := session.CheckTopic(p.topic); err != nil {
			p.env.Drop(1)
			if p.warning.allow() {
				p.env.Log().Warn("dropped a message; status counts them all", "cause", err)
			}
			return nil
		}
	}
	p.outbox.Send(p.topic, p.payload)
	return nil
}

func (p *publish) Save() error {
	p.Unsent = slices.Delete(p.Unsent, 0, len(p.Unsent))
	for topic, payload := range p.outbox.Unsent {
		p.Unsent = append(p.Unsent, message{string(topic), string(payload)})
	}
	return nil
}

func (p *publish) Close() error {
	if p.env.Continues() {
		p.outbox.Park()
	} else {
		p.outbox.Close()
	}
	return nil
}
