package signal

import (
	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
)

var ewmaClass = agents.Define[ewma]("ewma", `Smooths a signal with an exponentially weighted moving average.`+"\n\n```xml"+`
<agent name="smooth" class="ewma">
  <input name="sensor"/>
  <parameter name="alpha">0.1</parameter>
</agent>
`+"```"+`

The average starts at the first sample. Each further sample moves it by the fraction `+"`alpha`"+` of the
difference. NaN or an infinity is passed on, but is left out of the average. With a period, each tick
counts as a sample.`)

type ewma struct {
	Alpha   float64             `param:"alpha" default:"0.2" min:"0" max:"1" doc:"Weight of the newest sample."`
	X       agents.In[float64]  `input:"x" doc:"The signal."`
	Value   agents.Out[float64] `output:"value" doc:"The average."`
	Level   float64             `state:"level"`
	Started bool                `state:"started"`
}

func (e *ewma) Step(agents.Tick) error {
	level := e.X.Get()
	if e.Started && level != e.Level {
		level = float64((1-e.Alpha)*e.Level) + float64(e.Alpha*level)
	}
	if numeric.Finite(level) {
		e.Level, e.Started = level, true
	}
	e.Value.Set(level)
	return nil
}
