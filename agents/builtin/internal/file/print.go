package file

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

var printClass = agents.Define[printer]("print", `Prints a line of readable text at each step.`+"\n\n```xml"+`
<agent name="show" class="print">
  <input name="sensor"/>
  <parameter name="digits">1</parameter>
</agent>
`+"```"+`

A line has the time, and then `+"`label=value`"+` for each input. If several agents print to standard
output, their lines stay whole but come in no fixed order.`+sinkDoc, sinkTraits)

type printer struct {
	Path   string `param:"path" default:"-" doc:"The file, or - for standard output. It may hold ${label} and ${time:2006-01-02}."`
	Digits *int   `param:"digits" min:"0" max:"17" doc:"Round floats to this many digits after the point. Without it, they are exact."`
	sink
}

func (p *printer) Bind(s *agents.Shape) error {
	err := p.bind(s, p.Path)
	if p.Path == standard {
		s.Writes = ""
	}
	return err
}

func (p *printer) Start(env agents.Env) error { return p.start(env, p.Path, rowFormat{}) }

func (p *printer) Step(t agents.Tick) error {
	row := p.row
	if p.timed() {
		row = p.clock.append(row, t)
	}
	for i := range p.Inputs {
		if !p.shows(&p.Inputs[i]) {
			continue
		}
		if len(row) > 0 {
			row = append(row, ' ')
		}
		row = append(appendWord(row, p.labels[i]), '=')
		switch in := &p.Inputs[i]; in.Type() {
		case agents.String:
			row = appendWord(row, in.Text())
		case agents.Floats:
			row = append(row, '[')
			for j, x := range in.Floats() {
				if j > 0 {
					row = append(row, ' ')
				}
				row = p.appendFloat(row, x)
			}
			row = append(row, ']')
		case agents.Float:
			row = p.appendFloat(row, in.Float())
		default:
			row = in.Value().Append(row)
		}
	}
	return p.write(t, row)
}

func (p *printer) appendFloat(b []byte, x float64) []byte {
	if p.Digits != nil {
		// Scaling by a power of ten would round twice, and overflow for large numbers.
		if x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'f', *p.Digits, 64), 64); x == 0 {
			x = 0 // not -0
		}
	}
	return agents.Value{Type: agents.Float, Float: x}.Append(b)
}

// appendWord quotes text that would break up the line or command the terminal.
func appendWord(b []byte, text string) []byte {
	special := func(r rune) bool {
		return r == ' ' || r == '"' || r == '=' || r == utf8.RuneError || !unicode.IsPrint(r)
	}
	if text == "" || strings.ContainsFunc(text, special) {
		return strconv.AppendQuote(b, text)
	}
	return append(b, text...)
}
