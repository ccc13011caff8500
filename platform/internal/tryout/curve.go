package tryout

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

const (
	// maxPoints bounds a curve. One that reaches it is cut into so many stretches, of which each keeps up to five points.
	maxPoints, stretches = 4000, 500
	// maxText bounds the bytes that are kept of a text or a vector.
	maxText = 80
)

// A TryCurve is what a signal did.
type TryCurve struct {
	TrySignal
	Type   string     `json:"type"`
	Points []TryPoint `json:"points"`
}

// A TryPoint is a sample. A vector is given as text.
type TryPoint struct {
	Seconds float64         `json:"t"`
	Value   json.RawMessage `json:"value"`
	Stale   bool            `json:"stale,omitempty"`
}

// A curve gathers a signal's samples in bounded memory. However many they are, it keeps each spike.
type curve struct {
	signal TrySignal
	kind   agents.Type

	// mu is for a run that is given up while a lane still steps.
	mu     sync.Mutex
	points []point
}

type point struct {
	at    time.Duration
	value agents.Value
	stale bool
}

// level is what makes a point stand out among its neighbours.
func (p *point) level() float64 {
	switch v := &p.value; {
	case v.Type == agents.Int:
		return float64(v.Int)
	case v.Type == agents.Bool && v.Bool:
		return 1
	default:
		return v.Float
	}
}

// doubtful reports whether a point is drawn as something other than a level.
func (p *point) doubtful() bool { return p.stale || math.IsNaN(p.value.Float) }

// observe adds a point for a sample, or for a change of quality.
func (c *curve) observe(at time.Duration, value agents.Value, stale, sampled bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := len(c.points); !sampled && n > 0 && c.points[n-1].stale == stale {
		return
	}
	if value.Type == agents.Floats || value.Type == agents.String {
		value.Floats = value.Floats[:min(len(value.Floats), maxText)]
		text := value.String()
		if len(text) > maxText {
			text = strings.ToValidUTF8(text[:maxText], "") + "…"
		}
		value = agents.Value{Type: agents.String, Text: strings.Clone(text)}
	}
	if len(c.points) == maxPoints {
		c.points = thin(c.points)
	}
	c.points = append(c.points, point{at, value, stale})
}

// thin keeps of each stretch its first, least, greatest and last point, and the first that is doubtful.
func thin(points []point) []point {
	width := points[len(points)-1].at/stretches + 1
	kept := make([]point, 0, maxPoints)
	for len(points) > 0 {
		var least, greatest, doubtful, last int
		for i := 1; i < len(points) && points[i].at/width == points[0].at/width; i++ {
			level := points[i].level()
			if level < points[least].level() || math.IsNaN(points[least].level()) {
				least = i
			}
			if level > points[greatest].level() || math.IsNaN(points[greatest].level()) {
				greatest = i
			}
			if points[i].doubtful() && !points[doubtful].doubtful() {
				doubtful = i
			}
			last = i
		}
		chosen := []int{0, least, greatest, doubtful, last}
		slices.Sort(chosen)
		for _, i := range slices.Compact(chosen) {
			kept = append(kept, points[i])
		}
		points = points[last+1:]
	}
	return kept
}

// finish returns the curve, and the time of its last point.
func (c *curve) finish() (result TryCurve, reached time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	result = TryCurve{TrySignal: c.signal, Type: c.kind.String(), Points: make([]TryPoint, len(c.points))}
	for i, p := range c.points {
		result.Points[i], reached = TryPoint{p.at.Seconds(), p.value.AppendJSON(nil), p.stale}, p.at
	}
	return result, reached
}
