package signal

import (
	"math"
	"math/cmplx"
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
)

var fftClass = agents.Define[fft]("fft", `Gives the spectrum of a block of samples.`+"\n\n```xml"+`
<agent name="spectrum" class="fft">
  <input name="probe" attribute="samples"/>
  <parameter name="rate">2560</parameter>
</agent>
`+"```"+`

A block may have any number n of samples. It gives n/2 + 1 amplitudes, and amplitude number k belongs to the
frequency k × `+"`rate`"+` / n. Number 0 is the mean. A sine of amplitude 1 at one of these frequencies gives 1.
A sine halfway between two of them shows 15% less with the taper `+"`hann`"+`, and 36% less with `+"`none`"+`.

The peak is the highest amplitude above the frequency zero, so an offset of the signal is never the peak.
A block that is empty, or holds NaN or an infinity, makes the attributes stale.`)

type fft struct {
	Rate       float64               `param:"rate" required:"true" min:"1e-12" max:"1e12" doc:"Samples a second."`
	Taper      string                `param:"taper" enum:"hann none" default:"hann" doc:"How the block is faded at its ends."`
	Samples    agents.In[[]float64]  `input:"samples" doc:"The block, evenly spaced in time."`
	Amplitudes agents.Out[[]float64] `output:"amplitudes" doc:"The one-sided spectrum."`
	Frequency  agents.Out[float64]   `output:"frequency" doc:"The frequency of the peak, in hertz."`
	Amplitude  agents.Out[float64]   `output:"amplitude" doc:"The amplitude of the peak."`

	amplitudes []float64
}

// analysers spares each key of a fleet the tables of its own.
var analysers = sync.Pool{New: func() any { return new(analyser) }}

// An analyser holds the tables and buffers for blocks of one length.
type analyser struct {
	transform     func(block []float64) []complex128
	hann, tapered []float64
}

func (a *analyser) fit(n int) {
	if len(a.hann) == n {
		return
	}
	*a = analyser{transform: newTransform(n), hann: make([]float64, n), tapered: make([]float64, n)}
	for i := range a.hann {
		a.hann[i] = 1 - math.Cos(2*math.Pi*float64(i)/float64(n)) // its mean is 1
	}
}

func (f *fft) Step(agents.Tick) error {
	block := f.Samples.Get()
	n := len(block)
	if n == 0 || slices.ContainsFunc(block, func(x float64) bool { return !numeric.Finite(x) }) {
		f.Amplitudes.Invalidate()
		f.Frequency.Invalidate()
		f.Amplitude.Invalidate()
		return nil
	}
	a := analysers.Get().(*analyser)
	defer analysers.Put(a)
	a.fit(n)
	// leak is what the taper moves from the signal's offset to the first frequency.
	var leak float64
	if f.Taper == "hann" && n > 2 {
		for i, x := range block {
			a.tapered[i], leak = x*a.hann[i], leak-float64(x/2)
		}
		block = a.tapered
	}
	f.amplitudes = f.amplitudes[:0]
	peak, highest := 0, 0.0
	for k, c := range a.transform(block) {
		scale := 2 / float64(n)
		if k == 0 || 2*k == n { // these have no mirror image
			scale /= 2
		}
		amplitude := scale * cmplx.Abs(c)
		f.amplitudes = append(f.amplitudes, amplitude)
		if k == 1 {
			amplitude = scale * cmplx.Abs(c-complex(leak, 0))
		}
		if k > 0 && amplitude > highest {
			peak, highest = k, amplitude
		}
	}
	f.Amplitudes.Set(f.amplitudes)
	f.Frequency.Set(float64(peak) * f.Rate / float64(n))
	f.Amplitude.Set(highest)
	return nil
}
