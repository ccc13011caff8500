package file

import (
	"errors"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/dates"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/fields"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/jsonl"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/lines"
)

var jsonlReadClass = agents.Define[jsonlRead]("jsonl.read", `Reads a file with one JSON object a line, with an attribute for each field.`+"\n\n```xml"+`
<agent name="log" class="jsonl.read">
  <parameter name="path">readings.jsonl</parameter>
  <parameter name="fields">id:int temp pos.x</parameter>
  <parameter name="time">t</parameter>
</agent>
`+"```"+`

A field that is absent writes nothing, and a field that is null or NaN makes its attribute stale: see [Payloads](payloads.md).
A line that is not an object, or has a field of the wrong type, ends the run. Without `+"`fields`"+`, the agent reads
every field in the file. The time field is not an attribute.`+replayDoc)

type jsonlRead struct {
	replay
	fields.Selection
}

func (r *jsonlRead) Declare(s *agents.Shape) error {
	options := jsonl.Options{Time: r.Time, Dates: r.settings(s), Each: r.Each}
	list, err := r.List()
	if r.Fields != "" || r.Type != "" {
		options.Fields = list
	}
	layout := options.Layout()
	// Even if the file cannot be opened, the listed fields are attributes.
	addAttributes := sync.OnceFunc(func() {
		for _, f := range layout.Fields {
			s.AddAttribute(f.Name, f.Type)
		}
	})
	err = errors.Join(err, declare(&r.source, s, r.Device, func(file *lines.File) (_ *jsonl.Layout, _ form, err error) {
		options.Partial = file.Partial
		layout, err = jsonl.Scan(file.Reader, options)
		addAttributes()
		return layout, jsonlForm(layout, new(0)), err
	}))
	addAttributes()
	return errors.Join(err, badParam("device", fields.CheckDevice(r.Device, layout.Fields)))
}

// jsonlForm gives readers that pass over as many rows of their first line as skip says when they are made.
func jsonlForm(layout *jsonl.Layout, skip *int) form {
	read := func(in *lines.Reader, times *dates.Reader) rows {
		reader := jsonl.NewReader(in, layout, times)
		reader.Skip = *skip
		return reader
	}
	return form{dates: layout.Dates, width: len(layout.Fields), timeColumn: 1, rows: read, timesOnly: read}
}

func (r *jsonlRead) Start(env agents.Env) error {
	m, err := readMemo[jsonl.Layout](env.Shape())
	if err != nil {
		return err
	}
	r.writer = fields.NewWriter(m.Findings.Fields, r.Attributes, r.Device, true, &r.Acquitted, env.Log())
	return r.start(env, jsonlForm(&m.Findings, &r.Bookmark.Element), m.Order)
}
