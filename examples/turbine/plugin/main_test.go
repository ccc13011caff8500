package main

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

func TestEngineSettlesAtEachPointOnItsCorrectedFuel(t *testing.T) {
	for _, delta := range []float64{1, 0.6} {
		a := agenttest.Start(t, engine, agenttest.Param("pressure", fmt.Sprint(delta*seaLevel)))
		for _, p := range points {
			a.Set("fuel", delta*p.fuel)
			a.Step(20 * time.Second)
			for name, want := range map[string]float64{"lp": p.lp, "hp": p.hp, "thrust": delta * p.thrust} {
				if got := a.Get(name).Float; math.Abs(got-want) > 0.01 {
					t.Errorf("δ = %v: %s = %v, want %v", delta, name, got, want)
				}
			}
		}
	}
}

func TestSensorFaults(t *testing.T) {
	a := agenttest.Start(t, sensor, agenttest.Param("fault", "low"))
	a.Set("speed", 1000.0)
	if a.Step(time.Second); a.Get("value").Float != 950 {
		t.Errorf("a low sensor reads %v", a.Get("value"))
	}
	a.Update(agenttest.Param("fault", "dead"))
	if a.Step(time.Second); a.Written("value") {
		t.Error("a dead sensor has written")
	}
}
