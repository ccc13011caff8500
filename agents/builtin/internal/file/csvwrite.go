package file

import (
	"github.com/tsdlplatform/tsdl-platform/agents"
)

var csvWriteClass = agents.Define[csvWrite]("csv.write", `Writes a CSV file, with a row for each step.`+"\n\n```xml"+`
<agent name="out" class="csv.write">
  <input name="smooth" as="temperature"/>
  <parameter name="path">logs/${time:2006-01-02}.csv</parameter>
</agent>
`+"```"+`

The header is `+"`time`"+` and the inputs' labels. A number is written in its shortest exact form. Text that a
spreadsheet would run as a formula gets an apostrophe in front.`+sinkDoc, sinkTraits)

type csvWrite struct {
	Path string `param:"path" required:"true" doc:"The file, or - for standard output. It may hold ${label} and ${time:2006-01-02}."`
	sink
}

func (w *csvWrite) Bind(s *agents.Shape) error { return w.bind(s, w.Path) }

func (w *csvWrite) Start(env agents.Env) error {
	var header []byte
	if w.timed() {
		header = append(header, timeLabel...)
	}
	for i, label := range labelsOf(env.Shape()) {
		if i > 0 || w.timed() {
			header = append(header, ',')
		}
		header = appendCSVText(header, label)
	}
	return w.start(env, w.Path, rowFormat{header: append(header, '\n')})
}

func (w *csvWrite) Step(t agents.Tick) error {
	row, timed := w.row, w.timed()
	if timed {
		row = w.clock.append(row, t)
	}
	for i := range w.Inputs {
		if i > 0 || timed {
			row = append(row, ',')
		}
		switch in := &w.Inputs[i]; {
		case !w.shows(in):
		case in.Type() == agents.String:
			row = appendCSVText(row, in.Text())
		default:
			row = in.Value().Append(row)
		}
	}
	if len(row) == 0 {
		row = append(row, `""`...) // readers pass over an empty line
	}
	return w.write(t, row)
}
