package signal

import (
	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

// This file writes a window's attributes.

func (w *window) write() {
	s, n := w.series.total(), w.series.len()
	if w.wants.start {
		w.writeStart()
	}
	if n == 0 {
		w.writeEmpty()
		return
	}
	if w.wants.mean {
		// Rounding must not take the mean outside the samples' range.
		w.Mean.Set(cell.Limit(s.sum/float64(n), s.min, s.max()))
	}
	if w.wants.std && n > 1 {
		w.Std.Set(w.series.std())
		w.HasStd = true
	} else { // or it would describe samples that have left
		spoil(&w.Std, w.wants.std && w.HasStd)
	}
	if w.wants.min {
		w.Min.Set(s.min)
	}
	if w.wants.max {
		w.Max.Set(s.max())
	}
	if w.wants.median {
		w.Median.Set(w.series.median.value())
	}
	if w.wants.sum {
		w.Sum.Set(s.sum)
	}
	if w.wants.count {
		w.Count.Set(int64(n))
	}
	if w.wants.rms {
		w.RMS.Set(w.series.rms())
	}
	if w.wants.samples {
		// The series may change again before the step ends.
		w.written = append(w.written[:0], w.series.live()...)
		w.Samples.Set(w.written)
	}
}

func (w *window) writeStart() {
	var date int64
	switch n := w.series.len(); {
	case w.Span > 0 && w.tumbling:
		date = w.base + int64(w.Opened)
	case w.Span > 0:
		date = w.base + int64(w.now-w.Span)
	case n == 0:
		spoil(&w.Began, true)
		return
	case len(w.Dates) >= n:
		date = w.Dates[len(w.Dates)-n]
	default: // the sample is from before the start was read
		date = w.base + int64(w.series.oldest())
	}
	w.Began.Set(float64(date/1e9) + float64(date%1e9)/1e9)
	w.Began.SetStale(false)
}

// writeEmpty repeats as stale what has no value without samples.
func (w *window) writeEmpty() {
	if w.wants.sum {
		w.Sum.Set(0)
	}
	if w.wants.count {
		w.Count.Set(0)
	}
	spoil(&w.Mean, w.wants.mean)
	spoil(&w.Std, w.wants.std && w.HasStd)
	spoil(&w.Min, w.wants.min)
	spoil(&w.Max, w.wants.max)
	spoil(&w.Median, w.wants.median)
	spoil(&w.RMS, w.wants.rms)
	spoil(&w.Samples, w.wants.samples)
}

func spoil[T agents.Data](out *agents.Out[T], wanted bool) {
	if wanted {
		out.Set(out.Get())
		out.SetStale(true)
	}
}
