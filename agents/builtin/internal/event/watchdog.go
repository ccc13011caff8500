package event

import (
	"errors"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/fields"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
)

var watchdogClass = agents.Define[watchdog]("watchdog", `Reports when samples stop coming.`+"\n\n```xml"+`
<agent name="lost" class="watchdog">
  <input name="sensor"/>
  <parameter name="after">30s</parameter>
</agent>
`+"```"+`

`+"`silent`"+` starts out false. It turns true when no sample has come for the time `+"`after`"+`, even if none ever came. It turns
false when a sample comes again. A stale sample does not count, and neither does the topic or ID that came with it.

With a period, the agent checks only at its ticks. The time begins again after the agent was stopped, held, or down for 10 s or more.`, agents.SelfStarting)

type watchdog struct {
	After  time.Duration    `param:"after" required:"true" min:"1ns" doc:"How long a silence must last."`
	Inputs []agents.Input   `input:"*" doc:"The signal, x, of any type. With several, a sample of any one counts."`
	Silent agents.Out[bool] `output:"silent" doc:"Whether samples have stopped; written only on a change."`

	// Heard is the time of the last sample or, before that, of the first step.
	Heard    time.Duration `state:"heard"`
	Watching bool          `state:"watching"`
	Alarm    bool          `state:"alarm"`

	env agents.Env
	// names says which inputs only tell where a sample is from.
	names []bool
}

func (w *watchdog) Bind(s *agents.Shape) error {
	if len(s.Inputs) == 0 {
		return errors.New("it needs an input to watch")
	}
	for i := range s.Inputs {
		s.Inputs[i].Optional, s.Inputs[i].Tolerant = true, true
	}
	return nil
}

func (w *watchdog) Start(env agents.Env) error {
	w.env = env
	for _, in := range env.Shape().Inputs {
		w.names = append(w.names, in.Type == agents.String || fields.NamesDevice(in.Label))
	}
	w.Silent.Set(w.Alarm)
	switch {
	case !w.Watching:
		env.Wake() // only a step can tell the time, and the agent may have joined a running model
	case !w.Alarm:
		env.WakeAt(w.Heard + w.After)
	}
	return nil
}

func (w *watchdog) Step(t agents.Tick) error {
	if !w.Watching {
		w.Heard, w.Watching = t.Elapsed, true
	}
	if !w.Alarm {
		w.Heard = max(w.Heard, t.Resumed) // nobody listened during a gap
	}
	before := w.Heard
	for i := range w.Inputs {
		if in := &w.Inputs[i]; in.Has() && !in.Stale() && (!w.names[i] || !w.staleBeside(in)) {
			w.Heard = max(w.Heard, writtenAt(in, t))
		}
	}
	silent := t.Elapsed-w.Heard >= w.After || w.Alarm && w.Heard == before
	if silent != w.Alarm {
		w.Alarm = silent
		w.Silent.Set(silent)
	}
	if !silent {
		w.env.WakeAt(w.Heard + w.After)
	}
	return nil
}

// staleBeside reports whether a reading that came together with a name is stale.
func (w *watchdog) staleBeside(name *agents.Input) bool {
	for i := range w.Inputs {
		if in := &w.Inputs[i]; !w.names[i] && in.Stale() && in.Time().Equal(name.Time()) {
			return true
		}
	}
	return false
}

// writtenAt returns when an input was written, as a time since the start.
func writtenAt(in *agents.Input, t agents.Tick) time.Duration {
	if in.Fresh() {
		return t.Elapsed
	}
	return t.Elapsed - port.Age(in, t)
}
