package event

import (
	"math"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

var sequenceClass = agents.Define[sequence]("sequence", `Detects one event following another.`+"\n\n```xml"+`
<agent name="trip" class="sequence">
  <input name="vibration" attribute="event" as="first"/>
  <input name="hot" attribute="event" as="then"/>
  <parameter name="within">5m</parameter>
</agent>
`+"```"+`

An event is a sample that is true, or a number other than zero. A stale sample or NaN is not an event.
The agent writes true when an event on `+"`then`"+` comes no more than `+"`within`"+` after the latest event on `+"`first`"+`.
It then waits for a new event on `+"`first`"+`. Two events at the same instant do not count as a sequence. With a
period, the agent sees only each input's latest sample at each tick.`)

type sequence struct {
	Within time.Duration      `param:"within" required:"true" doc:"The longest time between the two events."`
	First  agents.In[float64] `input:"first" doc:"The earlier event."`
	Then   agents.In[float64] `input:"then" doc:"The later event."`
	Value  agents.Out[bool]   `output:"value" doc:"True; written only when the sequence occurs."`

	// FirstSeen and ThenSeen are the times of the inputs' latest samples.
	FirstSeen time.Duration `state:"first-seen"`
	ThenSeen  time.Duration `state:"then-seen"`
	// Armed tells whether a first event is waiting, and Since when it came.
	Armed bool          `state:"armed"`
	Since time.Duration `state:"since"`
}

func (s *sequence) Bind(shape *agents.Shape) error {
	for i := range shape.Inputs {
		shape.Inputs[i].Optional = true
	}
	return nil
}

func (s *sequence) Step(t agents.Tick) error {
	first, then := occurred(&s.First, &s.FirstSeen, t), occurred(&s.Then, &s.ThenSeen, t)
	if first && then && s.FirstSeen < s.ThenSeen {
		s.Armed, s.Since, first = true, s.FirstSeen, false
	}
	if then && s.Armed && s.ThenSeen >= s.Since {
		if s.Armed = false; s.ThenSeen-s.Since <= s.Within {
			s.Value.Set(true)
		}
	}
	if first {
		s.Armed, s.Since = true, s.FirstSeen
	}
	return nil
}

// occurred reports whether the input holds an event that is newer than seen, which it moves on.
func occurred(in *agents.In[float64], seen *time.Duration, t agents.Tick) bool {
	if !in.Has() {
		return false
	}
	at := writtenAt(&in.Input, t)
	if !in.Fresh() && at <= *seen {
		return false
	}
	*seen = at
	return in.Valid() && in.Get() != 0 && !math.IsNaN(in.Get())
}
