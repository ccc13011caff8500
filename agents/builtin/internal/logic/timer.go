package logic

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

var timerClass = agents.Define[timer]("timer", `Delays the rise and the fall of a bool, like an on-delay and an off-delay timer.`+"\n\n```xml"+`
<agent name="fan" class="timer">
  <input name="burner" attribute="lit"/>
  <parameter name="on">3s</parameter>
  <parameter name="off">2m</parameter>
</agent>
`+"```"+`

The value starts out false. It turns true once `+"`x`"+` has been true for the time `+"`on`"+`, and false once `+"`x`"+` has been
false for the time `+"`off`"+`, even if no further sample comes. With a period, it changes at the next tick.

While `+"`x`"+` is stale, the value stays as it is and the time stands still. The time also stands still
while the agent is stopped, held, or down for 10 s or more.`, agents.HoldsLevels)

type timer struct {
	On    time.Duration    `param:"on" default:"0" doc:"How long x must be true."`
	Off   time.Duration    `param:"off" default:"0" doc:"How long x must be false."`
	X     agents.In[bool]  `input:"x" doc:"The signal."`
	Value agents.Out[bool] `output:"value" doc:"The delayed signal."`
	Level bool             `state:"level"`
	// Differs measures how long x has differed from Level.
	Differs stopwatch `state:"differs"`
	waker
}

func (tm *timer) Start(env agents.Env) error {
	tm.start(env, tm.On, tm.Off)
	tm.Value.Set(tm.Level)
	return nil
}

func (tm *timer) Step(t agents.Tick) error {
	delay, wait := tm.On, untilChange(&tm.X.Input, t)
	if tm.Level {
		delay = tm.Off
	}
	tm.Differs.pass(t.Dt)
	switch x := tm.X.Get(); {
	case !tm.X.Valid():
	case x == tm.Level || tm.Differs.Time >= delay:
		tm.Level, tm.Differs = x, stopwatch{}
	default:
		tm.Differs.Running, wait = true, min(wait, delay-tm.Differs.Time)
	}
	tm.Value.Set(tm.Level)
	tm.wakeIn(t, wait)
	return nil
}
