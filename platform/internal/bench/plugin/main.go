// Command plugin is the plugin that the benchmark measures.
package main

import (
	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/plugins"
)

type scale struct {
	Gain  float64             `param:"gain" default:"1.0001" doc:"The factor."`
	X     agents.In[float64]  `input:"x"`
	Value agents.Out[float64] `output:"value"`
}

func (s *scale) Step(agents.Tick) error {
	s.Value.Set(s.X.Get()*s.Gain + 1)
	return nil
}

func main() {
	plugins.Serve(
		agents.Define[scale]("scale", "Multiplies its input, and adds one."),
		agents.Define[stamp]("stamp", "Records the wall time of each step."),
	)
}
