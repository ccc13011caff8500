package lane

import (
	"encoding/binary"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/keyed"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// A message in the KeyOntology holds a key. A keyed member informs of that key's attributes, as [DecodeReadings] reads them,
// or refuses. One in the RowsOntology holds a cursor, at first an empty one, and [DecodeRows] reads the reply.
const (
	KeyOntology  = "/key"
	RowsOntology = "/rows"
)

func answerKey(group keyed.Inspector, query agents.Message) agents.Message {
	row, err := group.Row(query.Content)
	if err != nil {
		return query.Reply(agents.Refuse, err.Error())
	}
	var readings []Reading
	for i, column := range group.Columns() {
		if column.Name != "" {
			reading := readingOf(column.Name, &row.Cells[i])
			reading.Date = row.Dates[i]
			readings = append(readings, reading)
		}
	}
	return query.Reply(agents.Inform, string(encodeReadings(readings)))
}

// InputColumn names the column of what a keyed agent holds, for each key, from a producer's attribute.
func InputColumn(agent, attribute string) string { return agent + "." + attribute }

// answerRows gives the columns' names, the next cursor, and then each row's values.
func (m *member) answerRows(group keyed.Inspector, query agents.Message) agents.Message {
	columns := group.Columns()
	head := binary.AppendUvarint(nil, uint64(len(columns)))
	for _, column := range columns {
		if column.Name == "" {
			in := &m.inputs[column.Input]
			column.Name = InputColumn(in.from.name(), in.from.attributes()[in.attribute].Name)
		}
		head = wire.AppendBytes(head, column.Name)
	}
	var rows []byte
	next, err := group.Rows([]byte(query.Content), func(row *keyed.Row) {
		for i := range row.Cells {
			reading := readingOf("", &row.Cells[i])
			rows = binary.AppendVarint(appendReading(rows, &reading), row.Dates[i])
		}
	})
	if err != nil {
		return query.Reply(agents.Refuse, err.Error())
	}
	return query.Reply(agents.Inform, string(slices.Concat(wire.AppendBytes(head, next), rows)))
}

// DecodeRows reads one slice of a keyed member's instances, and returns the cursor of the next, or "" after the last. A row
// has the attributes, the key and the held inputs. It lasts only until each returns.
func DecodeRows(data []byte, each func(row []Reading)) (next string, err error) {
	r := &wire.Reader{Data: data}
	names := make([]string, r.Count())
	for i := range names {
		names[i] = r.Text()
	}
	next = r.Text()
	for row := make([]Reading, len(names)); len(r.Data) > 0 && len(row) > 0; {
		for i := range row {
			row[i] = readReading(r)
			row[i].Attribute, row[i].Date = names[i], r.Int()
		}
		if r.Err == nil {
			each(row)
		}
	}
	return next, r.Err
}
