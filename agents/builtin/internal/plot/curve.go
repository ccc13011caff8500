package plot

import (
	"math"
	"slices"
)

const (
	// stretches is about the width of the diagram in points.
	stretches = 800
	// maxPoints leaves room beyond the five points that thinning keeps of each stretch.
	maxPoints = 6 * stretches
	// maxValue keeps the arithmetic of the axes from overflowing.
	maxValue = 1e100
)

// A curve is the samples of one input, in order of time. A value of NaN starts a gap.
type curve struct {
	Label string
	// Steps draws each value as held until the next.
	Steps         bool
	Times, Values []float64
}

func (c curve) clone() curve {
	c.Times, c.Values = slices.Clone(c.Times), slices.Clone(c.Values)
	return c
}

func (c *curve) inGap() bool { return len(c.Values) == 0 || math.IsNaN(c.Values[len(c.Values)-1]) }

func (c *curve) endsAt(v float64) bool { return len(c.Values) > 0 && c.Values[len(c.Values)-1] == v }

func (c *curve) add(t, v float64) {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		if c.inGap() {
			return
		}
		v = math.NaN()
	}
	if len(c.Times) >= maxPoints {
		c.thin()
	}
	c.Times, c.Values = append(c.Times, t), append(c.Values, min(max(v, -maxValue), maxValue))
}

// thin divides the curve's time into equal stretches, and keeps what can be seen of each: its
// first, last, lowest and highest point, and one gap.
func (c *curve) thin() {
	start := c.Times[0]
	width := max((c.Times[len(c.Times)-1]-start)/stretches, 1e-9)
	stretch := func(i int) int { return int((c.Times[i] - start) / width) }
	kept := 0
	for first, next := 0, 0; first < len(c.Times); first = next {
		low, high, gap := first, first, first
		for ; next < len(c.Times) && stretch(next) == stretch(first); next++ {
			v := c.Values[next]
			if math.IsNaN(v) {
				gap = next
				continue
			}
			// The comparisons are negated so that any number replaces a gap.
			if !(v >= c.Values[low]) {
				low = next
			}
			if !(v <= c.Values[high]) {
				high = next
			}
		}
		keep := []int{first, low, high, gap, next - 1}
		slices.Sort(keep)
		for _, i := range slices.Compact(keep) {
			c.Times[kept], c.Values[kept] = c.Times[i], c.Values[i]
			kept++
		}
	}
	c.Times, c.Values = c.Times[:kept], c.Values[:kept]
}
