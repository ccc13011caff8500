package file

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/dates"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/fields"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/lines"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/table"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/timeorder"
)

const replayDoc = `

With ` + "`time`" + `, each row comes at its recorded time. With a period, one row comes at each tick. With neither, rows come as
fast as the readers take them. A run that has no time limit ends after the last row.`

// A source holds the parameters that the reading classes share.
type source struct {
	Path     string  `param:"path" required:"true" doc:"The file or pipe, or - for standard input. It may be compressed with gzip."`
	Time     string  `param:"time" doc:"The column or field that holds each row's time. In CSV, two columns may be joined by +."`
	Format   string  `param:"format" doc:"How times are written: day-first, month-first, year-first, seconds, milliseconds, spreadsheet, or a pattern such as DD/MM/YYYY. Give it if the times could be read in two ways."`
	Zone     string  `param:"zone" doc:"The zone for times that are written without one, such as Europe/Berlin or +01:00. The default is the zone in the time column's name, else the model's."`
	Order    string  `param:"order" enum:"time file" doc:"Whether rows come sorted by time, or in the order of the file. By default they are sorted if more than 1% of them are out of order."`
	Encoding string  `param:"encoding" doc:"The encoding. UTF-8, UTF-16 and Windows-1252 are recognised without it."`
	OnBad    string  `param:"on-bad" enum:"fail skip" default:"fail" doc:"Whether data that cannot be read ends the run, or is skipped and counted."`
	Speed    float64 `param:"speed" default:"1" min:"0.000001" doc:"How many times faster than recorded the rows are replayed in real time."`
}

func (s *source) settings(shape *agents.Shape) dates.Settings {
	return dates.Settings{Format: s.Format, Zone: s.Zone, Default: s.defaultZone(shape)}
}

// defaultZone is the model's, unless the reader has no use for that.
func (s *source) defaultZone(shape *agents.Shape) *time.Location {
	if s.Time == "" || s.Zone != "" {
		return time.UTC
	}
	return shape.Location()
}

func (s *source) lines(shape *agents.Shape) (lines.Source, error) {
	encoding, err := lines.Encoding(s.Encoding)
	return lines.Source{Files: shape.Files, Path: s.Path, Encoding: encoding, Live: !shape.Virtual}, badParam("encoding", err)
}

// A form says how to read the rows of a file that has been scanned.
type form struct {
	start lines.Position
	dates dates.Settings
	// width counts a row's values, and timeColumn is where a fault in its time is reported.
	width, timeColumn int
	// rows reads from a row on. So does timesOnly, which may leave out the values.
	rows, timesOnly func(*lines.Reader, *dates.Reader) rows
	// survey is nil unless the scan has made one.
	survey *timeorder.Survey
}

// declare checks the parameters, and lets scan go through the file, or through the head of a pipe.
// It keeps the layout that scan returns in the shape's memo.
func declare[L any](s *source, shape *agents.Shape, device string, scan func(*lines.File) (L, form, error)) error {
	if shape.Traits |= agents.Finite; s.Time != "" || shape.Period == 0 {
		shape.Traits |= agents.SelfTimed
	}
	source, err := s.lines(shape)
	format, zone := s.settings(shape).Check()
	problems := []error{err, badParam("format", format), badParam("zone", zone)}
	if s.Order == "time" && s.Time == "" {
		problems = append(problems, agents.BadParam("order", `the rows have no time unless the parameter "time" names it`))
	}
	for _, name := range shape.Secrets {
		if name != "speed" && name != "on-bad" {
			problems = append(problems, agents.BadParam(name, "it cannot come from the environment, because the file is read when the model is checked; use a constant"))
		}
	}
	if shape.Secret("path") {
		return errors.Join(problems...)
	}
	shape.Reads = s.Path
	file, err := source.Preview()
	if err != nil {
		return errors.Join(append(problems, badParam("path", err))...)
	}
	defer file.Close()
	if file.Pipe {
		shape.Traits |= agents.Blocking
	}
	layout, form, err := scan(file)
	if format == nil && zone == nil {
		problems = append(problems, locate(source.Name(), err))
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	m := memo[L]{Version: memoVersion, Findings: layout}
	if s.Time != "" {
		if m.Order, err = s.findOrder(shape, source, form, file.Partial); err != nil {
			return err
		}
	}
	if atOnce := s.Time == "" && shape.Period == 0 && !file.Partial; device != fields.NoDevice && isTabular(source, form, deviceColumns(device, shape.Attributes), atOnce) {
		shape.Traits |= agents.Tabular
	}
	if !m.Order.Sort {
		source.Start = form.start
		m.FirstRow = sumFirstRow(source)
	}
	text, err := json.Marshal(m)
	shape.Memo = string(text)
	return err
}

func badParam(name string, err error) error {
	if err == nil {
		return nil
	}
	return agents.BadParam(name, "%v", err)
}

// locate turns each error of a scan into a problem that names the file.
func locate(name string, err error) error {
	switch e := err.(type) { //nolint:errorlint // each joined error is taken by itself
	case nil:
		return nil
	case interface{ Unwrap() []error }:
		var problems []error
		for _, part := range e.Unwrap() {
			problems = append(problems, locate(name, part))
		}
		return errors.Join(problems...)
	case agents.Problem:
		return agents.BadParam(e.Param, "%s: %s", name, e.Message)
	case table.Fault:
		return agents.BadParam("path", "%s:%v", name, e)
	}
	return agents.BadParam("path", "%s: %v", name, err)
}

// memoVersion is the version of what a reader keeps in [agents.Shape.Memo].
const memoVersion = 1

type memo[T any] struct {
	Version  int
	Findings T
	Order    ordering
	// FirstRow makes another file a change of the model. A file that needs sorting has none, since it may grow at the top.
	FirstRow uint32 `json:",omitempty"`
}

func readMemo[T any](shape *agents.Shape) (memo[T], error) {
	var m memo[T]
	err := json.Unmarshal([]byte(shape.Memo), &m)
	if err != nil || m.Version != memoVersion {
		err = fmt.Errorf("the file was checked by another version of the platform (format %d, not %d); apply the model again", m.Version, memoVersion)
	}
	return m, err
}
