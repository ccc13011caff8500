package event

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

var buttonClass = agents.Define[button](spec.ButtonClass, `Gives a pulse when an operator presses it.`+"\n\n```xml"+`
<agent name="reset" class="button"/>
`+"```"+`

The value is false at the start. After `+"`platform press MODEL/AGENT`"+`, it is true for the time `+"`pulse`"+`. Each press gives
a pulse of its own, after a pause that is at least as long. A reader with a period sees every press if its period
is no longer than the pulse.`, agents.SelfTimed)

type button struct {
	Pulse time.Duration    `param:"pulse" default:"1s" min:"1ms" doc:"How long the value stays true."`
	Value agents.Out[bool] `output:"value" doc:"True during a pulse; written at the start and at each change."`

	// Rises are when the pulses that are still to come begin. They follow from the times of the presses alone,
	// so that a successor repeats them exactly. Last is when the latest begins, or began.
	Rises []time.Duration `state:"rises"`
	Last  time.Duration   `state:"last"`
	Used  bool            `state:"used"`
	// On says that a pulse is under way, which Falls then.
	On      bool          `state:"on"`
	Falls   time.Duration `state:"falls"`
	Written bool          `state:"written"`
	// Unsure says that the pulse may be in the past, as after a failover. The next step is then in the present.
	Unsure bool `state:"unsure"`

	env agents.Env
}

func (*button) Bind(s *agents.Shape) error {
	if s.Period > 0 {
		return errors.New("a button takes no period, because it writes when it is pressed")
	}
	return nil
}

func (b *button) Start(env agents.Env) error {
	b.env = env
	if b.Written {
		b.schedule(b.On)
	} else {
		env.Wake()
	}
	return nil
}

// maxWaiting is how many presses may wait for their pulse before the next is refused.
const maxWaiting = 100

// Refusal implements [spec.Refuser].
func (b *button) Refusal() string {
	if len(b.Rises) < maxWaiting {
		return ""
	}
	return fmt.Sprintf("%d presses are still waiting for their pulse", len(b.Rises))
}

// Operate implements [spec.Operable].
func (b *button) Operate(press spec.Operation) {
	rise := press.At
	if !b.env.Shape().Virtual {
		rise++ // which leaves the press's own instant to the end of a pulse that was drawn out
	}
	if b.On && rise > b.Last+b.Pulse {
		b.Falls = min(b.Falls, press.At)
	}
	if b.Used { // a reader with a period must see the pause too
		rise = max(rise, b.Last+2*b.Pulse)
	}
	b.Rises, b.Last, b.Used = append(b.Rises, rise), rise, true
}

func (b *button) Step(t agents.Tick) error {
	if t.Resumed > 0 { // a press must not wait through a stop
		waiting := len(b.Rises)
		b.Rises = slices.DeleteFunc(b.Rises, func(rise time.Duration) bool { return t.Resumed-rise > spec.OperationLife })
		b.env.Drop(waiting - len(b.Rises))
	}
	// Readers with a period cannot see the past, so a pulse that is mostly over by now is drawn out.
	if late := t.Elapsed - b.Falls; b.Unsure && len(b.Rises) == 0 && late > -b.Pulse/2 && late < spec.OperationLife {
		b.Falls = t.Elapsed + b.Pulse
	}
	was := b.On
	switch {
	case b.On:
		b.On = t.Elapsed < b.Falls
	case len(b.Rises) > 0 && b.Rises[0] <= t.Elapsed:
		b.On, b.Falls, b.Rises = true, t.Elapsed+b.Pulse, b.Rises[1:]
	}
	if b.On != was || !b.Written {
		b.Value.Set(b.On)
	}
	b.Written = true
	b.schedule(b.On && !was)
	return nil
}

// schedule asks for the next step. Begun says that a pulse has just begun, or has just been taken over.
func (b *button) schedule(begun bool) {
	switch b.Unsure = begun && len(b.Rises) == 0 && !b.env.Shape().Virtual; {
	case b.Unsure:
		b.env.CancelWake()
		b.env.Wake()
	case b.On:
		b.env.WakeAt(b.Falls)
	case len(b.Rises) > 0:
		b.env.WakeAt(b.Rises[0])
	}
}
