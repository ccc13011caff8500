package jsonl

import (
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/lines"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/table"
)

// FuzzRead checks that rows come in order, and that their values have the types that the scan found.
func FuzzRead(f *testing.F) {
	f.Add("[\n{\"a\": NaN, \"pos\": {\"x\": [1]}},\n# note\n{\"a\": 9007199254740993, \"b\": \"x\"}\n{\"a\"\n]")
	f.Fuzz(func(t *testing.T, text string) {
		open := func() *lines.Reader { return lines.NewReader(strings.NewReader(text), lines.Position{}) }
		l, err := Scan(open(), Options{})
		if err != nil {
			return
		}
		row := table.Row{Values: make([]agents.Value, len(l.Fields))}
		for r, last := NewReader(open(), l, nil), 0; r.Next(&row) == nil; last = row.At.Line() {
			if row.At.Line() <= last {
				t.Fatalf("line %d follows line %d", row.At.Line(), last)
			}
			for i, v := range row.Values {
				if !row.Void && v.Type != agents.Unknown && v.Type != l.Fields[i].Type {
					t.Errorf("the field %+v has the value %v", l.Fields[i], v)
				}
			}
		}
	})
}
