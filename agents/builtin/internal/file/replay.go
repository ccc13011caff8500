package file

import (
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/dates"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/lines"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/table"
)

// rows gives one row after another, on the terms of [table.Reader.Next].
type rows interface {
	Next(row *table.Row) error
}

// A bookmark is a reader's state: the next row to deliver.
type bookmark struct {
	Path  string
	At    lines.Position
	Trail dates.Trail
	Done  bool
	// Last pairs the time of the last row with that of its delivery, and Anchor those from which
	// the replay at Speed is measured.
	Last, Anchor moment
	Speed        float64
}

// A moment is a recorded time in Unix nanoseconds, and the time of the run that stands for it.
type moment struct {
	Recorded int64
	Elapsed  time.Duration
}

// A replay is what the reading classes share: it delivers each row at its time. It reads one row
// ahead, to know that time and to finish with the last row.
type replay struct {
	source
	Attributes []agents.Output `output:"*" doc:"The values of a row."`
	Bookmark   bookmark        `state:"bookmark"`

	env   agents.Env
	name  string
	file  *lines.File
	times *dates.Reader
	rows  rows
	// prefetcher, unless nil, is the rows, and owns the file and the times.
	prefetcher *prefetcher
	row        table.Row
	// ahead is set while row waits to be delivered, or failure to be returned.
	ahead   bool
	failure error
	clocked bool
	// restarted is set from a change of file until its first row.
	restarted         bool
	backward, skipped int
}

// open opens the file at the bookmark, or else at start.
func (r *replay) open(env agents.Env, start lines.Position, settings dates.Settings) (err error) {
	shape, b := env.Shape(), &r.Bookmark
	r.env, r.clocked = env, shape.Period > 0
	r.row.Values = make([]agents.Value, len(r.Attributes))
	if b.Path != r.Path {
		r.restarted = b.Path != ""
		*b = bookmark{Path: r.Path, At: start, Last: b.Last}
		if origin := env.Origin(); !r.restarted && !origin.IsZero() {
			b.Last.Recorded = origin.UnixNano()
		}
	}
	speed := r.Speed
	if shape.Virtual {
		speed = 1
	}
	if b.Speed != speed {
		b.Anchor, b.Speed = b.Last, speed
	}
	if r.times, err = settings.Reader(); err != nil {
		return err
	}
	r.times.Trail = b.Trail
	source, err := r.lines(shape)
	if err != nil {
		return err
	}
	if r.name, r.file = source.Name(), new(lines.File); !b.Done {
		source.Start = start
		r.file, err = source.Open(b.At, env.Wake)
	}
	return err
}

// begin asks for the first step.
func (r *replay) begin(from rows) {
	if r.rows = from; r.Bookmark.Done {
		r.env.Finish()
		return
	}
	r.advance()
}

// beginPrefetching is like begin. In virtual time it leaves the parsing of a file to another core.
func (r *replay) beginPrefetching(from rows) {
	if r.env.Shape().Virtual && !r.file.Pipe && !r.Bookmark.Done && runtime.GOMAXPROCS(0) > 1 {
		r.prefetcher = prefetch(from, len(r.Attributes), r.fileStand)
		from = r.prefetcher
	}
	r.begin(from)
}

func (r *replay) fileStand() stand { return stand{r.file.End(), r.times.Trail} }

// stand returns where the rows are, after the last that was taken from them.
func (r *replay) stand() stand {
	if r.prefetcher != nil {
		return r.prefetcher.stand
	}
	return r.fileStand()
}

// advance reads ahead, and asks for the step that is then due.
func (r *replay) advance() {
	b, row := &r.Bookmark, &r.row
	for r.ahead = false; !r.ahead; {
		before := r.stand()
		b.At, b.Trail = before.at, before.trail
		switch err := r.rows.Next(row); {
		case err == nil && len(row.Faults) > 0 && r.OnBad != "skip":
			r.failure = fmt.Errorf(`%s:%w (to pass over such faults, set "on-bad" to skip)`, r.name, row.Faults[0])
		case err == nil && row.Void:
			r.skip()
			continue
		case err == nil:
		case errors.Is(err, lines.ErrNotYet):
			return
		case errors.Is(err, io.EOF):
			b.Done = true
			r.env.Finish()
			return
		default:
			r.failure = fmt.Errorf("read %s after line %d: %w", r.name, b.At.Before, err)
			row.Reset(b.At)
		}
		b.At, r.ahead = row.At, true
	}
	if !row.Timed {
		r.env.Wake()
		return
	}
	if r.restarted {
		r.restarted, b.Anchor.Recorded, b.Last.Recorded = false, row.Time, row.Time
	}
	r.env.WakeAt(r.due())
}

// due returns the time of the run at which the row ahead is to be delivered.
func (r *replay) due() time.Duration {
	b := &r.Bookmark
	if r.row.Time <= b.Anchor.Recorded {
		return b.Anchor.Elapsed
	}
	since := uint64(r.row.Time - b.Anchor.Recorded)
	if b.Speed != 1 {
		since = uint64(min(float64(since)/b.Speed, 1<<63))
	}
	return b.Anchor.Elapsed + time.Duration(min(since, uint64(math.MaxInt64-b.Anchor.Elapsed)))
}

func (r *replay) Step(t agents.Tick) error {
	if !r.ahead && !r.Bookmark.Done {
		if r.advance(); !r.clocked {
			return nil // the row, if there is one, has asked for a step of its own
		}
	}
	row := &r.row
	switch {
	case !r.ahead:
		return nil
	case row.Timed && !r.clocked && t.Elapsed < r.due():
		r.env.WakeAt(r.due()) // a pipe has woken it early
		return nil
	case r.failure != nil:
		return agents.Fatal(r.failure)
	case len(row.Faults) > 0:
		r.skip()
	}
	for i := range row.Values {
		switch v := &row.Values[i]; v.Type {
		case agents.Unknown:
		case agents.Float:
			r.Attributes[i].SetFloat(v.Float)
		default:
			r.Attributes[i].SetValue(*v)
		}
	}
	r.noteTime(t)
	r.advance()
	return nil
}

func (r *replay) noteTime(t agents.Tick) {
	last := &r.Bookmark.Last
	if !r.row.Timed {
		return
	}
	if r.row.Time < last.Recorded && r.stand().trail.Step < 0 && !r.clocked {
		if r.backward++; worthTelling(r.backward) {
			r.env.Log().Warn("a row is dated before the one above it, and is delivered at the current time",
				"file", r.name, "line", r.row.At.Line(), "back", time.Duration(-r.stand().trail.Step), "count", r.backward)
		}
	}
	*last = moment{Recorded: max(last.Recorded, r.row.Time), Elapsed: t.Elapsed}
}

func (r *replay) skip() {
	r.env.Skip(len(r.row.Faults))
	if r.skipped++; worthTelling(r.skipped) {
		r.env.Log().Warn("skipped", "cause", fmt.Sprintf("%s:%v", r.name, r.row.Faults[0]), "count", r.skipped)
	}
}

// worthTelling limits a warning to its first three times, and then the 10th, the 100th and so on.
func worthTelling(count int) bool {
	power := 1
	for power < count {
		power *= 10
	}
	return count <= 3 || count == power
}

func (r *replay) Close() error {
	if r.prefetcher != nil {
		r.prefetcher.Close()
		r.prefetcher = nil
	}
	return r.file.Close()
}
