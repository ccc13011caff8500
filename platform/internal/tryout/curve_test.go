package tryout

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

func TestALongCurveKeepsItsSpikes(t *testing.T) {
	const samples = 100_000
	c := &curve{kind: agents.Float}
	special := map[int]float64{1234: 50, 60_001: -50, 77_777: math.NaN()}
	for i := range samples {
		value, isSpecial := special[i]
		if !isSpecial {
			value = math.Sin(float64(i))
		}
		c.observe(time.Duration(i)*time.Second, agents.Value{Type: agents.Float, Float: value}, i == 30_003, true)
	}
	result, reached := c.finish()
	if len(result.Points) > maxPoints || reached != (samples-1)*time.Second {
		t.Fatalf("it has %d points, up to %v", len(result.Points), reached)
	}
	for at, want := range map[float64]string{0: "0", 1234: "50", 60_001: "-50", 77_777: `"NaN"`} {
		if !slices.ContainsFunc(result.Points, func(p TryPoint) bool { return p.Seconds == at && string(p.Value) == want }) {
			t.Errorf("%s at %v s is lost", want, at)
		}
	}
	if !slices.ContainsFunc(result.Points, func(p TryPoint) bool { return p.Seconds == 30_003 && p.Stale }) {
		t.Error("the stale sample is lost")
	}
}
