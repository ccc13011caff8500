package fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

// A Collector makes one shard's [Part]. It keeps about twice the rows that were asked for, however many it is given.
type Collector struct {
	question          Question
	key, sort, search string
	// where is nil if every row matches. It reads the columns in names from values.
	where  *condition.Condition
	names  []string
	values condition.Properties
	part   Part
	// last, unless nil, is a row after which none can be among the first.
	last *Row
}

// NewCollector takes the name of the key's column.
func NewCollector(q Question, key string) (*Collector, error) {
	c := &Collector{
		question: q, key: key, sort: cmp.Or(strings.TrimPrefix(q.Sort, "-"), key), search: strings.ToLower(q.Search),
		values: condition.Properties{}, part: Part{TrueCounts: map[string]int{}},
	}
	if q.Where != "" {
		where, err := condition.Compile(q.Where)
		if err != nil {
			return nil, err
		}
		c.where, c.names = where, where.Names()
	}
	return c, nil
}

// Add takes an instance's values, and does not keep the slice.
func (c *Collector) Add(readings []lane.Reading) {
	var row Row
	for i := range readings {
		r := &readings[i]
		if r.Attribute == c.key {
			row.Key = r.Value
		}
		if r.Attribute == c.sort {
			row.Rank = r.Value
		}
		repeated := func(other lane.Reading) bool { return other.Attribute == r.Attribute } // two inputs may read the same
		if r.Value.Bool && r.Attribute != c.key && !slices.ContainsFunc(readings[:i], repeated) {
			c.part.TrueCounts[r.Attribute]++
		}
	}
	c.part.Total++
	if !c.matches(&row.Key, readings) {
		return
	}
	c.part.Matching++
	if c.question.Limit == 0 || c.last != nil && c.question.compare(&row, c.last) > 0 {
		return
	}
	row.Readings = slices.DeleteFunc(slices.Clone(readings), func(r lane.Reading) bool { return r.Value.Type == agents.Unknown })
	c.part.Rows = append(c.part.Rows, row)
	if len(c.part.Rows) >= 2*(c.question.Offset+c.question.Limit) {
		c.part.Rows = c.question.first(c.part.Rows)
		c.last = new(c.part.Rows[len(c.part.Rows)-1])
	}
}

func (c *Collector) matches(key *agents.Value, readings []lane.Reading) bool {
	if c.search != "" && !strings.Contains(strings.ToLower(textOf(key)), c.search) {
		return false
	}
	if c.where == nil {
		return true
	}
	clear(c.values)
	for i := range readings {
		if r := &readings[i]; r.Value.Type != agents.Unknown && slices.Contains(c.names, r.Attribute) {
			c.values[r.Attribute] = textOf(&r.Value)
		}
	}
	return c.where.Holds(c.values)
}

func textOf(v *agents.Value) string {
	if v.Type == agents.String {
		return v.Text
	}
	return v.String()
}

// Part returns the result.
func (c *Collector) Part() Part {
	c.part.Rows = c.question.first(c.part.Rows)
	return c.part
}
