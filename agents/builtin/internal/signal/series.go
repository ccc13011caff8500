package signal

import (
	"math"
	"time"
)

// A series holds the samples in a window, and summarises them in amortised constant time.
//
// It never subtracts a sample that leaves, so neither rounding errors nor outliers stay behind.
// Instead the samples form two runs. For the newer there is one running summary. For the older
// there is a stack of summaries, each of one sample and all that follow it in that run. When the
// older run is used up, the newer takes its place.
type series struct {
	values queue[float64]
	times  queue[time.Duration]
	older  []summary
	newer  summary
	// median is nil if it is not wanted.
	median *median
}

// A savedSeries restores a series exactly, down to how its sums are rounded.
type savedSeries struct {
	Values []float64
	Times  []time.Duration
	Older  int
}

func newSeries(saved savedSeries, withMedian bool) series {
	var s series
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
	return savedSeries{Values: s.values.live(), Times: s.times.live(), Older: len(s.older)}
}

func (s *series) len() int              { return len(s.values.live()) }
func (s *series) oldest() time.Duration { return s.times.live()[0] }

func (s *series) push(at time.Duration, x float64) {
	s.values.push(x)
	s.times.push(at)
	s.newer.add(x)
	if s.median != nil {
		s.median.push(x)
	}
}

// pop removes the oldest sample.
func (s *series) pop() {
	if len(s.older) == 0 {
		s.age()
	}
	s.older = s.older[:len(s.older)-1]
	s.values.pop()
	s.times.pop()
	if s.median != nil {
		s.median.pop()
	}
}

// age makes the newer run the older one, which must be empty.
func (s *series) age() {
	var tail summary
	values := s.values.live()
	for i := len(values) - 1; i >= 0; i-- {
		tail.add(values[i])
		s.older = append(s.older, tail)
	}
	s.newer = summary{}
}

func (s *series) clear() {
	s.values.clear()
	s.times.clear()
	s.older, s.newer = s.older[:0], summary{}
	if s.median != nil {
		s.median.clear()
	}
}

func (s *series) summary() summary {
	if len(s.older) == 0 {
		return s.newer
	}
	all := s.older[len(s.older)-1]
	if s.newer.n > 0 {
		all.merge(&s.newer)
	}
	return all
}

// A summary describes n samples. Squares is the sum of their squared distances from the mean.
type summary struct{ n, sum, mean, squares, min, max float64 }

func (s *summary) std() float64 {
	if !finite(s.min) || !finite(s.max) {
		return math.NaN()
	}
	return math.Sqrt(s.squares / (s.n - 1))
}

// add is Welford's update.
func (s *summary) add(x float64) {
	if s.n == 0 {
		*s = summary{n: 1, sum: x, mean: x, min: x, max: x}
		return
	}
	s.n++
	delta := x - s.mean
	s.mean += delta / s.n
	s.squares += float64(delta * (x - s.mean))
	s.sum, s.min, s.max = s.sum+x, min(s.min, x), max(s.max, x)
}

// merge is Chan's update, for two summaries that both have samples.
func (s *summary) merge(other *summary) {
	delta, share := other.mean-s.mean, other.n/(s.n+other.n)
	s.squares += other.squares + float64(delta*delta*s.n*share)
	s.mean += float64(delta * share)
	s.n, s.sum, s.min, s.max = s.n+other.n, s.sum+other.sum, min(s.min, other.min), max(s.max, other.max)
}

// A queue keeps its items side by side, and reuses its memory.
type queue[T any] struct {
	items []T
	head  int
}

func (q *queue[T]) live() []T { return q.items[q.head:] }
func (q *queue[T]) pop()      { q.head++ }
func (q *queue[T]) clear()    { q.items, q.head = q.items[:0], 0 }

func (q *queue[T]) push(item T) {
	if len(q.items) == cap(q.items) && 2*q.head >= len(q.items) {
		q.items, q.head = q.items[:copy(q.items, q.live())], 0
	}
	q.items = append(q.items, item)
}
