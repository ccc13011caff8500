package signal

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/lines"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/table"
)

// maxPointsFile bounds a lookup's file, whose numbers travel with the model.
const maxPointsFile = 4 << 20

var errNeedsNumber = errors.New("it needs a number")

// readPoints returns two columns of a CSV file, written like the parameter "table".
func (l *lookup) readPoints(source lines.Source) (string, error) {
	options := table.Options{Numbers: true, Key: cmp.Or(l.By, l.Column)}
	if l.Decimal != "" {
		options.Decimal = l.Decimal[0]
	}
	layout, err := table.ScanSmall(source, options, maxPointsFile)
	if err != nil {
		return "", err
	}
	if layout.Columns, err = l.choose(layout); err != nil {
		return "", err
	}
	body, err := source.Open(layout.Start, nil)
	if err != nil {
		return "", err
	}
	defer body.Close()
	return joinPoints(table.NewReader(body.Reader, layout, nil, []table.Need{table.Needed, table.Needed}), layout.Columns)
}

// choose returns the columns of x and of the values.
func (l *lookup) choose(layout *table.Layout) (_ []table.Column, err error) {
	switch n := len(layout.Columns); {
	case n < 2:
		return nil, fmt.Errorf("it needs 2 columns, not %d", n)
	case n > 2 && l.Column == "":
		return nil, fmt.Errorf(`it has %d columns; name the one with the values in the parameter "column"`, n)
	}
	x := 0
	if l.By != "" {
		if x, err = layout.Find(l.By); err != nil {
			return nil, err
		}
	}
	y := 1 - x
	if l.Column != "" {
		if y, err = layout.Find(l.Column); err != nil {
			return nil, err
		}
	}
	if x == y {
		return nil, fmt.Errorf(`column %q cannot hold both x and the values; name the column of x in the parameter "by"`, l.Column)
	}
	return []table.Column{layout.Columns[x], layout.Columns[y]}, nil
}

func joinPoints(reader *table.Reader, columns []table.Column) (string, error) {
	var text []byte
	row := table.Row{Values: make([]agents.Value, 2)}
	for {
		switch err := reader.Next(&row); {
		case errors.Is(err, io.EOF):
			return string(text), nil
		case err != nil:
			return "", err
		case len(row.Faults) > 0:
			fault := row.Faults[0]
			if errors.Is(fault.Cause, table.ErrNotNumber) {
				fault.Cause = errNeedsNumber // the reader's advice names a parameter that a lookup lacks
			}
			return "", fault
		}
		for i, v := range row.Values {
			if v.Type != agents.Float && v.Type != agents.Int {
				return "", table.Fault{Line: row.At.Line(), Column: columns[i].Cell + 1, Cause: errNeedsNumber}
			}
			text = append(v.Append(text), " ;"[i])
		}
	}
}
