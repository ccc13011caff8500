package file

import (
	"math"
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

func TestPrintRounds(t *testing.T) {
	w := startWriter(t, printClass, t.TempDir(), agenttest.Param("digits", "2"), agenttest.Input("v", agents.Floats))
	w.Set("v", []float64{-0.001, 2.999, 1e308, math.Inf(-1), math.NaN()})
	w.row(0, 1.23456, "0.123")
	w.expect("out", "0 x=1.23 s=0.123 v=[0 3 1e+308 -Inf NaN]\n")
}

func TestPrintSharesStandardOutput(t *testing.T) {
	if shape, err := agenttest.Check(printClass, agenttest.Input("x", agents.Float)); err != nil || shape.Writes != "" {
		t.Errorf("it claims %q: %v", shape.Writes, err)
	}
}
