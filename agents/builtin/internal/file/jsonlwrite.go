package file

import (
	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/fields"
)

var jsonlWriteClass = agents.Define[jsonlWrite]("jsonl.write", `Writes a line with one JSON object at each step.`+"\n\n```xml"+`
<agent name="out" class="jsonl.write">
  <input name="smooth" as="temperature"/>
  <parameter name="path">out.jsonl</parameter>
</agent>
`+"```"+`

The object's fields are `+"`time`"+` and the inputs' labels. NaN and the infinities are written as the strings "NaN", "+Inf"
and "-Inf".`+sinkDoc, sinkTraits)

// jsonTimeKey begins a row that has a time.
const jsonTimeKey = `{"` + timeLabel + `":`

type jsonlWrite struct {
	Path string `param:"path" required:"true" doc:"The file, or - for standard output. It may hold ${label} and ${time:2006-01-02}."`
	sink
	encoder *fields.Encoder
}

func (w *jsonlWrite) Bind(s *agents.Shape) error { return w.bind(s, w.Path) }

func (w *jsonlWrite) Start(env agents.Env) error {
	w.encoder = fields.NewEncoder(env.Shape().Inputs)
	return w.start(env, w.Path, rowFormat{timeKey: []byte(jsonTimeKey)})
}

func (w *jsonlWrite) Step(t agents.Tick) error {
	row := w.row
	switch {
	case !w.timed():
		row = append(row, '{')
	case w.clock.iso:
		row = append(w.clock.append(append(row, jsonTimeKey+`"`...), t), '"')
	default:
		row = w.clock.append(append(row, jsonTimeKey...), t)
	}
	return w.write(t, append(w.encoder.AppendMembers(row, w.Inputs, w.shows), '}'))
}
