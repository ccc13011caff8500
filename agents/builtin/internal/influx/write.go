// Package influx holds the class that writes to InfluxDB, and to whatever else takes its line protocol.
package influx

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/payload"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/web"
)

// Classes returns influx.write.
func Classes() []agents.Class { return []agents.Class{writeClass} }

var writeClass = agents.Define[write]("influx.write", `Writes a point to InfluxDB for each step.`+"\n\n```xml"+`
<agent name="store" class="influx.write">
  <input name="fridge" attribute="id" as="id"/>
  <input name="fridge" attribute="temp" as="temp"/>
  <parameter name="url">http://localhost:8086</parameter>
  <parameter name="database">plant</parameter>
  <parameter name="measurement">fridges</parameter>
  <parameter name="tags">id</parameter>
</agent>
`+"```"+`

The inputs that you list in `+"`tags`"+` become the point's tags, and the other inputs become its fields. While the database
cannot be reached, points wait, and later they go out in order. See [Databases](databases.md#influxdb).`, agents.Sink|agents.Exclusive|agents.Keyless)

type write struct {
	URL         string   `param:"url" required:"true" destination:"address" doc:"The server, as in http://localhost:8086."`
	Database    string   `param:"database" doc:"The database, for the API of InfluxDB 1."`
	Retention   string   `param:"retention-policy" doc:"The database's retention policy, if not its default one."`
	Bucket      string   `param:"bucket" doc:"The bucket, for the API of InfluxDB 2 and 3."`
	Org         string   `param:"org" doc:"The bucket's organization."`
	Measurement string   `param:"measurement" required:"true" doc:"The measurement of every point."`
	Tags        []string `param:"tags" doc:"The labels of the inputs that are tags."`
	web.Access

	Inputs []agents.Input `input:"*" doc:"The tags and the fields."`
	Stamps stamps         `state:"stamps"`

	env    agents.Env
	layout *layout
	row    payload.Row
	queue  agents.Queue
	line   []byte
}

const (
	// probeInterval is how often an idle agent looks whether its database is there.
	probeInterval = 30 * time.Second
	linger        = 100 * time.Millisecond
)

func (w *write) Declare(s *agents.Shape) error {
	payload.DeclareSender(s)
	names, err := w.Check(s, w.service())
	return errors.Join(err, w.check(s.Secrets, names))
}

// check passes over the unknown parameters.
func (w *write) check(unknown, placeholders []string) error {
	var problems []error
	given := func(param, value string) bool { return value != "" || slices.Contains(unknown, param) }
	switch v1, v2 := given("database", w.Database), given("bucket", w.Bucket); {
	case v1 == v2:
		problems = append(problems, errors.New("give either database, for InfluxDB 1, or bucket, for versions 2 and 3"))
	case v1 && w.Org != "":
		problems = append(problems, agents.BadParam("org", "it goes with bucket, not with database"))
	case v2 && w.Retention != "":
		problems = append(problems, agents.BadParam("retention-policy", "it goes with database, not with bucket"))
	}
	if strings.Contains(w.URL, "?") || strings.HasSuffix(w.URL, "/write") {
		problems = append(problems, agents.BadParam("url", "give only the server, as in http://localhost:8086; the route follows from database or bucket"))
	}
	if len(placeholders) > 0 {
		problems = append(problems, errors.New("a request has many points, so url and headers can have no placeholder but ${token}"))
	}
	switch {
	case !given("measurement", w.Measurement):
		problems = append(problems, agents.BadParam("measurement", "it is empty"))
	case strings.HasPrefix(w.Measurement, "#"):
		problems = append(problems, agents.BadParam("measurement", "a line that begins with # is a comment"))
	case strings.Contains(w.Measurement, "${"):
		problems = append(problems, agents.BadParam("measurement", "it can have no placeholder; tell devices apart with tags"))
	}
	return errors.Join(problems...)
}

func (w *write) service() web.Service {
	query := url.Values{"db": {w.Database}, "rp": {w.Retention}, "bucket": {w.Bucket}, "org": {w.Org}}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	route := "/write?"
	if w.Bucket != "" {
		route = "/api/v2/write?"
	}
	return web.Service{URL: strings.TrimRight(w.URL, "/"), Route: route + query.Encode(), Scheme: "Token"}
}

func (w *write) Bind(s *agents.Shape) (err error) {
	w.layout, err = newLayout(w.Measurement, w.Tags, s.Inputs)
	return err
}

func (w *write) Start(env agents.Env) error {
	shape := env.Shape()
	client, err := w.Client(shape, w.service())
	if err = errors.Join(err, w.check(nil, client.Placeholders()), w.Bind(shape)); err != nil {
		return err
	}
	w.env, w.row = env, payload.NewRow(shape, w.Inputs)
	w.Stamps.restore()
	w.queue, err = agents.OpenQueue(env, sender{client}, agents.QueueOptions{Timeout: w.Timeout, Probe: probeInterval, Linger: linger})
	return err
}

func (w *write) Step(t agents.Tick) error {
	line := w.layout.appendSeries(w.line[:0], w.Inputs)
	series := len(line)
	line, unfit := w.layout.appendFields(line, w.Inputs, w.row)
	if unfit > 0 {
		w.env.Skip(unfit)
	}
	if len(line) > series {
		line[series] = ' ' // in place of the first field's comma
		line = strconv.AppendInt(append(line, ' '), w.Stamps.claim(line[:series], t.UnixNano), 10)
		w.queue.Put(t, "", line)
	}
	w.line = line
	return nil
}

// A sender posts each batch as one request. When the server takes only some of its points, the platform
// sends them all again in smaller batches. That is harmless, since a point replaces its own copy.
type sender struct{ *web.Client }

func (s sender) Send(ctx context.Context, batch []agents.Packet) (int, error) {
	size := len(batch)
	for i := range batch {
		size += len(batch[i].Data)
	}
	body := make([]byte, 0, size) // not reused, since package http may go on reading it after a failure
	for i := range batch {
		body = append(append(body, batch[i].Data...), '\n')
	}
	err := s.Client.Send(ctx, web.Request{Method: http.MethodPost, Body: body, Type: "text/plain; charset=utf-8"})
	if _, refused := errors.AsType[agents.RefusedError](err); err == nil || refused && len(batch) == 0 { // some servers refuse an empty probe
		return len(batch), nil
	}
	return 0, err
}
