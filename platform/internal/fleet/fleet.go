// Package fleet makes a table of a keyed agent's instances: it filters, sorts and counts the rows of each shard, and joins
// the results. It does no I/O.
package fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

// MaxRows bounds the sum of a question's Offset and Limit.
const MaxRows = 100_000

// A Question chooses some rows, and their order.
type Question struct {
	// Where is a condition on the columns. Search is text that a key must contain, in any case.
	Where, Search string
	// Sort names a column, after a minus sign for the greatest first. The default is the key.
	Sort          string
	Offset, Limit int
}

// A Column is the key, one of the agent's attributes, or what one of its inputs last brought for each key.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Agent and Attribute tell who writes it.
	Agent     string `json:"agent"`
	Attribute string `json:"attribute"`
}

// Columns returns those of the model's agent i, which has a [spec.Model.KeyHolder]. The key comes first.
func Columns(m *spec.Model, i int) []Column {
	name, holder := m.Agents[i].Name, m.KeyHolder(i)
	columns := []Column{{holder.Keyed.Label, holder.KeyType().String(), name, holder.Keyed.Label}}
	for _, a := range holder.Keyed.Shape.Attributes {
		columns = append(columns, Column{a.Name, a.Type.String(), name, a.Name})
	}
	for _, in := range holder.Keyed.Inputs {
		if in.Source != spec.Held {
			continue
		}
		wire := holder.Inputs[in.Index]
		from := &m.Agents[wire.Agent]
		a := from.Shape.Attributes[wire.Attribute]
		if c := (Column{lane.InputColumn(from.Name, a.Name), a.Type.String(), from.Name, a.Name}); !slices.Contains(columns, c) {
			columns = append(columns, c)
		}
	}
	return columns
}

// Check tells what is wrong with a question about a table.
func (q Question) Check(columns []Column) error {
	if q.Offset < 0 || q.Limit < 0 || q.Offset > MaxRows || q.Limit > MaxRows-q.Offset {
		return managers.Wrong.Errorf("offset and limit must not be negative, and together at most %d; narrow the table with a condition", MaxRows)
	}
	var known, used []string
	for _, c := range columns {
		known = append(known, c.Name)
	}
	if q.Sort != "" {
		used = append(used, strings.TrimPrefix(q.Sort, "-"))
	}
	if q.Where != "" {
		where, err := managers.CompileCondition(q.Where)
		if err != nil {
			return err
		}
		used = append(used, where.Names()...)
	}
	for _, name := range used {
		if slices.Contains(known, name) {
			continue
		}
		hint := ""
		if strings.Contains(q.Where, "== "+name) || strings.Contains(q.Where, "=="+name) {
			hint = "; text needs quotes"
		}
		return managers.Wrong.Errorf("there is no column %q; the columns are %s%s", name, strings.Join(known, ", "), hint)
	}
	return nil
}

// A Row is one instance.
type Row struct {
	Key agents.Value
	// Rank is its value in the column that is sorted by.
	Rank agents.Value
	// Readings are named like the columns, and leave out those without a value.
	Readings []lane.Reading
}

// A Part is the answer of one shard, or of several together.
type Part struct {
	// Rows are the first of those that match, in order, with no offset.
	Rows            []Row
	Total, Matching int
	// TrueCounts counts, for each column of bools, the keys for which it is true, whether they match or not.
	TrueCounts map[string]int
}

// Join returns the parts as one, with only the rows that were asked for.
func (q Question) Join(parts []Part) Part {
	all := Part{TrueCounts: map[string]int{}}
	for _, p := range parts {
		all.Rows, all.Total, all.Matching = append(all.Rows, p.Rows...), all.Total+p.Total, all.Matching+p.Matching
		for name, count := range p.TrueCounts {
			all.TrueCounts[name] += count
		}
	}
	all.Rows = q.first(all.Rows)
	all.Rows = all.Rows[min(q.Offset, len(all.Rows)):]
	return all
}

// first sorts rows, and drops those beyond the question's last.
func (q Question) first(rows []Row) []Row {
	slices.SortFunc(rows, func(a, b Row) int { return q.compare(&a, &b) })
	return rows[:min(len(rows), q.Offset+q.Limit)]
}

// compare puts rows without a value last, in either direction, and orders equal ones by their keys.
func (q Question) compare(a, b *Row) int {
	order := compareValues(&a.Rank, &b.Rank)
	switch x, y := ranks(&a.Rank), ranks(&b.Rank); {
	case x && !y:
		return -1
	case y && !x:
		return 1
	case !x:
		order = 0
	case strings.HasPrefix(q.Sort, "-"):
		order = -order
	}
	if order != 0 {
		return order
	}
	return cmp.Or(compareValues(&a.Key, &b.Key), strings.Compare(a.Key.Text, b.Key.Text))
}
