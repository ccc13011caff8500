package main

import (
	"math"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

func TestTankSettlesWhereOutflowEqualsInflow(t *testing.T) {
	a := agenttest.Start(t, tank, agenttest.Param("drain", "0.1"))
	a.Set("inflow", 0.2)
	for range 1000 {
		a.Step(time.Second)
	}
	a.Resume(a.Save()) // a restart must not spill the water
	a.Step(time.Second)
	if level := a.Get("level").Float; math.Abs(level-4) > 1e-6 {
		t.Errorf("level = %v, want 4", level)
	}
}
