package signal

import (
	"math/rand/v2"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

var noiseClass = agents.Define[noise]("noise", `Writes normally distributed random numbers.`+"\n\n```xml"+`
<agent name="jitter" class="noise" period="100"><parameter name="std">0.2</parameter></agent>
`+"```"+`

The agent needs a period. The numbers depend only on the model's `+"`seed`"+` and the agent's name, so a run can be repeated.`)

type noise struct {
	Mean      float64             `param:"mean" default:"0" doc:"The numbers' mean."`
	Std       float64             `param:"std" default:"1" min:"0" doc:"Their standard deviation."`
	Value     agents.Out[float64] `output:"value" doc:"A new number at each step."`
	Generator *rand.PCG           `state:"generator"`

	random *rand.Rand
}

func (n *noise) Start(env agents.Env) error {
	if n.Generator == nil {
		n.Generator = rand.NewPCG(env.Seed(), env.Seed())
	}
	n.random = rand.New(n.Generator)
	return nil
}

func (n *noise) Step(agents.Tick) error {
	n.Value.Set(n.Mean + float64(n.Std*n.random.NormFloat64()))
	return nil
}
