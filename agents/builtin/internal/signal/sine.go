package signal

import (
	"math"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

var sineClass = agents.Define[sine]("sine", `Writes a sine wave.`+"\n\n```xml"+`
<agent name="wave" class="sine" period="10"><parameter name="frequency">0.5</parameter></agent>
`+"```"+`

The value is offset + amplitude × sin(2π × frequency × t + phase), where t is the time since the
start. The agent needs a period.`)

type sine struct {
	Amplitude float64             `param:"amplitude" default:"1" doc:"Height of a peak above the offset."`
	Frequency float64             `param:"frequency" default:"1" min:"0" doc:"Cycles a second."`
	Offset    float64             `param:"offset" default:"0" doc:"The wave's mean."`
	Phase     float64             `param:"phase" default:"0" doc:"Angle at the start, in radians."`
	Value     agents.Out[float64] `output:"value" doc:"The wave."`
}

func (s *sine) Step(t agents.Tick) error {
	// Leaving out the whole cycles keeps the angle accurate in a long run.
	_, cycle := math.Modf(float64(s.Frequency * t.Elapsed.Seconds()))
	s.Value.Set(s.Offset + float64(s.Amplitude*math.Sin(float64(2*math.Pi*cycle)+s.Phase)))
	return nil
}
