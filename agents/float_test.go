package agents_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

func TestFloatsAreWrittenAsStrconvWritesThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	check := func(f float64) {
		for _, f := range []float64{f, -f, math.Nextafter(f, 0), math.Nextafter(f, math.Inf(1))} {
			if got, want := string(agents.Value{Type: agents.Float, Float: f}.Append(nil)), strconv.FormatFloat(f, 'f', -1, 64); got != want {
				t.Fatalf("%x is written as %s, want %s", f, got, want)
			}
		}
	}
	for exponent := -12; exponent < 56; exponent++ {
		check(math.Ldexp(1, exponent))
		for range 500 {
			// Few binary digits make ties, and few decimal ones make short forms.
			mantissa := (random.Uint64()>>12 | 1<<52) &^ (1<<random.IntN(52) - 1)
			check(math.Ldexp(float64(mantissa), exponent-52))
			check(float64(1+random.IntN(1e6)) / math.Pow10(random.IntN(6)))
		}
	}
}
