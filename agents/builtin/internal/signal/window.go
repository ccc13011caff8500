package signal

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

var windowClass = agents.Define[window]("window", `Calculates statistics of the latest samples.`+"\n\n```xml"+`
<agent name="hour" class="window">
  <input name="sensor"/>
  <parameter name="span">1h</parameter>
</agent>
`+"```"+`

Give either `+"`size`"+`, which is a number of samples, or `+"`span`"+`, which is a time. With a period, each tick counts as a sample.

A *sliding* window holds the latest samples. It writes at each sample, even before it is full. A sample leaves when its age
reaches `+"`span`"+`. If no sample has come for a tenth of the span, the window also writes whenever a sample leaves.
When it is empty, `+"`count`"+` and `+"`sum`"+` are 0, and the other attributes are stale.

A *tumbling* window writes when it is full, and then starts empty. Its spans follow one another from the
first sample on, and a span without samples writes nothing. With `+"`align`"+`, spans follow [the calendar](calendar.md#windows),
so that `+"`1d`"+` is a day from midnight to midnight. When a run ends because its files have ended, the unfinished span is written too.

- Spans use the samples' [own times](payloads.md#windows), if they have any.
- A stale sample is left out of the statistics, and is counted as skipped. A sliding window still writes, so that its readers learn of the stale input.
  A tumbling window's result is good if it has any good sample.
- A NaN makes the statistics NaN for as long as it is in the window.
- `+"`samples`"+` is written only if an agent reads it. In virtual time, the same holds for every attribute.
- An input that reads all attributes does not get `+"`rms`"+` and `+"`start`"+`, unless a formula names them.`)

type window struct {
	Size   int           `param:"size" min:"1" max:"10000000" doc:"Length of the window, in samples."`
	Span   time.Duration `param:"span" min:"1ns" doc:"Length of the window, in time."`
	Mode   string        `param:"mode" default:"sliding" enum:"sliding tumbling" doc:"A sliding window moves on with each sample. A tumbling window starts empty after each write."`
	Late   time.Duration `param:"late" doc:"How long a tumbling span waits for delayed samples, measured by the samples' own times. Samples that come after that are left out, and counted as late."`
	Align  bool          `param:"align" default:"false" doc:"Whether tumbling spans count from midnight in the model's zone."`
	Offset time.Duration `param:"offset" doc:"How long after midnight aligned spans begin."`
	Warmup int64         `param:"warmup" default:"1" min:"1" doc:"Samples needed for the first write."`
	Every  int64         `param:"every" default:"1" min:"1" doc:"After its first write, a sliding window writes at each n-th sample."`
	Limit  int           `param:"limit" default:"1000000" min:"1" max:"10000000" doc:"The most samples that a span holds. Beyond it, the oldest count as dropped."`

	X       agents.In[float64]    `input:"x" doc:"The signal."`
	Mean    agents.Out[float64]   `output:"mean" doc:"The mean."`
	Std     agents.Out[float64]   `output:"std" doc:"The sample standard deviation (n-1). It needs at least two samples."`
	Min     agents.Out[float64]   `output:"min" doc:"The least sample."`
	Max     agents.Out[float64]   `output:"max" doc:"The greatest sample."`
	Median  agents.Out[float64]   `output:"median" doc:"The median."`
	Sum     agents.Out[float64]   `output:"sum" doc:"The sum."`
	Count   agents.Out[int64]     `output:"count" doc:"The number of samples."`
	Samples agents.Out[[]float64] `output:"samples" doc:"The samples, oldest first."`
	RMS     agents.Out[float64]   `output:"rms" doc:"The root mean square."`
	Began   agents.Out[float64]   `output:"start" doc:"When the span began, in seconds since 1970. With a size, it is the time of the oldest sample."`

	// Seen counts all samples so far, and Opened is when the present tumbling span began.
	Seen   int64         `state:"seen"`
	Opened time.Duration `state:"opened"`
	Saved  savedSeries   `state:"series"`
	// Omitted counts the stale samples since a tumbling window last wrote.
	Omitted int `state:"omitted"`
	// Review is when a sliding span next looks for samples that have left, or zero.
	Review time.Duration `state:"review"`
	// HasStd tells whether Std has been written.
	HasStd    bool      `state:"has-std"`
	Own       ownTime   `state:"own-time"`
	Alignment alignment `state:"alignment"`
	// Dates holds those of the newest samples, if the window has a size and its start is read.
	Dates []int64 `state:"dates"`

	series                     series
	written                    []float64
	wants                      struct{ mean, std, min, max, median, sum, count, samples, rms, start bool }
	tumbling, clocked, virtual bool
	// plain says that it slides by its size, writes at each sample, and keeps no dates.
	plain bool
	// now is the window's time in this step, and base the date at its time zero, in Unix nanoseconds.
	now  time.Duration
	base int64
	// length is that of the open span. The grid is nil unless spans are aligned, and fitted says that the open one is.
	length time.Duration
	grid   *grid
	fitted bool
	env    agents.Env
}

func (w *window) Declare(s *agents.Shape) error {
	s.Traits |= agents.SkipsUnread
	if w.Size == 0 && (w.Mode == "tumbling" || s.Secret("mode")) {
		s.Traits |= agents.LastStep
	}
	for i, a := range s.Attributes {
		s.Attributes[i].ByName = a.Name == "rms" || a.Name == "start"
	}
	if w.Align || s.Secret("align") {
		s.Location()
	}
	if len(s.Secrets) > 0 {
		return nil
	}
	return w.check()
}

func (w *window) check() error {
	switch {
	case w.Size == 0 && w.Span == 0:
		return errors.New(`it needs the parameter "size" (in samples) or "span" (a duration)`)
	case w.Size != 0 && w.Span != 0:
		return agents.BadParam("span", `give either "size" or "span", not both`)
	case w.Mode == "tumbling" && w.Every != 1:
		return agents.BadParam("every", "it is for sliding windows; a tumbling one writes whenever it is full")
	case w.Late != 0 && (w.Mode != "tumbling" || w.Span == 0):
		return agents.BadParam("late", "it is for a tumbling window with a span")
	}
	return w.checkAlignment()
}

// Bind lets a span end while the input is cleared.
func (w *window) Bind(s *agents.Shape) error {
	for i := range s.Inputs {
		s.Inputs[i].Optional = true
	}
	return nil
}

func (w *window) Start(env agents.Env) error {
	if err := w.check(); err != nil {
		return err
	}
	shape := env.Shape()
	w.env, w.tumbling, w.clocked, w.virtual = env, w.Mode == "tumbling", shape.Period > 0, shape.Virtual
	// In real time, people may watch what no agent reads.
	for i, want := range []*bool{&w.wants.mean, &w.wants.std, &w.wants.min, &w.wants.max, &w.wants.median, &w.wants.sum, &w.wants.count, &w.wants.samples, &w.wants.rms, &w.wants.start} {
		costly := want == &w.wants.samples || want == &w.wants.start && w.Span == 0
		*want = shape.Attributes[i].Read || !shape.Virtual && !costly
	}
	w.plain = !w.tumbling && w.Span == 0 && w.Every == 1 && !w.wants.start
	w.fitOwnTime()
	w.series = newSeries(w.Saved, w.wants.std || w.wants.rms, w.wants.median)
	w.Saved = savedSeries{}
	if !w.tumbling {
		w.Omitted = 0
	}
	if !w.wants.start || w.Span > 0 {
		w.Dates = nil
	}
	switch needsStep := w.startAlignment(shape); {
	case needsStep && w.filled()+len(w.Own.Ahead) > 0:
		env.WakeAt(0)
	case w.Own.On && w.tumbling:
		w.planClosing()
	case w.Span == 0 || w.filled() == 0:
		w.Review = 0
		env.CancelWake()
	case w.tumbling:
		env.WakeAt(w.Opened + w.length)
	default:
		w.Review = min(cmp.Or(w.Review, math.MaxInt64), w.nextLeaving())
		w.wakeAt(w.Review)
	}
	return nil
}

func (w *window) Save() error {
	w.Saved = w.series.save()
	return nil
}

func (w *window) Step(t agents.Tick) error {
	if w.plain && w.series.len() == w.Size && w.Seen >= w.Warmup && w.X.Valid() && w.series.slide(t.Elapsed, w.X.Get()) {
		w.Seen++
		w.write()
		return nil
	}
	w.now, w.base = t.Elapsed, t.UnixNano-int64(t.Elapsed)
	switch {
	case w.Span > 0 && (w.Own.On || w.X.HasOwnTime()) && w.followsOwnTime(t):
		w.stepByOwnTime(t)
	case w.Seen == 0 && !w.X.Has():
	case w.tumbling && w.env.Ending():
		w.tumble()
	case w.grid != nil:
		w.tumbleAligned(t.Elapsed)
	case !w.tumbling && w.Span > 0 && !w.clocked && !w.X.Fresh():
		w.review(t.Elapsed)
	case !w.tumbling:
		w.slide(t.Elapsed)
	case w.Span > 0:
		w.tumbleSpan(t.Elapsed)
	default:
		if w.add(t.Elapsed, w.Size); w.filled() >= w.Size {
			w.tumble()
		}
	}
	return nil
}

func (w *window) slide(now time.Duration) {
	if w.Span == 0 {
		w.add(now, w.Size)
	} else {
		w.expire(now)
		w.add(now, w.Limit)
		if w.Review <= now && !w.clocked { // a review that is still to come is early enough
			w.planReview()
		}
	}
	if w.Seen >= w.Warmup && (w.Every == 1 || (w.Seen-w.Warmup)%w.Every == 0) {
		w.write()
	}
}

// expire takes out the samples that have reached their age, and reports whether there were any.
func (w *window) expire(now time.Duration) bool {
	held := w.series.len()
	for w.series.len() > 0 && now-w.series.oldest() >= w.Span {
		w.series.pop()
	}
	return w.series.len() < held
}

// nextLeaving returns when the window must next write, if no further sample comes.
func (w *window) nextLeaving() time.Duration {
	at := max(w.series.oldest()+w.Span, w.series.newest()+w.Span/10)
	if at < w.series.newest() { // the span outlasts the clock
		return math.MaxInt64
	}
	return at
}

func (w *window) planReview() {
	if w.Review = 0; w.series.len() > 0 {
		w.Review = w.nextLeaving()
		w.wakeAt(w.Review)
	}
}

// review writes what is left of a sliding span whose samples have stopped.
func (w *window) review(now time.Duration) {
	defer w.planReview()
	if w.series.len() == 0 || now < w.nextLeaving() || !w.expire(now) || w.Seen < w.Warmup {
		return
	}
	w.write()
}

func (w *window) tumbleSpan(now time.Duration) {
	if w.Seen == 0 {
		w.Opened = now
	}
	if age := now - w.Opened; age >= w.Span {
		w.tumble()
		w.Opened = now - age%w.Span
	}
	if w.clocked || w.X.Fresh() {
		if w.add(now, w.Limit); w.filled() == 1 {
			w.env.WakeAt(w.Opened + w.Span)
		}
	}
}

// add takes in the sample, after making room for it among at most limit.
func (w *window) add(now time.Duration, limit int) {
	if !w.X.Valid() {
		w.omit()
		return
	}
	w.push(now, w.X.Get(), limit)
}

func (w *window) push(now time.Duration, x float64, limit int) {
	for w.series.len() >= limit {
		w.series.pop()
		if w.Span > 0 {
			w.env.Drop(1)
		}
	}
	w.series.push(now, x)
	if w.Span == 0 && w.wants.start {
		w.Dates = append(w.Dates[max(len(w.Dates)+1-w.series.len(), 0):], w.base+int64(now))
	}
	w.Seen++
}

// omit passes over a stale sample. After the warm-up it keeps its place in the rhythm of writes.
func (w *window) omit() {
	if w.env.Skip(1); w.Seen < w.Warmup {
		return
	}
	if w.Seen++; w.tumbling {
		w.Omitted++
	}
}

// filled returns how many samples the window has had, good or stale, and not yet let go.
func (w *window) filled() int { return w.series.len() + w.Omitted }

func (w *window) tumble() {
	if w.filled() > 0 && w.Seen >= w.Warmup {
		w.write()
		w.rateGood()
	}
	w.series.clear()
	w.Omitted = 0
}

// rateGood keeps an input that is stale just now from spoiling the only result of the good samples before.
func (w *window) rateGood() {
	n := w.series.len()
	if n == 0 {
		return
	}
	for _, out := range []*agents.Out[float64]{&w.Mean, &w.Min, &w.Max, &w.Median, &w.Sum, &w.RMS} {
		out.SetStale(false)
	}
	w.Std.SetStale(n < 2)
	w.Count.SetStale(false)
	w.Samples.SetStale(false)
}
