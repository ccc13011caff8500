package signal

import (
	"math"
	"math/cmplx"
	"slices"
	"strconv"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

func TestLowpassMatchesSciPy(t *testing.T) {
	a := agenttest.Start(t, lowpassClass, param("cutoff", "0.05"))
	expect(t, feed(a, "value", reference(t, "value")...), reference(t, "butter2_0.05")...)
}

func TestLowpassHasButterworthsGain(t *testing.T) {
	for order := 1; order <= 9; order++ {
		a := agenttest.Start(t, lowpassClass, param("cutoff", "0.1"), param("order", strconv.Itoa(order)))
		impulse := make([]float64, 500)
		impulse[0] = 1
		response := feed(a, "value", impulse...)
		for _, frequency := range []float64{0, 0.05, 0.1, 0.2} {
			var gain complex128
			for i, y := range response {
				gain += cmplx.Rect(y, -2*math.Pi*frequency*float64(i))
			}
			ratio := math.Tan(math.Pi*frequency) / math.Tan(math.Pi*0.1)
			expect(t, []float64{cmplx.Abs(gain)}, 1/math.Hypot(1, math.Pow(ratio, float64(order))))
		}
	}
}

func TestLowpassStaysSettled(t *testing.T) {
	a := agenttest.Start(t, lowpassClass, param("cutoff", "0.4"))
	feed(a, "value", math.MaxFloat64, math.MaxFloat64, math.MaxFloat64)
	feed(a, "value", slices.Repeat([]float64{5}, 2000)...)
	expect(t, feed(a, "value", math.NaN(), 5), math.NaN(), 5)
	a.Update(param("cutoff", "0.01"))
	expect(t, feed(a, "value", 5, 5), 5, 5)
	a.Update(param("order", "5"))
	expect(t, feed(a, "value", 5, 5), 5, 5)
	refuses(t, lowpassClass, "divide the frequency by the sampling rate", param("cutoff", "10"))
}
