package file

import (
	"errors"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/dates"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/fields"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/lines"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/table"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/timeorder"
)

var csvReadClass = agents.Define[csvRead]("csv.read", `Reads a CSV file or a logger's export, with an attribute for each column.`+"\n\n```xml"+`
<agent name="log" class="csv.read">
  <parameter name="path">readings.csv</parameter>
  <parameter name="time">Date+Time</parameter>
</agent>
`+"```"+`

The agent works out the separator, the decimal mark, the encoding, the header, the columns' types and the
form of dates. Where the file could mean two things, an error names the parameter that decides. An empty cell, NA, NaN or ?
writes nothing. A cell that cannot be read ends the run, and the error gives its line and column. The time
column is not an attribute. See [Files](files.md).`+replayDoc)

type csvRead struct {
	replay
	csvSettings
	Device string `param:"device" doc:"The columns that identify the device, or none. An empty cell keeps the value above it only while the device stays the same. By default they are the columns with a name such as id or machine."`
	NaN    string `param:"nan" enum:"missing value" default:"missing" doc:"Whether NaN stands for no value, or is a value itself."`
}

// csvSettings are the parameters that say what a CSV file leaves in doubt.
type csvSettings struct {
	Separator string `param:"separator" doc:"What divides the cells: one character, tab, or space for any run of blanks."`
	Decimal   string `param:"decimal" enum:". ," doc:"The decimal mark."`
	Missing   string `param:"missing" doc:"Further values that stand for no value, such as -9999 ERR. Put quotes around one that has spaces."`
	Columns   string `param:"columns" doc:"The columns to read, or new names for all of them, each with an optional type: id:string temp. A * keeps the others."`
}

var separatorNames = map[string]string{"tab": "\t", `\t`: "\t", "space": " ", "spaces": " ", "comma": ",", "semicolon": ";", "none": "\n"}

func (r *csvSettings) options() (table.Options, error) {
	o := table.Options{Missing: r.Missing, Columns: r.Columns}
	if r.Decimal != "" {
		o.Decimal = r.Decimal[0]
	}
	separator, named := separatorNames[strings.ToLower(r.Separator)]
	if !named {
		separator = r.Separator
	}
	if len(separator) > 1 || separator == `"` {
		return o, agents.BadParam("separator", "%q cannot divide cells; write one ASCII character other than a quote, or tab, space or none", r.Separator)
	}
	if separator != "" {
		o.Separator = separator[0]
	}
	return o, nil
}

func (r *csvRead) Declare(s *agents.Shape) error {
	s.Traits |= agents.SkipsUnread
	options, err := r.options()
	options.Time, options.Dates, options.KeepNaN = r.Time, r.settings(s), r.NaN == "value"
	return errors.Join(err, declare(&r.source, s, r.Device, func(file *lines.File) (*table.Layout, form, error) {
		survey := new(timeorder.Survey)
		options.Times = &table.TimeTap{Add: survey.Add}
		layout, err := table.Scan(file.Reader, options)
		for _, c := range layout.Columns {
			s.AddAttribute(c.Name, c.Type)
		}
		if err == nil {
			err = badParam("device", fields.CheckDevice(r.Device, csvFields(layout)))
		}
		f := csvForm(layout, r.needsOf(s))
		if options.Times.Exact {
			f.survey = survey
		}
		return layout, f, err
	}))
}

func csvForm(layout *table.Layout, needs []table.Need) form {
	f := form{
		start: layout.Start, dates: layout.Dates, width: len(layout.Columns),
		rows:      func(in *lines.Reader, times *dates.Reader) rows { return table.NewReader(in, layout, times, needs) },
		timesOnly: func(in *lines.Reader, times *dates.Reader) rows { return table.NewReader(in, layout, times, nil) },
	}
	if layout.Time != nil {
		f.timeColumn = layout.Time[0] + 1
	}
	return f
}

func (r *csvRead) Start(env agents.Env) error {
	shape := env.Shape()
	m, err := readMemo[table.Layout](shape)
	if err != nil {
		return err
	}
	r.needs = r.needsOf(shape)
	if devices := deviceColumns(r.Device, shape.Attributes); len(devices) > 0 {
		r.writer = fields.NewWriterFor(csvFields(&m.Findings), r.Attributes, devices)
	}
	return r.start(env, csvForm(&m.Findings, r.needs), m.Order)
}

// needsOf tells which columns to read. In real time, people may also look at the attributes that no agent reads.
func (r *csvRead) needsOf(shape *agents.Shape) []table.Need {
	needs := make([]table.Need, len(shape.Attributes))
	for _, i := range deviceColumns(r.Device, shape.Attributes) {
		needs[i] = table.Optional
	}
	for i, a := range shape.Attributes {
		if a.Read {
			needs[i] = table.Needed
		} else if !shape.Virtual {
			needs[i] = table.Optional
		}
	}
	return needs
}

func csvFields(layout *table.Layout) []fields.Field {
	list := make([]fields.Field, len(layout.Columns))
	for i, c := range layout.Columns {
		list[i] = fields.Field{Name: c.Name, Type: c.Type}
	}
	return list
}
