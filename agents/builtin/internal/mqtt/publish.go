package mqtt

import (
	"errors"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/mqtt/session"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/payload"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/template"
)

var publishClass = agents.Define[publish]("mqtt.publish", `Sends its inputs to an MQTT broker, as a JSON object.`+"\n\n```xml"+`
<agent name="report" class="mqtt.publish">
  <input name="fridge" attribute="id" as="id"/>
  <input name="smooth" as="temp"/>
  <parameter name="broker">tcp://localhost:1883</parameter>
  <parameter name="topic">fridges/${id}/smooth</parameter>
</agent>
`+"```"+`

Each step sends one message with the latest value of every input. An input that is stale or has no value is left out,
and if no input is left, no message is sent. While the broker cannot be reached, messages wait, and later they go out
in order. See [MQTT](mqtt.md) and [Connectors](connectors.md).`, agents.Sink|agents.Exclusive)

type publish struct {
	connection
	Topic string `param:"topic" required:"true" doc:"The topic, which may use ${label} and ${time:2006-01-02}."`
	payload.Encoder
	QoS    uint8 `param:"qos" default:"1" enum:"0 1" doc:"With 1, a message is sent again until the broker acknowledges it."`
	Retain bool  `param:"retain" default:"false" doc:"Ask the broker to keep the latest message for new subscribers."`
	Buffer *int  `param:"buffer" min:"1" doc:"How many messages may wait, before the oldest is dropped and counted. By default all wait that fit on the disk."`

	Inputs []agents.Input `input:"*" doc:"The values to send."`
	releasedBacklog

	env      agents.Env
	template *template.Template
	zone     *time.Location
	queue    agents.Queue
	// address is the topic of the last message.
	address        string
	topic, payload []byte
	warning        throttle
}

// An idle publisher looks this often whether it is still connected.
const probeInterval = time.Second

func (p *publish) Declare(s *agents.Shape) error {
	payload.DeclareSender(s)
	return p.check(s)
}

func (p *publish) Bind(s *agents.Shape) error {
	if len(s.Inputs) == 0 {
		return errors.New("mqtt.publish needs at least one input")
	}
	if s.Secret("topic") {
		s.Location() // it may turn out to hold a time
		return p.BindPayload(s)
	}
	return errors.Join(p.BindPayload(s), p.parseTopic(s))
}

func (p *publish) parseTopic(s *agents.Shape) (err error) {
	labels := make([]string, len(s.Inputs))
	for i, in := range s.Inputs {
		labels[i] = in.Label
	}
	p.topic = []byte(p.Topic)
	if p.template, err = template.Parse(p.Topic, labels); err == nil {
		err = session.CheckTopic(p.topic)
	}
	if err != nil {
		return agents.BadParam("topic", "%v", err)
	}
	if p.zone = time.UTC; p.template.Dated() {
		p.zone = s.Location()
	}
	return nil
}

func (p *publish) Start(env agents.Env) error {
	shape := env.Shape()
	config, err := p.config(shape.Files, nil)
	if err = errors.Join(err, p.BindPayload(shape), p.parseTopic(shape)); err != nil {
		return err
	}
	if config.Will.Topic != "" && config.ClientID == "" {
		config.ClientID = ownClientID(env) // or a lost node's will could follow its successor's connect
	}
	// The connection has time limits of its own, which allow for a slow link.
	options := agents.QueueOptions{Batch: 1000, Timeout: agents.Forever, Probe: probeInterval}
	if p.Buffer != nil {
		options.Limit = *p.Buffer
	}
	p.env = env
	if p.queue, err = agents.OpenQueue(env, session.NewPublisher(config, session.Publication{QoS: p.QoS, Retain: p.Retain}, env), options); err != nil {
		return err
	}
	return p.moveTo(p.queue, env)
}

func (p *publish) Step(t agents.Tick) error {
	var ok bool
	if p.payload, ok = p.AppendPayload(p.payload[:0], t, p.Inputs); !ok {
		return nil
	}
	if !p.template.Static() {
		p.topic = p.template.AppendTopic(p.topic[:0], t.Time().In(p.zone), p.Inputs)
		if err := session.CheckTopic(p.topic); err != nil {
			p.env.Drop(1)
			if p.warning.allow() {
				p.env.Log().Warn("dropped a message; status counts them all", "cause", err)
			}
			return nil
		}
	}
	if p.address != string(p.topic) {
		p.address = string(p.topic)
	}
	p.queue.Put(t, p.address, p.payload)
	return nil
}
