package mqtt

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/fields"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/mqtt/session"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/payload"
	"github.com/tsdlplatform/tsdl-platform/internal/connector"
	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
)

var subscribeClass = agents.Define[subscribe]("mqtt.subscribe", `Receives messages from an MQTT broker, and turns each into attributes.`+"\n\n```xml"+`
<agent name="fridge" class="mqtt.subscribe">
  <parameter name="broker">tcp://localhost:1883</parameter>
  <parameter name="topic">fridges/${id}/state</parameter>
  <parameter name="fields">temp door.open:bool</parameter>
</agent>
`+"```"+`

A message that is malformed or larger than 1 MiB writes nothing, and is counted as skipped. While the broker cannot be
reached, `+"`platform status`"+` shows an outage, and the agent keeps trying. It takes no period, and runs only in real time.

The broker keeps what is published while the agent is away. With a data folder, the agent acknowledges a message
only once it is on disk and, in a cluster, on a second node. See [MQTT](mqtt.md) and [Payloads](payloads.md).`, agents.SelfTimed|agents.Live)

type subscribe struct {
	connection
	Topic string `param:"topic" required:"true" doc:"The topic, with the wildcards + and #. A level written as ${name} or ${name:int} matches like +, and becomes an attribute."`
	payload.Decoder
	QoS      uint8 `param:"qos" default:"1" enum:"0 1" doc:"The quality of service to ask for. With 1, the broker keeps the agent's messages while it is away."`
	Retained bool  `param:"retained" default:"true" doc:"Also take the messages that the broker has retained, each once."`
	ExactID  bool  `param:"exact-id" default:"false" doc:"Use client-id as it is, for a broker that insists on it. No other agent may then have that ID."`

	Source agents.Out[string] `output:"topic" doc:"The message's topic."`
	Values []agents.Output    `output:"*" doc:"One for each field and for each ${name} in the topic. If no fields are listed, the payload is called value."`

	Session persistence `state:"session"`
	lastMessages
	releasedInbox

	env        agents.Env
	pattern    pattern
	captures   []agents.Output
	inbox      agents.Inbox
	subscriber *session.Subscriber
	// matched is the latest topic that the filter has matched.
	matched string
}

// persistence describes the session that a broker keeps for an agent.
type persistence struct {
	// Of is a hash of the broker and the client ID, and Established says that the broker should have that session.
	Of          uint32
	Established bool
	// Filters are those that it may hold, with the present one last.
	Filters []string
	// ExactID says that the first release has made the session, under the client-id as it is.
	ExactID bool
}

const (
	// rememberedFilters bounds those in the state.
	rememberedFilters = 64
	// sharedPatience is how long an agent that takes nothing may hold up others on its connection.
	sharedPatience = 2 * time.Second
)

func (s *subscribe) Declare(shape *agents.Shape) error {
	errs := []error{s.check(shape)}
	if shape.Virtual {
		errs = append(errs, errors.New("mqtt.subscribe runs only in real time; to replay recorded messages, use jsonl.read"))
	}
	errs = append(errs, s.DeclareFields(shape))
	add := func(param string, f fields.Field) {
		if slices.ContainsFunc(shape.Attributes, func(a agents.Attribute) bool { return a.Name == f.Name }) {
			errs = append(errs, agents.BadParam(param, "the agent already has an attribute called %q", f.Name))
			return
		}
		shape.AddAttribute(f.Name, f.Type)
	}
	if !shape.Secret("topic") {
		errs = append(errs, s.parseTopic())
		for _, c := range s.pattern.captures {
			add("topic", c.Field)
		}
	}
	return errors.Join(errs...)
}

func (s *subscribe) Bind(shape *agents.Shape) error {
	if shape.Period > 0 {
		return errors.New("mqtt.subscribe steps once for each message, so it takes no period; give the period to the agents that read it")
	}
	return nil
}

func (s *subscribe) parseTopic() (err error) {
	if s.pattern, err = parsePattern(s.Topic); err != nil {
		return agents.BadParam("topic", "%v", err)
	}
	return nil
}

func (s *subscribe) Start(env agents.Env) error {
	s.env = env
	config, badConfig := s.config(env.Shape().Files, nil)
	captures, badFields := s.StartDecoding(env, s.Values)
	if err := errors.Join(badConfig, badFields, s.parseTopic()); err != nil {
		return err
	}
	if s.captures = captures; len(s.pattern.captures) != len(captures) {
		return agents.BadParam("topic", "a topic that comes from the environment cannot have captures")
	}
	return s.open(config)
}

func (s *subscribe) open(config session.Config) (err error) {
	released, identity := s.releasedInbox, outbox.IdentityOf(s.env)
	if len(released.Filters) > 0 && identity != nil {
		s.Session = persistence{Filters: released.Filters, ExactID: s.ClientID != "" && !identity.Shares("client-id")}
	}
	options := agents.InboxOptions{Durable: s.QoS == 1, Sole: true}
	switch {
	case s.ClientID == "":
		config.ClientID = ownClientID(s.env)
	case s.QoS == 0:
		options.Patience = sharedPatience
	case !s.ExactID && !s.Session.ExactID:
		config.ClientID += "-" + s.env.Name()
	}
	of, filter := crc32.ChecksumIEEE([]byte(config.Address+" "+config.ClientID)), s.pattern.filter
	history := session.History{
		Established: s.Session.Established && s.Session.Of == of || len(released.Filters) > 0,
		Stale:       slices.DeleteFunc(s.Session.Filters, func(other string) bool { return other == filter }),
		Taken:       released.Taken, Boxed: len(released.Filters) > 0,
	}
	history.Stale = history.Stale[max(len(history.Stale)+1-rememberedFilters, 0):]
	source := session.NewSubscriber(config, session.Subscription{Filter: filter, QoS: s.QoS, Retained: s.Retained}, history)
	if s.inbox, err = agents.OpenInbox(s.env, source, options); err != nil {
		return err
	}
	s.subscriber = connector.Source(s.inbox).(*session.Subscriber)
	s.Session.Of, s.Session.Filters, s.releasedInbox = of, append(slices.Clip(history.Stale), filter), releasedInbox{}
	s.env.Drop(released.Queued)
	return nil
}

// load gives the decoder the next message, and reports whether there is one for it.
func (s *subscribe) load() bool {
	m, ok := s.inbox.Take()
	if !ok {
		return false
	}
	topic, retained, oversize := session.ParseAddress(m.Address)
	if (topic != s.matched || topic == "") && !session.Matches(s.pattern.filter, topic) { // it came for an earlier filter
		s.env.Drop(1)
		return false
	}
	s.matched = topic
	switch {
	case oversize != "":
		s.Refuse(topic, fmt.Errorf("its payload has %s bytes, and the limit is %d", oversize, session.MaxPayload))
		return false
	case retained && !s.Retained, s.Retained && s.repeats(topic, m.Data, retained):
		return false
	}
	s.Load(topic, m.Data)
	return true
}

func (s *subscribe) Step(t agents.Tick) error {
	if s.Pending() {
		s.env.Wake() // messages may have come since
	} else if !s.load() {
		return nil
	}
	if err := s.pattern.match(s.Origin()); err != nil {
		s.Discard(err)
	} else if s.WriteNext(t) {
		s.Source.Set(s.Origin())
		for i, c := range s.pattern.captures {
			s.captures[i].SetValue(c.value)
		}
	}
	return nil
}

// Hold makes up for a wake-up that came while the agent was held.
func (s *subscribe) Hold(held bool) error {
	if !held {
		s.env.Wake()
	}
	return nil
}

func (s *subscribe) Save() error {
	s.Session.Established = s.QoS == 1 && s.subscriber.Established()
	return nil
}

func (s *subscribe) Close() error {
	if !s.env.Continues() {
		s.subscriber.End()
	}
	return nil
}
