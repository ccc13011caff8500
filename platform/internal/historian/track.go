package historian

import (
	"math"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/storage/history"
)

const second = int64(time.Second)

// A track holds the records of one agent, or one key, until they are flushed.
type track struct {
	member     *member
	subject    history.Subject
	attributes []attribute
	// given is the date of the latest sample, and used the one that it got.
	given, used int64
	// fresh says that it has had a record since the last flush.
	fresh bool
}

type attribute struct {
	records, held []history.Record
	floats        []history.Float
	// second is the start of the one that the last record is in, and inSecond counts the records there.
	second   int64
	inSecond int32
	// finished is how many of the records the flush under way takes.
	finished int32
}

// distinct returns the date for a sample: its own if it has one. Of samples with the same date, each gets a nanosecond
// more than the one before, so that they are not taken for the copies that a replay makes.
func (t *track) distinct(date, own int64) int64 {
	if own != 0 {
		date = own
	}
	if date == t.given {
		t.used++
	} else {
		t.given, t.used = date, date
	}
	return t.used
}

// add takes a sample, and returns by how much that has raised the weight. The third sample in a second combines them all.
// So a signal of one sample a second keeps each, even if its jitter puts two in the same second.
func (t *track) add(i int, r *history.Record) (weight int) {
	a := &t.attributes[i]
	t.fresh = true
	if t.member.Mode == spec.FullHistory {
		a.records = append(a.records, *r)
		return r.Weight()
	}
	if r.Time < a.second || r.Time >= a.second+second {
		a.second, a.inSecond = history.Floor(r.Time, second), 0
	}
	last := len(a.records) - 1
	switch {
	case a.inSecond == 2:
		a.records[last-1].Add(&a.records[last])
		a.records, a.inSecond = a.records[:last], 1
		a.records[last-1].Add(r)
	case a.inSecond == 1 && a.records[last].Flags&history.Combined != 0:
		a.records[last].Add(r)
	default:
		a.records = append(a.records, *r)
		a.inSecond++
		return r.Weight()
	}
	return 0
}

// addFloat is add for a good float.
func (t *track) addFloat(i int, date int64, value float64) (weight int) {
	a := &t.attributes[i]
	t.fresh = true
	switch {
	case t.member.Mode == spec.FullHistory:
		a.floats = append(a.floats, history.Float{Time: date, Value: value})
		return 1
	case a.inSecond == 1 && date < a.second+second && a.records[len(a.records)-1].AddFloat(date, value):
		return 0
	}
	return t.add(i, &history.Record{Time: date, Count: 1, Bits: math.Float64bits(value), Min: value, Max: value, Mean: value})
}

func (t *track) hold(i int, r *history.Record) (weight int) {
	t.attributes[i].held, t.fresh = append(t.attributes[i].held, *r), true
	return r.Weight()
}

// withdraw takes back the held values up to a date, because a sample that comes late shows that they were no longer in force by then.
func (t *track) withdraw(i int, sampled, date int64) {
	a := &t.attributes[i]
	if last := len(a.held) - 1; last < 0 || a.held[last].Time != date || a.held[last].Flags&history.Void == 0 {
		a.held = append(a.held, history.Withdrawal(sampled, date)...)
	}
}

// appendFinished adds all records but those of a second that lies in the open interval. They last until release.
func (t *track) appendFinished(series []history.Series, open history.Interval) []history.Series {
	for i := range t.attributes {
		a := &t.attributes[i]
		if !open.Overlaps(history.Interval{From: a.second, To: a.second + 1}) {
			a.inSecond = 0
		}
		a.finished = int32(len(a.records)) - a.inSecond
		series = t.appendSeries(series, i, a.records[:a.finished], a.held)
	}
	return series
}

// appendCopies adds all records, and leaves the seconds under way as they are. They last until the next sample.
func (t *track) appendCopies(series []history.Series) []history.Series {
	for i := range t.attributes {
		series = t.appendSeries(series, i, slices.Clone(t.attributes[i].records), t.attributes[i].held)
	}
	return series
}

func (t *track) appendSeries(series []history.Series, i int, records, held []history.Record) []history.Series {
	floats := t.attributes[i].floats
	if len(records)+len(held)+len(floats) == 0 {
		return series
	}
	described := t.member.Attributes[i]
	name := t.subject.Samples(described)
	for j := range records {
		records[j].Round(described.Type)
	}
	if len(held) > 0 {
		series = append(series, history.Series{Name: name.Held(), Records: held})
	}
	return append(series, history.Series{Name: name, Records: records, Floats: floats})
}

// release forgets the finished records. A track that is left with none, and has been idle or is a key's, leaves its member.
func (t *track) release() (gone bool) {
	gone = !t.fresh || t.subject.Keyed
	for i := range t.attributes {
		a := &t.attributes[i]
		if a.finished == 0 && a.inSecond == 0 { // it no longer needs the room
			a.records = nil
		}
		if len(a.floats) < cap(a.floats)/4 {
			a.floats = nil
		}
		a.floats = a.floats[:0]
		a.records, a.held, gone = slices.Delete(a.records, 0, int(a.finished)), nil, gone && a.inSecond == 0
	}
	t.fresh = false
	if gone && t.subject.Keyed {
		delete(t.member.keys, t.subject.Key)
	} else if gone {
		t.member.track = nil
	}
	return gone
}
