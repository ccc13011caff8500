package file

import (
	"errors"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/fields"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/jsonl"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/lines"
)

var jsonlReadClass = agents.Define[jsonlRead]("jsonl.read", `Reads a file with one JSON object a line, with an attribute for each field.

A field that is absent or null writes nothing. A line that is no object, or has a field of the wrong
type, ends the run after the lines above it. The time field is not an attribute.`+replayDoc+"\n\n```xml"+`
<agent name="log" class="jsonl.read">
  <parameter name="path">readings.jsonl</parameter>
  <parameter name="fields">id:int temp pos.x</parameter>
  <parameter name="time">t</parameter>
</agent>
`+"```")

type jsonlRead struct {
	replay
	Fields string `param:"fields" doc:"The fields to read, each with an optional type: id:int temp pos.x:float. The default is all that the first 1,000 lines have."`
}

func (r *jsonlRead) Declare(s *agents.Shape) error {
	options := jsonl.Options{Time: r.Time, Dates: r.settings()}
	var err error
	if r.Fields != "" {
		options.Fields, err = fields.Parse(r.Fields)
	}
	layout := options.Layout()
	err = errors.Join(badParam("fields", err), r.declare(s, func(in *lines.Reader) (_ time.Time, err error) {
		options.Partial = s.Traits.Has(agents.Blocking)
		layout, err = jsonl.Scan(in, options)
		return layout.First, errors.Join(err, writeMemo(s, layout))
	}))
	for _, f := range layout.Fields {
		s.AddAttribute(f.Name, f.Type)
	}
	return err
}

func (r *jsonlRead) Start(env agents.Env) error {
	layout, err := readMemo[jsonl.Layout](env.Shape())
	if err != nil {
		return err
	}
	if err := r.open(env, lines.Position{}, layout.Dates); err != nil {
		return err
	}
	r.begin(jsonl.NewReader(r.file.Reader, &layout, r.times))
	return nil
}
