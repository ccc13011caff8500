package event

import (
	"time"
	"unicode/utf8"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

var alarmClass = agents.Define[alarm](spec.AlarmClass, `Tells operators of a condition, until one of them acknowledges it.`+"\n\n```xml"+`
<agent name="overheated" class="alarm">
  <input name="hot" attribute="active"/>
  <parameter name="text">The boiler is above 90 °C</parameter>
  <parameter name="priority">1</parameter>
</agent>
`+"```"+`

The alarm becomes active once `+"`x`"+` has been true for the time `+"`for`"+`, and ends when `+"`x`"+` is false. A stale input never
ends it. Its states follow ISA-18.2. Operators use `+"`platform alarms`"+`, `+"`platform ack`"+` and `+"`platform shelve`"+`: see [Alarms](alarms.md).
To [pass it on](alarms.md#pass-alarms-on), read `+"`event`"+` and `+"`text`"+`.`)

type alarm struct {
	Text          string             `param:"text" doc:"What the list of alarms says."`
	Priority      int                `param:"priority" default:"3" min:"1" max:"4" doc:"From 1, the highest, to 4."`
	For           time.Duration      `param:"for" default:"0" doc:"How long x must stay true."`
	X             agents.In[bool]    `input:"x" doc:"The condition."`
	Active        agents.Out[bool]   `output:"active" doc:"Whether the alarm is active, even if it is shelved; written at every step."`
	State         agents.Out[string] `output:"state" doc:"One of normal, unacknowledged, acknowledged, returned (over, but not acknowledged) and shelved; written at every step."`
	Event         agents.Out[bool]   `output:"event" doc:"True when the alarm begins and false when it ends; written only then. If it begins while it is shelved, true waits for the end of the shelving."`
	EventText     agents.Out[string] `output:"text" doc:"The parameter text; written with event."`
	EventPriority agents.Out[int64]  `output:"priority" doc:"The parameter priority; written with event."`

	// Holds tells whether the condition is true, and Began from when.
	Holds bool          `state:"holds"`
	Began time.Duration `state:"began"`
	// On tells whether it is active. Raised is when its latest occurrence began, and Date the date of that.
	On     bool          `state:"on"`
	Raised time.Duration `state:"raised"`
	Date   int64         `state:"date"`
	Unseen bool          `state:"unacknowledged"`
	// It is shelved from ShelvedAt to Until, unless that is zero.
	ShelvedAt time.Duration `state:"shelved"`
	Until     time.Duration `state:"until"`
	// Told is the latest value of Event.
	Told bool `state:"told"`

	env agents.Env
	// idle says that it is known to have asked for no step.
	idle bool
	// It has changed so many times at the time changed.
	changed time.Duration
	turns   uint16
}

// maxAlarmText bounds what each row of a list of alarms repeats.
const maxAlarmText = 500

func (a *alarm) Declare(s *agents.Shape) error {
	switch {
	case s.Secret("text"):
		return agents.BadParam("text", "it is shown to operators, so it cannot come from the environment")
	case utf8.RuneCountInString(a.Text) > maxAlarmText:
		return agents.BadParam("text", "it is longer than %d characters", maxAlarmText)
	}
	return nil
}

// Bind lets a shelving end while the input has no value.
func (*alarm) Bind(s *agents.Shape) error {
	for i := range s.Inputs {
		s.Inputs[i].Optional = true
	}
	return nil
}

func (a *alarm) Start(env agents.Env) error {
	a.env = env
	a.schedule()
	return nil
}

// Operate implements [spec.Operable].
func (a *alarm) Operate(o spec.Operation) {
	switch {
	case o.Verb == spec.Acknowledge && a.Raised <= o.Seen:
		a.Unseen = false
	case o.Verb == spec.Shelve && o.Until > o.At:
		a.ShelvedAt, a.Until = o.At, o.Until
	case o.Verb == spec.Shelve && a.Until != 0:
		a.unshelve(o.At)
	}
}

// unshelve announces an alarm that is still active again, as a new occurrence.
func (a *alarm) unshelve(now time.Duration) {
	a.Until, a.Unseen, a.Raised = 0, a.On, now
}

func (a *alarm) Step(t agents.Tick) error {
	if !a.Holds {
		a.Began = t.Elapsed
	}
	a.Began = max(a.Began, t.Resumed) // nobody saw the condition during a gap
	if a.X.Valid() || a.X.Has() && a.X.Get() {
		a.Holds = a.X.Get()
	}
	was := a.On
	a.On = a.Holds && (was || a.For == 0 || t.Elapsed-a.Began >= a.For)
	if a.On && !was {
		a.Raised, a.Date, a.Unseen = t.Elapsed, t.UnixNano, true
	}
	if a.On != was {
		a.announce(t.Elapsed)
	}
	if a.Until != 0 && t.Elapsed >= a.Until {
		a.unshelve(t.Elapsed)
	}
	a.schedule()
	a.tell()
	a.Active.Set(a.On)
	a.State.Set(a.state())
	if a.On || !a.X.Has() { // an alarm that stands is good to act on, but no news is not good news
		a.Active.SetStale(!a.On)
		a.State.SetStale(!a.On)
	}
	return nil
}

// tell writes true and false in turn. Shelving holds back a beginning but not an end, for which a receiver may be waiting.
// The news is good even if a stale input has raised the alarm, since a sink would not send it otherwise.
func (a *alarm) tell() {
	if a.On == a.Told || a.On && a.Until != 0 {
		return
	}
	a.Told = a.On
	a.Event.Set(a.On)
	a.Event.SetStale(false)
	a.EventText.Set(a.Text)
	a.EventText.SetStale(false)
	a.EventPriority.Set(int64(a.Priority))
	a.EventPriority.SetStale(false)
}

func (a *alarm) announce(now time.Duration) {
	if now != a.changed {
		a.changed, a.turns = now, 0
	}
	if listener, ok := a.env.(spec.AlarmListener); ok {
		listener.AlarmChanged(spec.AlarmChange{Text: a.Text, Priority: a.Priority, Active: a.On, At: now, Turn: a.turns})
	}
	a.turns++
}

func (a *alarm) schedule() {
	pending, wasIdle := a.Holds && !a.On, a.idle
	switch a.idle = !pending && a.Until == 0; {
	case pending && (a.Until == 0 || a.Began+a.For < a.Until):
		a.env.WakeAt(a.Began + a.For)
	case a.Until != 0:
		a.env.WakeAt(a.Until)
	case !wasIdle:
		a.env.CancelWake()
	}
}

func (a *alarm) state() string {
	switch {
	case a.Until != 0:
		return spec.Shelved
	case a.On && a.Unseen:
		return spec.Unacknowledged
	case a.On:
		return spec.Acknowledged
	case a.Unseen:
		return spec.Returned
	}
	return spec.Normal
}

// Alarm implements [spec.Alarmer].
func (a *alarm) Alarm() spec.Alarm {
	return spec.Alarm{State: a.state(), Text: a.Text, Priority: a.Priority, Since: a.Date, Raised: a.Raised, ShelvedAt: a.ShelvedAt, Until: a.Until}
}
