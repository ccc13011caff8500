package replay

import (
	"bufio"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
)

func TestATraceKeepsTextInOneCellWhateverTheSeparator(t *testing.T) {
	for text, want := range map[string]string{"open": "open", "a;=b": `"a;=b"`, "=b": "'=b", "12": `"12"`, `a,"b"`: `"a,""b"""`} {
		var out strings.Builder
		sample := lane.Sample{Readings: []lane.Reading{{Attribute: "state", Value: agents.Value{Type: agents.String, Text: text}}}}
		trace := tracer{
			out: bufio.NewWriter(&out), header: []string{"time", "valve.state"},
			waiting: []tracedSample{{sample, &traced{columns: map[string]int{"state": 1}}, time.Unix(0, 0).UTC()}},
		}
		if err := trace.flush(1); err != nil || out.String() != "1970-01-01T00:00:00Z,"+want+"\n" {
			t.Errorf("%q gave %q and %v, want the cell %s", text, out.String(), err, want)
		}
	}
}
