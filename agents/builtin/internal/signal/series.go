package signal

import (
	"math"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
)

// A series holds the samples in a window, and summarises them in amortised constant time.
//
// It never subtracts a sample that leaves, so neither rounding errors nor outliers stay behind.
// Instead the samples form two runs. For the newer there is one running summary. For the older
// there is a stack of summaries, each of one sample and all that follow it in that run. When the
// older run is used up, the newer takes its place.
type series struct {
	// The samples are those of values and times from first on.
	values []float64
	times  []time.Duration
	first  int
	totals runs[total]
	// spreads and median are nil unless they are wanted.
	spreads *runs[spread]
	median  *median
}

type runs[T total | spread] struct {
	older []T
	newer T
}

// A savedSeries restores a series exactly, down to how its sums are rounded.
type savedSeries struct {
	Values []float64
	Times  []time.Duration
	Older  int
}

func newSeries(saved savedSeries, withStd, withMedian bool) series {
	s := series{totals: runs[total]{newer: noTotal}}
	if withStd {
		s.spreads = new(runs[spread])
	}
	if withMedian {
		s.median = new(median)
	}
	for i := range min(len(saved.Values), len(saved.Times)) {
		s.push(saved.Times[i], saved.Values[i])
		if i+1 == saved.Older {
			s.age()
		}
	}
	return s
}

// save shares memory with the series.
func (s *series) save() savedSeries {
	return savedSeries{Values: s.live(), Times: s.times[s.first:], Older: len(s.totals.older)}
}

func (s *series) live() []float64       { return s.values[s.first:] }
func (s *series) len() int              { return len(s.values) - s.first }
func (s *series) oldest() time.Duration { return s.times[s.first] }
func (s *series) newest() time.Duration { return s.times[len(s.times)-1] }

// slide is pop and push, if those need no more than the totals and the room at hand. It reports whether they did.
func (s *series) slide(at time.Duration, x float64) bool {
	n, older := len(s.values), len(s.totals.older)
	if older == 0 || n >= cap(s.values) || n >= cap(s.times) || s.spreads != nil || s.median != nil {
		return false
	}
	s.values, s.times = s.values[:n+1], s.times[:n+1]
	s.values[n], s.times[n] = x, at
	s.first++
	s.totals.older, s.totals.newer = s.totals.older[:older-1], s.totals.newer.add(x)
	return true
}

func (s *series) push(at time.Duration, x float64) {
	if len(s.values) == cap(s.values) && 2*s.first >= len(s.values) {
		s.values, s.times, s.first = s.values[:copy(s.values, s.live())], s.times[:copy(s.times, s.times[s.first:])], 0
	}
	s.values, s.times = append(s.values, x), append(s.times, at)
	s.totals.newer = s.totals.newer.add(x)
	if s.spreads != nil {
		s.spreads.newer = s.spreads.newer.add(x)
	}
	if s.median != nil {
		s.median.push(x)
	}
}

// pop removes the oldest sample.
func (s *series) pop() {
	if len(s.totals.older) == 0 {
		s.age()
	}
	left := len(s.totals.older) - 1
	s.totals.older = s.totals.older[:left]
	if s.spreads != nil {
		s.spreads.older = s.spreads.older[:left]
	}
	s.first++
	if s.median != nil {
		s.median.pop()
	}
}

// age makes the newer run the older one, which must be empty.
func (s *series) age() {
	tail, totals := noTotal, s.totals.older
	for _, x := range slices.Backward(s.live()) {
		tail = tail.add(x)
		totals = append(totals, tail)
	}
	s.totals = runs[total]{totals, noTotal}
	if s.spreads != nil {
		tail, spreads := spread{}, s.spreads.older
		for _, x := range slices.Backward(s.live()) {
			tail = tail.add(x)
			spreads = append(spreads, tail)
		}
		*s.spreads = runs[spread]{older: spreads}
	}
}

func (s *series) clear() {
	s.values, s.times, s.first = s.values[:0], s.times[:0], 0
	s.totals = runs[total]{s.totals.older[:0], noTotal}
	if s.spreads != nil {
		*s.spreads = runs[spread]{older: s.spreads.older[:0]}
	}
	if s.median != nil {
		s.median.clear()
	}
}

func (s *series) total() total {
	if n := len(s.totals.older); n > 0 {
		return s.totals.older[n-1].merge(s.totals.newer)
	}
	return s.totals.newer
}

func (s *series) std() float64 {
	if all := s.total(); !numeric.Finite(all.min) || !numeric.Finite(all.max()) {
		return math.NaN()
	}
	all := s.spread()
	return math.Sqrt(all.squares / (all.n - 1))
}

func (s *series) rms() float64 {
	if all := s.total(); !numeric.Finite(all.min) || !numeric.Finite(all.max()) {
		return max(math.Abs(all.min), math.Abs(all.max()))
	}
	all := s.spread()
	return math.Hypot(all.mean, math.Sqrt(all.squares/all.n))
}

func (s *series) spread() spread {
	if n := len(s.spreads.older); n > 0 {
		return s.spreads.older[n-1].merge(s.spreads.newer)
	}
	return s.spreads.newer
}

// A total and a spread each summarise some samples. They are small enough to stay in registers.
type (
	// The greatest sample is kept negated, since max takes twice the time of min.
	total struct{ sum, min, negatedMax float64 }
	// squares is the sum of the n samples' squared distances from their mean.
	spread struct{ n, mean, squares float64 }
)

var noTotal = total{min: math.Inf(1), negatedMax: math.Inf(1)}

func (a total) merge(b total) total {
	return total{a.sum + b.sum, min(a.min, b.min), min(a.negatedMax, b.negatedMax)}
}

func (a total) add(x float64) total { return a.merge(total{x, x, -x}) }
func (a total) max() float64        { return -a.negatedMax }

// add is Welford's update.
func (a spread) add(x float64) spread {
	delta := x - a.mean
	mean := a.mean + delta/(a.n+1)
	return spread{a.n + 1, mean, a.squares + float64(delta*(x-mean))}
}

// merge is Chan's update.
func (a spread) merge(b spread) spread {
	if b.n == 0 {
		return a
	}
	delta, share := b.mean-a.mean, b.n/(a.n+b.n)
	return spread{a.n + b.n, a.mean + float64(delta*share), a.squares + b.squares + float64(delta*delta*a.n*share)}
}
