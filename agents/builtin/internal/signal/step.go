package signal

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

var stepClass = agents.Define[step]("step", `Jumps from one value to another at a given time.`+"\n\n```xml"+`
<agent name="demand" class="step">
  <parameter name="at">5s</parameter>
  <parameter name="after">80</parameter>
</agent>
`+"```"+`

Without a period, the agent writes at the start and at the jump.`, agents.SelfStarting)

type step struct {
	At     time.Duration       `param:"at" default:"1s" doc:"Time of the jump, from the start."`
	Before float64             `param:"before" default:"0" doc:"The value until the jump."`
	After  float64             `param:"after" default:"1" doc:"The value from the jump on."`
	Value  agents.Out[float64] `output:"value" doc:"The present value."`

	env agents.Env
}

func (s *step) Start(env agents.Env) error {
	s.env = env
	env.CancelWake()
	env.Wake()
	return nil
}

func (s *step) Step(t agents.Tick) error {
	if t.Elapsed >= s.At {
		s.Value.Set(s.After)
		return nil
	}
	s.Value.Set(s.Before)
	s.env.WakeAt(s.At)
	return nil
}
