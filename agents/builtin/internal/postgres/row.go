package postgres

import (
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// A column is one of a row's values. That of the row's time has the type Unknown.
type column struct {
	Name string
	Type agents.Type
}

const timeType = agents.Unknown

// describe returns the address of the packets that have some columns. Rows that wait keep their own columns
// when an update changes the agent's.
func describe(columns []column) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = c.Name + ":" + kinds[c.Type].name
	}
	return strings.Join(parts, "\t")
}

// idMark may follow the columns in an address, with the ID under which the rows were queued. They keep that when their
// agent gets another, so that its successor can tell which of them have arrived.
const idMark = "\n"

// columnsIn undoes describe.
func columnsIn(address string) (columns []column) {
	address, _, _ = strings.Cut(address, idMark)
	for part := range strings.SplitSeq(address, "\t") {
		colon := strings.LastIndexByte(part, ':')
		t := slices.IndexFunc(kinds, func(k kind) bool { return k.name == part[colon+1:] })
		columns = append(columns, column{part[:max(colon, 0)], agents.Type(max(t, 0))})
	}
	return columns
}

// maxName is the length in bytes to which PostgreSQL would cut a name.
const maxName = 63

// systemColumns are in every table.
var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

// columnsOf lists the time's column, unless there is none, and then one for each input.
func columnsOf(timeColumn string, inputs []agents.Binding) (columns []column, err error) {
	var problems []error
	add := func(c column) error {
		taken := slices.ContainsFunc(columns, func(other column) bool { return other.Name == c.Name })
		columns = append(columns, c)
		switch {
		case taken && c.Name == timeColumn:
			return errors.New("the column of the row's time has this name")
		case taken:
			return errors.New("two inputs have this label")
		case slices.Contains(systemColumns, c.Name):
			return errors.New("PostgreSQL keeps this name for itself")
		}
		return checkName(c.Name)
	}
	if timeColumn != noTime {
		if err := add(column{timeColumn, timeType}); err != nil {
			problems = append(problems, agents.BadParam("time-column", "%v", err))
		}
	}
	for _, in := range inputs {
		if err := add(column{in.Label, in.Type}); err != nil {
			problems = append(problems, agents.BadInput(in.Label, `%v; choose another with "as"`, err))
		}
	}
	return columns, errors.Join(problems...)
}

func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("a name cannot be empty")
	case len(name) > maxName:
		return errors.New("PostgreSQL's names have at most 63 bytes")
	case strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name):
		return errors.New("a name cannot have control characters")
	}
	return nil
}

// quote makes any name an identifier.
func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// The functions below write the text format of COPY, which the server converts to each column's type.

const null = `\N`

func appendTime(b []byte, t time.Time) []byte {
	return t.Truncate(time.Microsecond).AppendFormat(b, time.RFC3339Nano)
}

func appendValue(b []byte, v agents.Value) []byte {
	switch v.Type {
	case agents.String:
		return appendText(b, v.Text)
	case agents.Floats:
		b = append(b, '{')
		for i, f := range v.Floats {
			if i > 0 {
				b = append(b, ',')
			}
			b = agents.Value{Type: agents.Float, Float: f}.Append(b)
		}
		return append(b, '}')
	}
	return v.Append(b)
}

// appendText leaves out the NULs with which devices pad their text. PostgreSQL can store no other NUL
// either, nor bytes that are not UTF-8, so each of those becomes U+FFFD.
func appendText(b []byte, text string) []byte {
	for _, r := range strings.TrimRight(text, "\x00") {
		switch r {
		case '\\':
			b = append(b, `\\`...)
		case '\t':
			b = append(b, `\t`...)
		case '\n':
			b = append(b, `\n`...)
		case '\r':
			b = append(b, `\r`...)
		case 0:
			b = utf8.AppendRune(b, utf8.RuneError)
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return b
}
