package control

import (
	"errors"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
)

var pidClass = agents.Define[pid]("pid", `Controls a process with a PID controller.`+"\n\n```xml"+`
<agent name="heater" class="pid" period="100">
  <input name="target" as="setpoint"/>
  <input name="sensor" as="measured" max-age="1s"/>
  <parameter name="kp">2</parameter>
  <parameter name="ki">0.5</parameter>
  <parameter name="min">0</parameter>
  <parameter name="max">100</parameter>
</agent>
`+"```"+`

With e = setpoint − measured, the output is kp × e + ki × ∫e dt − kd × d(measured)/dt, kept between
`+"`min`"+` and `+"`max`"+`. Time is in seconds. For a process that falls as the output rises, make the gains
negative.

- The integral stops growing when the output reaches a limit, so it does not wind up.
- The derivative acts on the measurement, so a new setpoint gives no kick.
- When a gain changes, the integral takes up the difference, so the output does not jump.
- While `+"`ki`"+` is zero there is no integral, so a new gain acts at once. Setting `+"`ki`"+` to zero drops the
  integral, and the output jumps by that much.
- While `+"`enable`"+` is false or an input is stale, the controller is frozen. It repeats its last output,
  and does not integrate. NaN or an infinity freezes it too, and makes the output stale.
- If you connect `+"`track`"+`, the output follows that input while `+"`enable`"+` is false, even if the sensor fails. When
  `+"`enable`"+` turns true, the output goes on from there without a jump. If `+"`ki`"+` is zero, the difference stays as an offset.

A controller without a period does not step while its sensor is silent, and must not integrate that silence afterwards.
It therefore treats a pause between two steps as frozen time if the pause lasts 10 s or more, and is over ten times as long
as the recent pauses. `+"`max-dt`"+` replaces this rule with a fixed limit.`)

type pid struct {
	Kp     float64       `param:"kp" default:"1" doc:"Proportional gain."`
	Ki     float64       `param:"ki" default:"0" doc:"Integral gain, per second."`
	Kd     float64       `param:"kd" default:"0" doc:"Derivative gain, in seconds."`
	Min    float64       `param:"min" default:"-Inf" doc:"The least output."`
	Max    float64       `param:"max" default:"+Inf" doc:"The greatest output."`
	Filter time.Duration `param:"filter" default:"0" doc:"Time constant with which the derivative is smoothed."`
	MaxDt  time.Duration `param:"max-dt" min:"1ns" doc:"The longest time between two steps that is still integrated."`

	Setpoint agents.In[float64]  `input:"setpoint" doc:"The wanted value."`
	Measured agents.In[float64]  `input:"measured" doc:"The process's value."`
	Enable   agents.In[bool]     `input:"enable" optional:"true" doc:"False freezes the controller."`
	Track    agents.In[float64]  `input:"track" optional:"true" doc:"What the output follows while enable is false, such as a manual value."`
	Value    agents.Out[float64] `output:"value" doc:"The output."`

	Last pidState `state:"last"`
	// Running tells whether Last is from the step before, with no freeze in between.
	Running bool `state:"running"`
	// Usual is the length of the recent steps, of which the longer ones count most.
	Usual time.Duration `state:"usual"`
	// Tracked tells whether Last.Output has followed track, so that the integral has yet to match it.
	Tracked bool `state:"tracked"`

	period              time.Duration
	hasEnable, hasTrack bool
	// filter is Filter in seconds. The others remember the length of a step, and the time over which a slope is taken.
	filter   float64
	dt, span inSeconds
}

// inSeconds converts a duration that is mostly the same as the last time.
type inSeconds struct {
	duration time.Duration
	seconds  float64
}

func (s *inSeconds) of(d time.Duration) float64 {
	if d != s.duration {
		s.duration, s.seconds = d, d.Seconds()
	}
	return s.seconds
}

// A pidState is what the controller knew after a step.
type pidState struct {
	Acted                   bool
	Gains                   [3]float64
	Error, Integral, Output float64
	// Slope is the rate of change up to Measured, which was written at Written and read Age ago.
	Slope, Measured float64
	Written         int64
	Age             time.Duration
}

func (p *pid) Declare(*agents.Shape) error {
	var problems []error
	for i, gain := range p.gains() {
		if !numeric.Finite(gain) {
			problems = append(problems, agents.BadParam([]string{"kp", "ki", "kd"}[i], "it must be finite"))
		}
	}
	if ordered := p.Min < p.Max; !ordered {
		problems = append(problems, agents.BadParam("max", "it must be above min, which is %v", p.Min))
	}
	return errors.Join(problems...)
}

// Bind lets a controller in manual work without its sensor, and one in automatic without track.
func (p *pid) Bind(s *agents.Shape) error {
	if !connected(s, "track") {
		return nil
	}
	if !connected(s, "enable") {
		return agents.BadInput("track", `it is followed only while "enable" is false, so connect that too`)
	}
	for i := range s.Inputs {
		in := &s.Inputs[i]
		in.Optional, in.Tolerant = in.Label != "enable", in.Label == "track"
	}
	return nil
}

func connected(s *agents.Shape, label string) bool {
	return slices.ContainsFunc(s.Inputs, func(b agents.Binding) bool { return b.Label == label })
}

func (p *pid) Start(env agents.Env) error {
	shape := env.Shape()
	if err := p.Declare(shape); err != nil {
		return err
	}
	p.period, p.filter = shape.Period, p.Filter.Seconds()
	p.hasEnable, p.hasTrack = connected(shape, "enable"), connected(shape, "track")
	if p.Last.Acted {
		p.retune(&p.Last)
	}
	return nil
}

// retune fits the state to the present parameters.
func (p *pid) retune(last *pidState) {
	if limited := p.limit(last.Output); limited != last.Output {
		last.Output, last.Integral = limited, p.limit(last.Integral)
	}
	switch direct := p.direct(last.Error, last.Slope); {
	case p.Ki == 0 && p.hasTrack && last.Gains[1] == 0:
		// The integral is the offset that tracking has left.
	case p.Ki == 0:
		last.Integral = 0 // nothing would ever work it off
	case last.Gains == p.gains():
	case p.limit(direct+last.Integral) == last.Output:
		// An output that stays at its limit needs no correction, which would only wind the integral up.
	case numeric.Finite(last.Output - direct):
		last.Integral = last.Output - direct
	}
	last.Gains = p.gains()
}

func (p *pid) Hold(bool) error {
	p.Running = false
	return nil
}

func (p *pid) Step(t agents.Tick) error {
	if p.hasTrack && p.Enable.Valid() && !p.Enable.Get() {
		p.follow()
		return nil
	}
	if !p.Setpoint.Valid() || !p.Measured.Valid() || p.hasEnable && (!p.Enable.Valid() || !p.Enable.Get()) {
		p.freeze()
		return nil
	}
	if p.Running = p.advance(t); !p.Running {
		p.Value.Set(p.limit(p.Last.Output))
		p.Value.SetStale(true)
	}
	if t.Dt > 0 {
		p.Usual = max(t.Dt, p.Usual/2)
	}
	return nil
}

func (p *pid) freeze() {
	p.Running = false
	if p.Setpoint.Has() && p.Measured.Has() {
		p.Value.Set(p.limit(p.Last.Output))
	} else { // only with track does it step without them
		p.Value.Invalidate()
	}
}

// follow takes a step in manual.
func (p *pid) follow() {
	p.Running = false
	if !p.Track.Valid() || !numeric.Finite(p.Track.Get()) {
		p.Value.Invalidate()
		return
	}
	p.Last.Output, p.Tracked = p.limit(p.Track.Get()), true
	p.Value.Set(p.Last.Output)
	p.Value.SetStale(false)
}

// advance takes a step in automatic, and writes the output. If that would not be finite, it changes nothing and returns false.
func (p *pid) advance(t agents.Tick) bool {
	s, dt := &p.Last, t.Dt
	measured, written := p.Measured.Get(), int64(t.Elapsed-port.Age(&p.Measured.Input, t))
	slope, age, sampled := s.Slope, s.Age+dt, true
	switch {
	case !p.Running || p.silence(dt):
		dt, slope = p.period, 0
	case age > 0 && (p.period > 0 || written != s.Written):
		slope = (float64(slope*p.filter) + (measured - s.Measured)) / p.span.of(p.Filter+age)
	default: // a step that only the setpoint triggered tells nothing about the slope
		sampled = false
	}
	e := p.Setpoint.Get() - measured
	direct := p.direct(e, slope)
	integral := s.Integral + float64(p.Ki*e*p.dt.of(dt))
	if toMin, toMax := p.Min-direct, p.Max-direct; integral <= toMin || integral >= toMax {
		// The integral may move as far as brings the output to a limit, and always away from one.
		integral = min(max(integral, min(s.Integral, toMin)), max(s.Integral, toMax))
	}
	output := direct + integral
	if p.Tracked {
		output = p.limit(s.Output)
		integral = output - direct
	}
	if !numeric.Finite(direct + integral) {
		return false
	}
	if s.Slope, s.Age = slope, age; sampled {
		s.Measured, s.Written, s.Age = measured, written, 0
	}
	if !s.Acted { // otherwise Start has seen to the gains
		s.Acted, s.Gains = true, p.gains()
	}
	s.Error, s.Integral, s.Output, p.Tracked = e, integral, p.limit(output), false
	p.Value.Set(s.Output)
	return true
}

// silence reports whether a step is so long that the sensor must have been silent.
func (p *pid) silence(dt time.Duration) bool {
	if p.MaxDt > 0 {
		return dt > p.MaxDt
	}
	return p.period == 0 && p.Usual > 0 && dt >= 10*time.Second && dt/10 > p.Usual
}

// direct returns the proportional and derivative terms.
func (p *pid) direct(e, slope float64) float64 { return float64(p.Kp*e) - float64(p.Kd*slope) }
func (p *pid) limit(u float64) float64         { return cell.Limit(u, p.Min, p.Max) }
func (p *pid) gains() [3]float64               { return [3]float64{p.Kp, p.Ki, p.Kd} }
