package agents_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

func TestOrdinaryFloatsAreWrittenAsStrconvWritesThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		f := random.NormFloat64() * math.Pow10(random.IntN(13))
		if digits := random.IntN(20); digits < 12 {
			f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'e', digits, 64), 64)
		}
		got := string(agents.Value{Type: agents.Float, Float: f}.Append([]byte("x=")))
		if want := "x=" + strconv.FormatFloat(f, 'f', -1, 64); got != want && math.Abs(f) >= 1e-6 {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
