package logic

import (
	"math"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
)

var totalClass = agents.Define[total]("total", `Adds up a rate, a meter's readings or samples.`+"\n\n```xml"+`
<agent name="hours" class="total" period="1s">
  <input name="pump" attribute="running"/>
  <input name="serviced" as="reset"/>
  <parameter name="per">1h</parameter>
</agent>
`+"```"+`

`+"`mode`"+` says what the input `+"`x`"+` is:

- A `+"`rate`"+` is integrated over time, and holds from one sample to the next. With `+"`per`"+` at `+"`1h`"+`, kilowatts give
  kilowatt-hours, and a bool gives run hours. Nothing is added while `+"`x`"+` is stale or NaN, or while the agent is stopped,
  held, or down for 10 s or more. If the sensor can fall silent, give the input a `+"`max-age`"+`.
- A `+"`counter`"+` is a meter's reading. The total is how far it has risen since the first reading, also across a time without readings.
- In a `+"`sum`"+`, each sample that is not stale or NaN is added.

When `+"`reset`"+` turns true, the total is copied to `+"`last`"+` and begins again at zero. A sample at that same
instant still counts towards `+"`last`"+`. An update keeps the total, so a new `+"`mode`"+` or `+"`per`"+` applies from then on.

Without a period, the value is written at each sample. While a rate other than zero holds and no sample comes, it is also
written once in every `+"`per`"+`, but at most once a minute. To see a rate's total grow more often, give the agent a period.
It then reads its inputs only at its ticks, so `+"`reset`"+` must stay true for a whole period. A counter and a sum ignore a period.

If a counter's reading falls, the agent decides what has happened:

- A fall by half of `+"`wrap`"+` or more is a roll-over.
- Any other fall by more than a tenth is a restart of the meter from zero.
- A smaller fall is jitter. Nothing is added until the meter has passed its earlier reading.
- Many meters read zero while they start up. A reading of zero or less is therefore ignored if the meter then comes back to within
  a tenth of its earlier reading, unless it could have counted that far from zero at twice its latest rise.

A counter's reading is late if its [own time](payloads.md#a-devices-own-time) is before that of a reading already counted.
The newer reading included it, so it writes nothing, and is counted as `+"`late`"+`. If three late readings in a row come at the pace
of their times, the meter's clock must have been set back, and the agent goes on from the third.

An input that reads all attributes does not get `+"`rise`"+`, unless a formula names it.`, agents.HoldsLevels)

// minRefresh is the least time after which a total without a period steps by itself.
const minRefresh = time.Minute

type total struct {
	Mode  string              `param:"mode" enum:"rate counter sum" default:"rate" doc:"Whether x is a rate, the reading of a meter, or an amount."`
	Per   time.Duration       `param:"per" default:"1s" min:"1ns" doc:"The unit of time of a rate, such as 1h for litres an hour."`
	Wrap  float64             `param:"wrap" min:"0" doc:"The reading at which a counter is back at zero, such as 65536."`
	X     agents.In[float64]  `input:"x" doc:"The rate, reading or amount."`
	Reset agents.In[bool]     `input:"reset" optional:"true" doc:"Begins a new total when it turns true."`
	Value agents.Out[float64] `output:"value" doc:"The total, which is stale while x is."`
	Last  agents.Out[float64] `output:"last" doc:"The total at the latest reset, or zero. It is written only then, and is never stale."`
	Rise  agents.Out[float64] `output:"rise" doc:"What a counter's reading has added to the total. It is written for each good reading but the first."`

	// The total is Sum and what Held has added.
	Sum   sum          `state:"sum"`
	Held  heldRate     `state:"held"`
	Meter meter        `state:"meter"`
	Order readingOrder `state:"order"`
	// Seen is when the latest sample was written.
	Seen time.Duration `state:"seen"`
	// Armed tells whether reset has been seen not to be true, so that it can rise.
	Armed bool `state:"armed"`
	waker

	hasReset bool
}

// A heldRate has been the same For some time. That time is exact, however many steps it took.
type heldRate struct {
	Rate     float64
	Per, For time.Duration
}

func (h heldRate) amount() float64 {
	if h.Rate == 0 {
		return 0
	}
	return float64(h.Rate*float64(h.For)) / float64(h.Per)
}

// A sum keeps what rounding has Lost, so that small amounts still count beside a large one (Neumaier).
type sum struct{ Rounded, Lost float64 }

func (s *sum) add(x float64) {
	next := s.Rounded + x
	switch {
	case !numeric.Finite(next):
		return
	case math.Abs(s.Rounded) >= math.Abs(x):
		s.Lost += s.Rounded - next + x
	default:
		s.Lost += x - next + s.Rounded
	}
	s.Rounded = next
}

func (tl *total) Declare(s *agents.Shape) error {
	if tl.Mode != "rate" {
		s.Period = 0
	}
	for i, a := range s.Attributes {
		s.Attributes[i].ByName = a.Name == "rise"
	}
	switch {
	case !numeric.Finite(tl.Wrap):
		return agents.BadParam("wrap", "it must be finite")
	case tl.Wrap != 0 && tl.Mode != "counter":
		return agents.BadParam("wrap", `only a counter wraps; set "mode" to counter`)
	}
	return nil
}

func (tl *total) Bind(s *agents.Shape) error {
	for i := range s.Inputs {
		s.Inputs[i].Optional, s.Inputs[i].Tolerant = true, s.Inputs[i].Label == "reset"
	}
	return nil
}

func (tl *total) Start(env agents.Env) error {
	tl.start(env, tl.Mode, tl.Per)
	if tl.Mode != "counter" {
		tl.Meter, tl.Order = meter{}, readingOrder{}
	}
	tl.hasReset = connected(env.Shape(), "reset")
	tl.Armed = tl.Armed && tl.hasReset
	tl.Last.Set(0)
	return nil
}

func (tl *total) Step(t agents.Tick) error {
	x, isNew, wait := tl.X.Get(), tl.takeSample(t), agents.Forever
	good := tl.X.Valid() && numeric.Finite(x)
	tl.Held.For += tl.heldTime(t)
	var rate float64
	late := false
	switch {
	case !good:
	case tl.Mode == "rate":
		rate = x
	case tl.Mode == "sum" && isNew:
		tl.Sum.add(x)
	case tl.Mode == "counter" && isNew && !tl.X.Stale(): // a fallback is no reading
		late = !tl.count(x, t)
	}
	if rate != tl.Held.Rate || tl.Per != tl.Held.Per {
		tl.Sum.add(tl.Held.amount())
		tl.Held = heldRate{Rate: rate, Per: tl.Per}
	}
	value := tl.Sum.Rounded + (tl.Sum.Lost + tl.Held.amount())
	if tl.takeReset() {
		tl.Last.Set(value)
		tl.Last.SetStale(false) // a sensor that is away just now must not cost the day's report
		value, tl.Sum, tl.Held.For = 0, sum{}, 0
	} else if late {
		return nil // the present total does not belong to the reading's time
	}
	tl.Value.Set(value)
	if !numeric.Finite(x) {
		tl.Value.SetStale(true)
	}
	if tl.Mode == "rate" {
		wait = untilChange(&tl.X.Input, t)
	}
	if rate != 0 {
		wait = min(wait, max(tl.Per, minRefresh))
	}
	tl.wakeIn(t, wait)
	return nil
}

// count adds a counter's reading, and reports false if it was too late for that.
func (tl *total) count(x float64, t agents.Tick) bool {
	if tl.X.HasOwnTime() && !tl.Order.admit(datedReading{X: x, Date: t.UnixNano, Came: t.Elapsed}) {
		tl.env.Late(1)
		return false
	}
	known := tl.Meter.Known
	rise := tl.Meter.read(x, tl.Wrap)
	if tl.Sum.add(rise); known {
		tl.Rise.Set(rise)
	}
	return true
}

// takeSample reports whether x has been written since the last step. A delayed input is never fresh.
func (tl *total) takeSample(t agents.Tick) bool {
	written := t.Elapsed - port.Age(&tl.X.Input, t)
	isNew := tl.X.Fresh() || tl.X.Has() && written > tl.Seen
	if isNew {
		tl.Seen = written
	}
	return isNew
}

// heldTime returns how much of the time since the last step had the held rate. An input that turns stale
// gives a step at once, so only its max-age can have ended that time earlier.
func (tl *total) heldTime(t agents.Tick) time.Duration {
	if tl.Held.Rate == 0 {
		return 0
	}
	if left := lifeLeft(&tl.X.Input, t); left < 0 && -left <= t.Dt {
		return t.Dt + left
	}
	return t.Dt
}

// takeReset reports whether reset has risen. One that is true from the start has not.
func (tl *total) takeReset() bool {
	if !tl.hasReset || tl.Reset.Has() && !tl.Reset.Valid() {
		return false
	}
	risen := tl.Armed && tl.Reset.Get()
	tl.Armed = !tl.Reset.Get()
	return risen
}
