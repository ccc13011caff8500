package web

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/payload"
)

var postClass = agents.Define[post]("http.post", `Sends its inputs to an HTTP server, with a request for each step.`+"\n\n```xml"+`
<agent name="notify" class="http.post">
  <input name="warm" attribute="id" as="id"/>
  <input name="warm" attribute="event" as="warm"/>
  <parameter name="url">https://mes.example/fridges/${id}/alarms</parameter>
  <parameter name="token" env="MES_TOKEN"/>
</agent>
`+"```"+`

The body is a JSON object with a field for each input, unless you give `+"`payload`"+`. While the server cannot be reached,
requests wait, and later they go out in order. See [HTTP](http.md).`, agents.Sink|agents.Exclusive)

type post struct {
	URL    string `param:"url" required:"true" destination:"address" doc:"The URL. Its path and query may hold ${label} and ${time}, and so may the headers."`
	Method string `param:"method" default:"POST" enum:"POST PUT PATCH GET" doc:"The request's method. GET has no body."`
	payload.Encoder
	Access

	Inputs []agents.Input `input:"*" doc:"The values to send."`

	env          agents.Env
	placeholders placeholders
	queue        agents.Queue
	body         []byte
	zone         *time.Location
}

func (p *post) Declare(s *agents.Shape) error {
	payload.DeclareSender(s)
	if p.Method == http.MethodGet && p.Payload != "" {
		return agents.BadParam("payload", "a GET has no body; put the values in url, as in ?level=${level}")
	}
	return nil
}

func (p *post) Bind(s *agents.Shape) error {
	if len(s.Inputs) == 0 && s.Period == 0 {
		return errors.New("http.post needs an input or a period")
	}
	names, err := p.Check(s, Service{URL: p.URL})
	return errors.Join(err, p.bind(s, names))
}

func (p *post) bind(s *agents.Shape, names []string) (err error) {
	p.zone = s.Location()
	p.placeholders, err = parsePlaceholders(names, s.Inputs)
	return errors.Join(err, p.BindPayload(s))
}

func (p *post) Start(env agents.Env) error {
	client, err := p.Client(env.Shape(), Service{URL: p.URL})
	if err = errors.Join(err, p.bind(env.Shape(), client.Placeholders())); err != nil {
		return err
	}
	p.env = env
	sender := poster{client, newResources(client.address, env.Shape().Inputs), p.Method, contentType(p.IsJSON())}
	p.queue, err = agents.OpenQueue(env, sender, agents.QueueOptions{Batch: 1, Timeout: p.Timeout})
	return err
}

// Step queues the placeholders' values, and not the URL. So the queue holds no secret, and a URL
// that is corrected also serves the requests that wait.
func (p *post) Step(t agents.Tick) error {
	var ok bool
	if p.body, ok = p.AppendPayload(p.body[:0], t, p.Inputs); !ok && len(p.Inputs) > 0 {
		return nil
	}
	values, ok := p.placeholders.values(t.Time().In(p.zone), p.Inputs)
	if !ok {
		p.env.Skip(1)
		return nil
	}
	p.queue.Put(t, values.Encode(), p.body)
	return nil
}

// A poster is the [agents.Sender] of http.post.
type poster struct {
	*Client
	resources           *resources
	method, contentType string
}

func (p poster) Send(ctx context.Context, batch []agents.Packet) (int, error) {
	values, err := url.ParseQuery(batch[0].Address)
	if err != nil {
		return 0, agents.Refused(err)
	}
	r := Request{Method: p.method, Values: values, Type: p.contentType}
	if p.method != http.MethodGet {
		r.Body = bytes.Clone(batch[0].Data) // package http may go on reading it after a failure
	}
	err = p.Client.Send(ctx, r)
	if err = p.resources.judge(values, err, time.Now()); err != nil {
		return 0, err
	}
	return 1, nil
}
