package event

import (
	"errors"
	"math"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

var thresholdClass = agents.Define[threshold]("threshold", `Tells whether a signal is beyond a limit, with hysteresis and a delay.`+"\n\n```xml"+`
<agent name="hot" class="threshold">
  <input name="boiler"/>
  <parameter name="above">90</parameter>
  <parameter name="hysteresis">5</parameter>
  <parameter name="for">30s</parameter>
</agent>
`+"```"+`

Give either `+"`above`"+` or `+"`below`"+`. `+"`active`"+` turns true once the signal has been beyond the limit for the time `+"`for`"+`, even if no
further sample comes. With a period, that happens at the next tick. It turns false when the signal is back inside the limit
by at least `+"`hysteresis`"+`. To tell operators, connect `+"`active`"+` to an `+"`alarm`"+`.

The time `+"`for`"+` begins again after the agent was stopped, held, or down for 10 s or more. A NaN counts as a repeat of the sample
before it.`)

type threshold struct {
	Above      *float64           `param:"above" doc:"The upper limit."`
	Below      *float64           `param:"below" doc:"The lower limit."`
	Hysteresis float64            `param:"hysteresis" default:"0" min:"0" doc:"How far the signal must come back inside the limit."`
	For        time.Duration      `param:"for" default:"0" doc:"How long the signal must stay beyond the limit."`
	X          agents.In[float64] `input:"x" doc:"The signal."`
	Active     agents.Out[bool]   `output:"active" doc:"Whether the limit has been passed; written at every step."`
	Event      agents.Out[bool]   `output:"event" doc:"The same as active, but written only when it changes."`

	// Beyond tells whether the signal is beyond the limit, and Since from when.
	Beyond bool          `state:"beyond"`
	Since  time.Duration `state:"since"`
	Alarm  bool          `state:"alarm"`

	env agents.Env
	// limit is Above or Below, whose pointers would cost each key of a fleet a miss of the cache.
	limit float64
}

func (th *threshold) Declare(s *agents.Shape) error {
	switch above, below := th.Above != nil || s.Secret("above"), th.Below != nil || s.Secret("below"); {
	case above && below:
		return agents.BadParam("below", `give either "above" or "below"; a band takes two agents`)
	case !above && !below:
		return errors.New(`it needs the parameter "above" or "below"`)
	case th.Above != nil && math.IsNaN(*th.Above), th.Below != nil && math.IsNaN(*th.Below):
		return errors.New("the limit is NaN, which nothing can exceed")
	}
	return nil
}

func (th *threshold) Start(env agents.Env) error {
	if th.env = env; th.Above != nil {
		th.limit = *th.Above
	} else if th.Below != nil {
		th.limit = *th.Below
	}
	if th.pending() {
		env.WakeAt(th.Since + th.For)
	}
	return nil
}

func (th *threshold) pending() bool { return th.Beyond && !th.Alarm }

func (th *threshold) Step(t agents.Tick) error {
	wasActive, wasPending := th.Alarm, th.pending()
	if x := th.X.Get(); !math.IsNaN(x) {
		th.Beyond = th.exceeds(x)
	}
	if !wasPending && th.Beyond == wasActive { // as nearly always
		th.Since = max(t.Elapsed, t.Resumed)
		th.Active.Set(wasActive)
		return nil
	}
	if !wasPending {
		th.Since = t.Elapsed
	}
	began := th.Since
	th.Since = max(th.Since, t.Resumed) // nobody saw the signal during a gap
	th.Alarm = th.Beyond && (wasActive || th.For == 0 || t.Elapsed-th.Since >= th.For)
	switch {
	case th.pending() && (!wasPending || th.Since != began):
		th.env.WakeAt(th.Since + th.For)
	case wasPending && !th.pending():
		th.env.CancelWake()
	}
	th.Active.Set(th.Alarm)
	if th.Alarm != wasActive {
		th.Event.Set(th.Alarm)
	}
	return nil
}

// exceeds tests x against the limit, which an active alarm moves inwards.
func (th *threshold) exceeds(x float64) bool {
	var margin float64
	if th.Alarm {
		margin = th.Hysteresis
	}
	if th.Above != nil {
		return x > th.limit-margin
	}
	return x < th.limit+margin
}
