// Package schedule holds the class that switches by the day of the week and the time of day.
package schedule

import (
	"math"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// Classes returns the classes of this package.
func Classes() []agents.Class { return []agents.Class{scheduleClass} }

var scheduleClass = agents.Define[schedule]("schedule", `Is true at given times of the week.`+"\n\n```xml"+`
<agent name="cheap" class="schedule">
  <parameter name="on">Mon-Fri 22:00-06:00; Sat-Sun</parameter>
</agent>
`+"```"+`

The times are in the model's zone. The agent writes at the start and at each change. A range that passes
midnight belongs to the day on which it begins. See [The calendar](calendar.md#schedules).`, agents.SelfStarting)

// dateCheck is how long it may take to notice that the date has been corrected.
const dateCheck = time.Second

type schedule struct {
	On    string           `param:"on" required:"true" doc:"Days, ranges of time, or days and their ranges. Put a semicolon or a new line between entries."`
	Value agents.Out[bool] `output:"value" doc:"Whether the time is within the schedule."`
	// Written tells whether there is a value, and Was which.
	Written bool `state:"written"`
	Was     bool `state:"was"`
	// Resumed is as in the last step's tick.
	Resumed time.Duration `state:"resumed"`

	week    week
	known   phase
	zone    *time.Location
	virtual bool
	env     agents.Env
}

func (s *schedule) Declare(shape *agents.Shape) error {
	if s.zone = shape.Location(); shape.Secret("on") {
		return nil
	}
	return s.parse()
}

func (s *schedule) parse() (err error) {
	if s.week, err = parseWeek(s.On); err != nil {
		return agents.BadParam("on", "%v", err)
	}
	return nil
}

func (s *schedule) Start(env agents.Env) error {
	s.env, s.zone, s.virtual = env, env.Shape().Location(), env.Shape().Virtual
	// In real time, readers may have had a value that the saved state knows nothing of.
	s.Written = s.Written && s.virtual
	env.Wake()
	return s.parse()
}

func (s *schedule) Step(t agents.Tick) error {
	if t.UnixNano < s.known.from || t.UnixNano >= s.known.until {
		s.known = s.week.phaseAt(t.Time().In(s.zone))
	}
	on := s.known.on
	if !s.Written || on != s.Was || t.Resumed != s.Resumed {
		s.Value.Set(on)
	}
	s.Written, s.Was, s.Resumed = true, on, t.Resumed
	wake := agents.Forever
	if s.known.until != math.MaxInt64 {
		wake = t.Elapsed + time.Duration(s.known.until-t.UnixNano)
	}
	if !s.virtual {
		wake = min(wake, t.Elapsed.Truncate(dateCheck)+dateCheck)
	}
	if wake == agents.Forever {
		s.env.CancelWake()
	} else {
		s.env.WakeAt(wake)
	}
	return nil
}

// A phase is a time in which a schedule does not change, in Unix nanoseconds.
type phase struct {
	on          bool
	from, until int64
}

func (w week) phaseAt(t time.Time) phase {
	on, until := w.at(t)
	if until.IsZero() {
		return phase{on, t.UnixNano(), math.MaxInt64}
	}
	return phase{on, t.UnixNano(), until.UnixNano()}
}
