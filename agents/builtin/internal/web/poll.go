package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/payload"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/template"
)

var pollClass = agents.Define[poll]("http.poll", `Asks an HTTP server at intervals, and turns each answer into attributes.`+"\n\n```xml"+`
<agent name="meter" class="http.poll">
  <parameter name="url">http://meter1/status</parameter>
  <parameter name="every">5s</parameter>
  <parameter name="fields">power = emeters.0.power</parameter>
</agent>
`+"```"+`

While the server cannot be reached, the attributes are stale and `+"`platform status`"+` shows an outage. The agent takes
no period, and runs only in real time. See [HTTP](http.md) and [Payloads](payloads.md).`, agents.SelfTimed|agents.Live)

type poll struct {
	URL     string        `param:"url" required:"true" destination:"address" doc:"The URL. Its path and query may hold ${time}, and so may the headers."`
	Every   time.Duration `param:"every" default:"10s" min:"1ms" doc:"The time from one request to the next."`
	Payload string        `param:"payload" doc:"A body, which may hold ${time}. With one, the request is a POST."`
	payload.Decoder
	Access

	Values   []agents.Output `output:"*" doc:"One for each field, or one called value if no fields are listed."`
	Readings readings        `state:"readings"`

	env   agents.Env
	inbox agents.Inbox
}

const (
	maxPolled = 8 << 20
	// longestPause bounds the wait after a request that has failed, unless the server asks for more.
	longestPause = 30 * time.Second
	// failed is the address of the message that says that an outage has begun.
	failed = "failed"
)

func (p *poll) Declare(s *agents.Shape) error {
	names, err := p.Check(s, Service{URL: p.URL})
	_, badTemplates := p.newPoller(s, names)
	problems := []error{err, badTemplates, p.DeclareFields(s)}
	if s.Virtual {
		problems = append(problems, errors.New("http.poll runs only in real time; to replay recorded answers, use jsonl.read"))
	}
	return errors.Join(problems...)
}

func (p *poll) Bind(s *agents.Shape) error {
	if s.Period > 0 {
		return fmt.Errorf(`http.poll steps once for each answer, so it takes no period; write <parameter name="every">%s</parameter> instead`, s.Period)
	}
	return nil
}

func (p *poll) newPoller(s *agents.Shape, names []string) (*poller, error) {
	source := &poller{every: p.Every, timeout: p.Timeout, zone: s.Location()}
	var badNames, badBody error
	source.placeholders, badNames = parsePlaceholders(names, nil)
	if p.Payload != "" {
		if source.body, badBody = template.ParsePayload(p.Payload, nil); badBody != nil {
			badBody = agents.BadParam("payload", "%v", badBody)
		}
	}
	return source, errors.Join(badNames, badBody)
}

func (p *poll) Start(env agents.Env) error {
	client, badAccess := p.Client(env.Shape(), Service{URL: p.URL})
	source, badTemplates := p.newPoller(env.Shape(), client.Placeholders())
	_, badFields := p.StartDecoding(env, p.Values)
	err := errors.Join(badAccess, badTemplates, badFields)
	if err == nil {
		p.env, source.client = env, client
		p.PassOver(p.Readings.repeats)
		p.inbox, err = agents.OpenInbox(env, source, agents.InboxOptions{})
	}
	return err
}

func (p *poll) Step(t agents.Tick) error {
	if p.Pending() {
		p.env.Wake() // answers may have come since
	} else if answer, ok := p.inbox.Take(); ok {
		p.take(answer)
	}
	p.WriteNext(t)
	return nil
}

func (p *poll) take(answer agents.Packet) {
	if answer.Address == failed {
		p.invalidate()
		return
	}
	p.Readings.nextAnswer()
	p.Load("", answer.Data)
}

// invalidate spares a reading with its own time, which stays true, and the last of several records.
func (p *poll) invalidate() {
	if p.Time == "" && p.Each == "" {
		for i := range p.Values {
			p.Values[i].Invalidate()
		}
	}
}

// Hold makes up for a wake-up that came while the agent was held.
func (p *poll) Hold(held bool) error {
	if !held {
		p.env.Wake()
	}
	return nil
}

// A poller is the [agents.Source] of http.poll.
type poller struct {
	client         *Client
	placeholders   placeholders
	body           *template.Payload // nil for a GET
	every, timeout time.Duration
	zone           *time.Location
	// away says that the agent has been told of the present outage.
	away bool
}

func (p *poller) Run(ctx context.Context, to agents.Intake) error {
	defer p.client.Close()
	ticker := time.NewTicker(p.every)
	defer ticker.Stop()
	for {
		answer, err := p.fetch(ctx)
		if err != nil {
			return p.fail(ctx, to, err)
		}
		p.away = false
		to.Connected()
		if err := to.Deliver("", answer, nil); err != nil {
			return err
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p *poller) fetch(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	now := time.Now().In(p.zone)
	r := Request{Method: http.MethodGet}
	r.Values, _ = p.placeholders.values(now, nil) // only an input can lack a value
	if p.body != nil {
		r.Method, r.Type = http.MethodPost, contentType(p.body.IsJSON())
		r.Body, _ = p.body.Append(nil, now, nil)
	}
	answer, err := p.client.Fetch(ctx, r, maxPolled)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s", p.timeout)
	}
	return answer, err
}

// fail tells the agent of an outage, and chooses the pause. A server in trouble is not asked much more
// often than a sound one.
func (p *poller) fail(ctx context.Context, to agents.Intake, err error) error {
	if !p.away && ctx.Err() == nil {
		p.away = to.Deliver(failed, nil, nil) == nil
	}
	asked, _ := errors.AsType[agents.RetryError](err)
	return agents.RetryAfter(err, max(asked.After, min(p.every, longestPause)))
}
