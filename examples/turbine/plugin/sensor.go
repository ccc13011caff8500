package main

import "github.com/tsdlplatform/tsdl-platform/agents"

// Sensor passes a speed on, with whatever fault it has been given.
type Sensor struct {
	Fault string              `param:"fault" default:"none" enum:"none low dead" doc:"A low sensor reads 5% too little, and a dead one writes nothing."`
	Speed agents.In[float64]  `input:"speed" doc:"The true speed."`
	Value agents.Out[float64] `output:"value" doc:"The measured speed."`
}

var _ agents.Agent = (*Sensor)(nil)

// Step takes one measurement.
func (s *Sensor) Step(agents.Tick) error {
	switch s.Fault {
	case "none":
		s.Value.Set(s.Speed.Get())
	case "low":
		s.Value.Set(0.95 * s.Speed.Get())
	}
	return nil
}

var sensor = agents.Define[Sensor]("sensor", "Measures a speed, and can be made to fail.")
