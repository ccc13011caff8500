// A plugin with one class: a water tank that drains through a hole.
package main

import (
	"math"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/plugins"
)

// Tank's tags declare what a model may set, connect and read, and what survives a restart.
type Tank struct {
	Area   float64             `param:"area" default:"1" min:"0.001" doc:"Floor area, in m²."`
	Drain  float64             `param:"drain" default:"0.05" min:"0" doc:"Outflow at a level of 1 m, in m³/s."`
	Inflow agents.In[float64]  `input:"inflow" doc:"In m³/s."`
	Level  agents.Out[float64] `output:"level" doc:"In m."`
	Volume float64             `state:"volume"`
}

var _ agents.Agent = (*Tank)(nil)

// Step advances the tank by the time since its last step.
func (t *Tank) Step(tick agents.Tick) error {
	outflow := t.Drain * math.Sqrt(t.Volume/t.Area)
	t.Volume = max(0, t.Volume+(t.Inflow.Get()-outflow)*tick.Dt.Seconds())
	t.Level.Set(t.Volume / t.Area)
	return nil
}

var tank = agents.Define[Tank]("tank", "Simulates a water tank, which starts empty.")

func main() { plugins.Serve(tank) }
