package signal

import (
	"math"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
)

var lowpassClass = agents.Define[lowpass]("lowpass", `Filters a signal with a Butterworth low-pass filter.`+"\n\n```xml"+`
<agent name="filtered" class="lowpass" period="10">
  <input name="sensor"/>
  <parameter name="cutoff">0.05</parameter>
</agent>
`+"```"+`

This example samples at 100 Hz, so its cutoff is at 5 Hz. The filter starts from zero, and its samples must be evenly
spaced. With a period, each tick counts as a sample. NaN or an infinity is passed on, but is left out of the filter.
A settled filter stays settled when its parameters change.`)

type lowpass struct {
	Cutoff float64             `param:"cutoff" required:"true" doc:"Cutoff frequency as a fraction of the sampling rate, between 0 and 0.5."`
	Order  int                 `param:"order" default:"2" min:"1" max:"32" doc:"The filter's order."`
	X      agents.In[float64]  `input:"x" doc:"The signal."`
	Value  agents.Out[float64] `output:"value" doc:"The filtered signal."`
	// Past holds the last two values that entered each section, and then those that left the last.
	Past [][2]float64 `state:"past"`

	sections []section
}

// A section is a filter of first or second order, with a gain of one at zero frequency.
type section struct{ b0, b1, b2, a1, a2 float64 }

func (l *lowpass) Declare(s *agents.Shape) error {
	if s.Secret("cutoff") {
		return nil
	}
	return l.check()
}

func (l *lowpass) check() error {
	if l.Cutoff > 0 && l.Cutoff < 0.5 {
		return nil
	}
	return agents.BadParam("cutoff", "it must lie between 0 and 0.5, not at %v; divide the frequency by the sampling rate", l.Cutoff)
}

func (l *lowpass) Start(agents.Env) error {
	if err := l.check(); err != nil {
		return err
	}
	l.sections = butterworth(l.Order, l.Cutoff)
	if n := len(l.sections) + 1; len(l.Past) != n {
		var level float64
		if len(l.Past) > 0 {
			level = l.Past[len(l.Past)-1][0]
		}
		l.Past = slices.Repeat([][2]float64{{level, level}}, n)
	}
	return nil
}

// butterworth designs the filter by the bilinear transform, with the best damped section first.
func butterworth(order int, cutoff float64) []section {
	var sections []section
	k := math.Tan(math.Pi * cutoff)
	if order%2 == 1 {
		sections = append(sections, section{b0: k / (k + 1), b1: k / (k + 1), a1: (k - 1) / (k + 1)})
	}
	for pair := order / 2; pair > 0; pair-- {
		damping := float64(2 * k * math.Sin(math.Pi*float64(2*pair-1)/float64(2*order)))
		square := float64(k * k)
		a0 := 1 + damping + square
		sections = append(sections, section{
			b0: square / a0, b1: 2 * square / a0, b2: square / a0,
			a1: 2 * (square - 1) / a0, a2: (1 - damping + square) / a0,
		})
	}
	return sections
}

func (l *lowpass) Step(agents.Tick) error {
	x := l.X.Get()
	if numeric.Finite(x) {
		if x = l.filter(x); !numeric.Finite(x) {
			clear(l.Past)
		}
	}
	l.Value.Set(x)
	return nil
}

func (l *lowpass) filter(x float64) float64 {
	for i, s := range l.sections {
		in, out := l.Past[i], l.Past[i+1]
		l.Past[i] = [2]float64{x, in[0]}
		x = float64(s.b0*x) + float64(s.b1*in[0]) + float64(s.b2*in[1]) - float64(s.a1*out[0]) - float64(s.a2*out[1])
	}
	last := &l.Past[len(l.sections)]
	*last = [2]float64{x, last[0]}
	return x
}
