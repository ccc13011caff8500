package container

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/lane"
)

// thin keeps, of the samples in each span of time, those that a diagram would miss: for every
// attribute its least, its greatest and its last value. It reuses their memory.
func thin(samples []lane.Sample, span time.Duration) []lane.Sample {
	type extremes struct {
		least, greatest       float64
		lowest, highest, last int
	}
	keep, open := make([]bool, len(samples)), map[string]extremes{}
	for i, s := range samples {
		for _, r := range s.Readings {
			level := levelOf(r.Value)
			e, seen := open[r.Attribute]
			if !seen || level < e.least || e.least != e.least {
				e.least, e.lowest = level, i
			}
			if !seen || level > e.greatest || e.greatest != e.greatest {
				e.greatest, e.highest = level, i
			}
			e.last = i
			open[r.Attribute] = e
		}
		if i+1 == len(samples) || samples[i+1].At.Time/int64(span) != s.At.Time/int64(span) {
			for _, e := range open {
				keep[e.lowest], keep[e.highest], keep[e.last] = true, true, true
			}
			clear(open)
		}
	}
	kept := samples[:0]
	for i, s := range samples {
		if keep[i] {
			kept = append(kept, s)
		}
	}
	return kept
}

// levelOf is zero for text and vectors.
func levelOf(v agents.Value) float64 {
	if v.Bool {
		return 1
	}
	return v.Float + float64(v.Int)
}
