package fleet_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/fleet"
)

// table spreads the fridges f0 to f999 over three shards. The temperature of fridge i is i % 100, except that f7 has none and f8's is NaN.
func table(t *testing.T, q fleet.Question) fleet.Part {
	t.Helper()
	var parts []fleet.Part
	for shard := range slices.Chunk(rand.New(rand.NewPCG(1, 2)).Perm(1000), 400) {
		c, err := fleet.NewCollector(q, "id")
		if err != nil {
			t.Fatal(err)
		}
		row := make([]lane.Reading, 3)
		for _, i := range shard {
			row[0] = lane.Reading{Attribute: "active", Value: agents.Value{Type: agents.Bool, Bool: i%100 > 97}}
			row[1] = lane.Reading{Attribute: "id", Value: agents.Value{Type: agents.String, Text: fmt.Sprint("f", i)}}
			row[2] = lane.Reading{Attribute: "raw.t", Value: agents.Value{Type: agents.Float, Float: float64(i % 100)}}
			switch i {
			case 7:
				row[2].Value = agents.Value{}
			case 8:
				row[2].Value.Float = math.NaN()
			}
			c.Add(row)
		}
		parts = append(parts, c.Part())
	}
	return q.Join(parts)
}

func TestTable(t *testing.T) {
	for _, c := range []struct {
		fleet.Question
		keys     string
		matching int
	}{
		{fleet.Question{Offset: 8, Limit: 4}, "f8 f9 f10 f11", 1000},
		{fleet.Question{Sort: "-id", Limit: 2}, "f999 f998", 1000},
		{fleet.Question{Sort: "-raw.t", Offset: 9, Limit: 3}, "f999 f98 f198", 1000},
		{fleet.Question{Sort: "raw.t", Offset: 997, Limit: 9}, "f999 f7 f8", 1000},
		{fleet.Question{Sort: "-raw.t", Offset: 997, Limit: 9}, "f900 f7 f8", 1000},
		{fleet.Question{Where: "active", Limit: 3}, "f98 f99 f198", 20},
		{fleet.Question{Where: `raw.t < 1 and id endsWith "00"`, Search: "F3", Limit: 9}, "f300", 1},
		{fleet.Question{Where: "raw.t == nil", Limit: 9}, "f7", 1},
		{fleet.Question{Where: "active"}, "", 20},
		{fleet.Question{Offset: 5000, Limit: 1}, "", 1000},
	} {
		got := table(t, c.Question)
		var keys []string
		for _, row := range got.Rows {
			keys = append(keys, row.Key.Text)
			if row.Readings[1].Value.Text != row.Key.Text {
				t.Errorf("%+v: %s has the values %v", c.Question, row.Key.Text, row.Readings)
			}
		}
		if strings.Join(keys, " ") != c.keys || got.Matching != c.matching || got.Total != 1000 || got.TrueCounts["active"] != 20 {
			t.Errorf("%+v: got %v, %d of %d, and %v", c.Question, keys, got.Matching, got.Total, got.TrueCounts)
		}
	}
}

func TestAWrongQuestionIsExplained(t *testing.T) {
	for want, q := range map[string]fleet.Question{
		`no column "actve"; the columns are id, active`: {Where: "actve"},
		`no column "t"`:   {Sort: "-t"},
		"at character":    {Where: "active >"},
		"at most 100000":  {Offset: 1, Limit: math.MaxInt},
		"not be negative": {Limit: -1},
	} {
		if err := q.Check([]fleet.Column{{Name: "id"}, {Name: "active"}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", q, err, want)
		}
	}
}
