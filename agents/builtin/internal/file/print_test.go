package file

import (
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

func TestPrint(t *testing.T) {
	w := startWriter(t, printClass, t.TempDir(), agenttest.RealTime(), agenttest.Input("v", agents.Floats))
	w.row(0, 1.5, "on")
	w.Set("v", []float64{1, 2})
	w.Set("s", "a b\x1b")
	w.Step(time.Second)
	w.expect("out", "1970-01-01T00:00:00Z x=1.5 s=on\n1970-01-01T00:00:01Z s=\"a b\\x1b\" v=[1 2]\n")
}

func TestPrintSharesStandardOutput(t *testing.T) {
	if shape, err := agenttest.Check(printClass, agenttest.Input("x", agents.Float)); err != nil || shape.Writes != "" {
		t.Errorf("it claims %q: %v", shape.Writes, err)
	}
}
