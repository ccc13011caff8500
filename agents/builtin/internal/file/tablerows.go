package file

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/lines"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/table"
	"github.com/tsdlplatform/tsdl-platform/internal/senttable"
)

// maxTableFile bounds a table's file, whose rows travel with the model.
const maxTableFile = 4 << 20

// tableMemoVersion is that of a [tableMemo], which is stored with a deployment.
const tableMemoVersion = 1

type tableMemo struct {
	Version int
	Rows    []tableRow
}

type tableRow struct {
	Line int `json:"l"`
	// Text is the key as it is written. Plain is its [keyText], if it is a number or a bool.
	Text  string `json:"t"`
	Plain string `json:"p,omitempty"`
	// Cells has the text of each attribute's value, or nil.
	Cells []*string `json:"c"`
}

// readRows reads the table's file, and declares the attributes. It returns at least one row.
func (k *keyTable) readRows(s *agents.Shape) ([]tableRow, error) {
	options, err := k.options()
	if err != nil {
		return nil, err
	}
	options.Key = k.By
	source := lines.Source{Files: s.Files, Path: k.Path, Sent: senttable.Take(s)}
	if source.Encoding, err = lines.Encoding(k.Encoding); err != nil {
		return nil, badParam("encoding", err)
	}
	rows, err := readTable(source, options, s)
	if _, placed := errors.AsType[agents.Problem](err); err == nil || placed {
		return rows, err
	}
	return nil, agents.BadParam("path", "%s: %v", k.Path, err)
}

func readTable(source lines.Source, options table.Options, s *agents.Shape) ([]tableRow, error) {
	layout, err := table.ScanSmall(source, options, maxTableFile)
	if err != nil {
		return nil, err
	}
	by, err := layout.Find(options.Key)
	if err != nil {
		return nil, badParam("by", err)
	}
	key := layout.Columns[by]
	layout.Columns = slices.Delete(layout.Columns, by, by+1)
	if len(layout.Columns) == 0 {
		return nil, fmt.Errorf("it has no column other than %q", key.Name)
	}
	var needs []table.Need
	for _, c := range layout.Columns {
		s.AddAttribute(c.Name, c.Type)
		needs = append(needs, table.Needed)
	}
	// The key is read both as text and as a value, because the input's type is not known yet.
	layout.Columns = append(layout.Columns, table.Column{Name: key.Name, Cell: key.Cell, Type: agents.String}, key)
	body, err := source.Open(layout.Start, nil)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return collectRows(table.NewReader(body.Reader, layout, nil, append(needs, table.Needed, table.Optional)), layout)
}

// collectRows reads rows whose last two values are the key.
func collectRows(reader *table.Reader, layout *table.Layout) (rows []tableRow, err error) {
	width := len(layout.Columns) - 2
	row := table.Row{Values: make([]agents.Value, len(layout.Columns))}
	for {
		switch err := reader.Next(&row); {
		case errors.Is(err, io.EOF) && len(rows) > 0:
			return rows, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("it has no rows")
		case err != nil:
			return nil, err
		case row.At.Line() == layout.Totals:
			continue
		case len(row.Faults) > 0:
			return nil, row.Faults[0]
		case row.Values[width].Type == agents.Unknown:
			return nil, fmt.Errorf("line %d has no key in column %q", row.At.Line(), layout.Columns[width].Name)
		}
		text := row.Values[width].Text
		next := tableRow{Line: row.At.Line(), Text: text, Plain: plainKey(row.Values[width+1], text), Cells: make([]*string, width)}
		for i, v := range row.Values[:width] {
			if v.Type != agents.Unknown {
				next.Cells[i] = new(v.String())
			}
		}
		rows = append(rows, next)
	}
}

// plainKey spells a key that is a number or a bool, even if most of its column is not.
func plainKey(v agents.Value, text string) string {
	if v.Type == agents.Float || v.Type == agents.Int || v.Type == agents.Bool {
		return keyText(v)
	}
	for _, typ := range []agents.Type{agents.Int, agents.Float} {
		if v, err := agents.ParseValue(typ, strings.TrimSpace(text)); err == nil {
			return keyText(v)
		}
	}
	return ""
}
