// Package table reads delimited text as people really have it.
//
// [Scan] goes through a file once to find its [Layout], with which a [Reader] then reads the rows.
package table

import (
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/dates"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/lines"
)

// Options are what the user says about a file. Whatever is zero is worked out.
type Options struct {
	// Separator is a space for any run of blanks.
	Separator, Decimal byte
	// Time names the time column, or two joined by "+".
	Time  string
	Dates dates.Settings
	// Missing lists further values that stand for no value.
	Missing string
	// Columns selects or names the columns, and may give their types.
	Columns string
}

// A Layout is all that a reader needs to know about a file.
type Layout struct {
	Dialect
	// Start is where the rows begin, and Header the header's text, if there is one.
	Start  lines.Position
	Header []byte
	// Width is the most cells that a row may have.
	Width   int
	Columns []Column
	// Time lists the cells that make up a row's time.
	Time  []int
	Dates dates.Settings
	First time.Time
	// Totals is the line of a closing row of totals, if there is one.
	Totals  int
	Missing string
	// Warnings name what was assumed without proof.
	Warnings []string
}

// A Column is one that gives an attribute.
type Column struct {
	Name string
	// Cell is its index in a row.
	Cell    int
	Type    agents.Type
	Decimal byte
}

// A Row is one line of values.
type Row struct {
	// At is where the row starts.
	At lines.Position
	// Time is in Unix nanoseconds, and set if Timed.
	Time  int64
	Timed bool
	// Values has an element for each column, of type Unknown where the row has no value.
	Values []agents.Value
	// Faults lists the cells that could not be read. If the row is Void, none could.
	Faults []Fault
	Void   bool
}

// Reset empties the row.
func (r *Row) Reset(at lines.Position) {
	r.At, r.Timed, r.Void, r.Faults = at, false, false, r.Faults[:0]
}

// Refuse makes the row void.
func (r *Row) Refuse(column int, cause error) {
	r.Void, r.Faults = true, append(r.Faults, Fault{Line: r.At.Line(), Column: column, Cause: cause})
}

// A Fault is a cell or row that cannot be read. Lines and columns count from 1.
type Fault struct {
	Line, Column int
	Cause        error
}

func (f Fault) Error() string { return fmt.Sprintf("%d:%d: %v", f.Line, f.Column, f.Cause) }

// excerpt quotes the start of a cell, for a message.
func excerpt(cell []byte) string {
	if len(cell) > 60 {
		return fmt.Sprintf("%.40q…", cell)
	}
	return fmt.Sprintf("%q", cell)
}
