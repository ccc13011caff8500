package container

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/lane"
)

func TestThinningKeepsSpikesAndTheLastValue(t *testing.T) {
	var samples []lane.Sample
	for i := range 200 {
		x := map[int]float64{0: math.NaN(), 37: 9, 60: -4, 150: math.Inf(1)}[i]
		samples = append(samples, lane.Sample{At: lane.Instant{Time: int64(i) * int64(time.Millisecond)}, Readings: []lane.Reading{
			{Attribute: "x", Value: agents.Value{Type: agents.Float, Float: x}},
			{Attribute: "alarm", Value: agents.Value{Type: agents.Bool, Bool: i == 120}},
		}})
	}
	var kept []int64
	for _, s := range thin(samples, 100*time.Millisecond) {
		kept = append(kept, s.At.Time/int64(time.Millisecond))
	}
	if want := []int64{0, 37, 60, 99, 100, 120, 150, 199}; !slices.Equal(kept, want) {
		t.Errorf("kept the samples %v, want %v", kept, want)
	}
}
