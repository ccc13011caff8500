package logic

import (
	"errors"
	"math"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
)

var rampClass = agents.Define[ramp]("ramp", `Follows a signal no faster than a given rate.`+"\n\n```xml"+`
<agent name="speed" class="ramp" period="100">
  <input name="target"/>
  <parameter name="rise">5</parameter>
  <parameter name="fall">20</parameter>
</agent>
`+"```"+`

The value starts at the first sample. If you leave out `+"`rise`"+` or `+"`fall`"+`, that direction has no limit. With a period, the
value moves at each tick. Without a period, it starts to move when a sample comes, and is written every 100 ms
until it has reached `+"`x`"+`.

While `+"`x`"+` is stale, NaN or infinite, the value stays where it is, and is stale. It also stands still
while the agent is stopped, held, or down for 10 s or more.`, agents.HoldsLevels)

// rampInterval is the time between the steps of a moving ramp that has no period.
const rampInterval = 100 * time.Millisecond

type ramp struct {
	Rise  float64             `param:"rise" default:"+Inf" min:"0" doc:"The most that the value may rise in a second."`
	Fall  float64             `param:"fall" default:"+Inf" min:"0" doc:"The most that the value may fall in a second."`
	X     agents.In[float64]  `input:"x" doc:"The signal."`
	Value agents.Out[float64] `output:"value" doc:"The limited signal."`

	Started bool    `state:"started"`
	Level   float64 `state:"level"`
	Target  float64 `state:"target"`
	// Slope is the stretch that leads to Level. Counting from its start keeps rounding errors from adding up.
	Slope slope `state:"slope"`
	waker
}

// A slope has left From at Rate a second, and has lasted For.
type slope struct {
	From, Rate float64
	For        time.Duration
}

func (r *ramp) Declare(s *agents.Shape) error {
	if !numeric.Finite(r.Rise) && !numeric.Finite(r.Fall) && len(s.Secrets) == 0 {
		return errors.New(`it needs the parameter "rise" or "fall"`)
	}
	return nil
}

func (r *ramp) Start(env agents.Env) error {
	r.start(env, r.Rise, r.Fall)
	return nil
}

func (r *ramp) Step(t agents.Tick) error {
	x, wait := r.X.Get(), untilChange(&r.X.Input, t)
	good := r.X.Valid() && numeric.Finite(x)
	if !r.Started && good {
		r.Started, r.Level, r.Target = true, x, x
	}
	dt := t.Dt
	if !r.clocked { // the time that has passed belongs to the sample before
		r.move(dt)
		dt = 0
	}
	r.Target = r.Level
	if good {
		r.Target = x
	}
	r.move(dt)
	if r.Level != r.Target && r.Slope.Rate != 0 {
		wait = min(wait, rampInterval)
	}
	if r.Started {
		r.Value.Set(r.Level)
	}
	if !good {
		r.Value.Invalidate()
	}
	r.wakeIn(t, wait)
	return nil
}

// move takes the level towards the target for a time.
func (r *ramp) move(dt time.Duration) {
	rate := r.Rise
	if r.Target < r.Level {
		rate = -r.Fall
	}
	if rate != r.Slope.Rate {
		r.Slope = slope{From: r.Level, Rate: rate}
	}
	r.Slope.For += dt
	way := float64(rate*float64(r.Slope.For)) / float64(time.Second)
	if r.Level == r.Target || !numeric.Finite(rate) || math.Abs(way) >= math.Abs(r.Target-r.Slope.From) {
		r.Level, r.Slope = r.Target, slope{From: r.Target}
	} else {
		r.Level = r.Slope.From + way
	}
}
