package table

import (
	"errors"
	"fmt"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/dates"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/lines"
)

var errTotals = errors.New("the last row holds totals, not a reading")

// A Need says how much a column matters.
type Need uint8

// An Unneeded column is not read, and a bad cell in an Optional one is no fault.
const (
	Unneeded Need = iota
	Optional
	Needed
)

// A Reader reads the rows of a file whose layout is known.
type Reader struct {
	layout  *Layout
	rows    splitter
	times   *dates.Reader
	missing missing
	needs   []Need
	// texts holds each column's last text as it stood in the file, so that a repeat costs nothing.
	texts  []string
	joined []byte
}

// NewReader reads from in, which stands at a row. There is a need for each column.
func NewReader(in *lines.Reader, l *Layout, times *dates.Reader, needs []Need) *Reader {
	return &Reader{
		layout: l, rows: splitter{Dialect: l.Dialect, in: in}, times: times,
		missing: parseMissing(l.Missing), needs: needs, texts: make([]string, len(l.Columns)),
	}
}

// Next reads the next row into one that has a value for each column, and is used for every call.
// Its errors are those of [lines.Reader.Next].
func (r *Reader) Next(row *Row) error {
	l, s := r.layout, &r.rows
	for more := true; more; more = s.aside(l) {
		if err := s.next(); err != nil {
			return err
		}
	}
	row.Reset(s.in.Position())
	if err := l.misshapen(s); err != nil {
		row.Refuse(min(len(s.cells), l.Width)+1, err)
		return nil
	}
	if row.At.Line() == l.Totals {
		row.Refuse(1, errTotals)
		return nil
	}
	if l.Time != nil {
		if row.ReadTime(r.times, l.timeText(s.cells, &r.joined), l.Time[0]+1); row.Void {
			return nil
		}
	}
	for i, need := range r.needs {
		c, v := &l.Columns[i], &row.Values[i]
		if v.Type = agents.Unknown; need == Unneeded || c.Cell >= len(s.cells) || r.missing.has(s.cells[c.Cell]) {
			continue
		}
		if err := r.parse(i, s.cells[c.Cell], v); err != nil && need == Needed {
			cause := fmt.Errorf("%s in column %q: %w", excerpt(s.cells[c.Cell]), c.Name, err)
			row.Faults = append(row.Faults, Fault{Line: row.At.Line(), Column: c.Cell + 1, Cause: cause})
		}
	}
	return nil
}

// ReadTime sets the row's time from the text in a column, or makes the row void.
func (r *Row) ReadTime(times *dates.Reader, text []byte, column int) {
	var err error
	switch r.Time, err = times.Read(text); {
	case err == nil:
		r.Timed = true
	case len(text) == 0:
		r.Refuse(column, errors.New("the row has no time"))
	default:
		r.Refuse(column, fmt.Errorf("%s cannot be read as a time: %w", excerpt(text), err))
	}
}

var (
	errNotFloat = errors.New(`it is not a number; if it stands for no value, list it in the parameter "missing"`)
	errNotInt   = errors.New("it is not a whole number of at most 64 bits")
	errNotBool  = errors.New("it is neither true nor false")
	errMark     = errors.New(`its decimal mark is not that of the column, which the parameter "decimal" sets`)
)

// parse reads a cell of column i. It leaves the value's type alone unless there is a value.
func (r *Reader) parse(i int, cell []byte, v *agents.Value) (err error) {
	c := &r.layout.Columns[i]
	ok := false
	switch c.Type {
	case agents.Float:
		if v.Float, ok = parseFloat(cell, c.Decimal); ok && r.missing.hasNumber(v.Float) {
			return nil
		}
		if err = errNotFloat; !ok && isNumber(cell) {
			err = errMark
		}
	case agents.Int:
		v.Int, ok = parseInt(cell, c.Decimal)
		err = errNotInt
	case agents.Bool:
		if v.Bool, ok = parseBool(cell); !ok && isWord(cell, "0", "1") {
			v.Bool, ok = cell[0] == '1', true
		}
		err = errNotBool
	default:
		if r.texts[i] != string(cell) {
			if v.Text, err = lines.Text(cell); err != nil {
				r.texts[i] = ""
				return err
			}
			r.texts[i] = string(cell)
		}
		ok = true
	}
	switch {
	case ok:
		v.Type = c.Type
	case !isGap(cell):
		return err
	}
	return nil
}
