// Package history keeps the past values of attributes in a folder, within a limit on its size.
//
// A series is one attribute of one agent or key. Its records are packed in blocks, and blocks in pages that have a
// checksum each. A run is a list of pages, sorted by series, with an index. Each [Store.Append] adds a run to a log.
// A full log is merged into a segment, which holds a single run, and small segments into larger ones.
//
// Time counts as recorded only where the files say so: where an agent's [Span] meets a [Window] of the same session.
// So whatever is lost or damaged reads as a gap.
package history

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// Flags describe a record. The files hold them.
type Flags uint8

const (
	// Stale says that the record's last sample was.
	Stale Flags = 1 << iota
	// Lost says that its agent had failed.
	Lost
	// Forced says that an operator had given its value.
	Forced
	// Absent says that the last sample has no value.
	Absent
	// Omitted accompanies Absent if the value was too large to keep.
	Omitted
	// Mixed says that the samples differ in the flags above.
	Mixed
	// Combined says that the record stands for several samples.
	Combined
	// Void withdraws the held values from the record's Time on, for Count nanoseconds.
	Void

	quality = Stale | Lost | Forced | Absent | Omitted
)

// A Record is one sample, or sums up several.
type Record struct {
	// Time is the date of the last sample, in Unix nanoseconds.
	Time int64
	// Count is how many samples had a value. It is zero for a held value, which was written before its Time, and for
	// the copy of a sample that has been counted.
	Count uint64
	Flags Flags
	// Bits holds the last value if it is a float, an int or a bool, and Text any other.
	Bits uint64
	Text string
	// Min and Max leave out NaN. All three are NaN if there is no number.
	Min, Max, Mean float64
}

// Sample returns the record of one sample.
func Sample(t agents.Type, time int64, flags Flags, bits uint64, text string) Record {
	r := Record{Time: time, Count: 1, Flags: flags, Bits: bits, Text: text}
	if flags&Absent != 0 {
		r.Count = 0
	}
	r.deriveStatistics(t)
	return r
}

func (r *Record) deriveStatistics(t agents.Type) {
	number := math.NaN()
	switch {
	case r.Flags&Absent != 0:
	case t == agents.Float:
		number = math.Float64frombits(r.Bits)
	case Numeric(t):
		number = float64(int64(r.Bits))
	}
	r.Min, r.Max, r.Mean = number, number, number
}

// Numeric reports whether the values of a type have a least, a greatest and a mean. A bool counts as 0 or 1.
func Numeric(t agents.Type) bool { return t == agents.Float || t == agents.Int || t == agents.Bool }

// Held reports whether the record only repeats a value that was still in force.
func (r *Record) Held() bool { return r.Count == 0 && r.Flags&(Absent|Combined) == 0 }

// heldAt returns the record's last value, as one that is still in force at a later time.
func (r *Record) heldAt(t agents.Type, time int64) Record {
	held := Sample(t, time, r.Flags&quality, r.Bits, r.Text)
	held.Count = 0
	return held
}

// Withdrawal returns the records that withdraw the held values after one date, up to another. There is one at each end,
// for the sake of a query that has only one.
func Withdrawal(after, until int64) []Record {
	return []Record{{Time: after + 1, Count: uint64(until - after), Flags: Void | Absent}, {Time: until, Count: 1, Flags: Void | Absent}}
}

// withoutVoid drops the held values that have been withdrawn, in place.
func withoutVoid(held []Record) []Record {
	var void []Interval
	for _, r := range held {
		if r.Flags&Void != 0 {
			void = append(void, Interval{r.Time, r.Time + int64(r.Count)})
		}
	}
	void = Union(void)
	return slices.DeleteFunc(held, func(r Record) bool { return r.Flags&Void != 0 || Interval{r.Time, r.Time + 1}.Without(void) == nil })
}

// Add makes the record stand for another's samples too.
func (r *Record) Add(o *Record) {
	if o.Min < r.Min || math.IsNaN(r.Min) {
		r.Min = o.Min
	}
	if o.Max > r.Max || math.IsNaN(r.Max) {
		r.Max = o.Max
	}
	switch {
	case r.Count > 0 && o.Count > 0:
		share := float64(o.Count) / float64(r.Count+o.Count)
		r.Mean = min(max(r.Mean*(1-share)+o.Mean*share, r.Min), r.Max)
	case o.Count > 0, r.Count == 0 && o.Flags&Absent == 0:
		r.Mean = o.Mean
	}
	r.Count += o.Count
	mixed := (r.Flags | o.Flags) & Mixed
	if (r.Flags^o.Flags)&quality != 0 {
		mixed = Mixed
	}
	if o.Time >= r.Time {
		r.Time, r.Flags, r.Bits, r.Text = o.Time, o.Flags, o.Bits, o.Text
	}
	r.Flags |= mixed | Combined
}

// AddFloat is the short way of Add, for a good and finite float that follows a combination of such. It reports whether that was so.
func (r *Record) AddFloat(time int64, value float64) bool {
	share := 1 / float64(r.Count+1)
	mean := r.Mean*(1-share) + value*share
	if finite := mean-mean <= 0; !finite || r.Flags != Combined || r.Count == 0 || time < r.Time {
		return false
	}
	if value < r.Min {
		r.Min = value
	} else if value > r.Max {
		r.Max = value
	}
	if r.Mean = mean; mean <= r.Min || mean >= r.Max {
		r.Mean = min(max(mean, r.Min), r.Max)
	}
	r.Time, r.Count, r.Bits = time, r.Count+1, math.Float64bits(value)
	return true
}

// Round cuts the floats of a combined record to seven digits, which take far less room.
func (r *Record) Round(t agents.Type) {
	if r.Flags&Combined == 0 {
		return
	}
	if t == agents.Float {
		r.Bits = math.Float64bits(sevenDigits(math.Float64frombits(r.Bits)))
		r.Min, r.Max = sevenDigits(r.Min), sevenDigits(r.Max)
	}
	r.Mean = r.RoundedMean()
}

// RoundedMean returns the mean to seven digits, unless that is outside the record's range.
func (r *Record) RoundedMean() float64 {
	if mean := sevenDigits(r.Mean); mean >= r.Min && mean <= r.Max {
		return mean
	}
	return min(max(r.Mean, r.Min), r.Max)
}

// Weight is about how many plain records take as much memory.
func (r *Record) Weight() int { return 1 + len(r.Text)/64 }

func (r *Record) sameValue(o *Record) bool {
	return r.Bits == o.Bits && r.Text == o.Text && (r.Flags^o.Flags)&(quality|Void) == 0
}

// Arrange sorts records by time, in place. With a step, it combines those of each interval. Without one, it
// drops the copies that a replay has made.
func Arrange(records []Record, step int64) []Record {
	for i := 1; i < len(records); i++ {
		if records[i].Time < records[i-1].Time {
			slices.SortStableFunc(records, func(a, b Record) int { return cmp.Compare(a.Time, b.Time) })
			break
		}
	}
	last := 0
	for i := 1; i < len(records); i++ {
		switch kept, r := &records[last], &records[i]; {
		case step > 0 && Floor(kept.Time, step) == Floor(r.Time, step):
			kept.Add(r)
		case kept.Time == r.Time && kept.sameValue(r):
			if r.Count > kept.Count {
				*kept = *r
			}
		default:
			if last++; last != i {
				records[last] = *r
			}
		}
	}
	return records[:min(last+1, len(records))]
}

// Floor returns the start of the interval that holds a time.
func Floor(time, step int64) int64 {
	over := time % step
	if over < 0 {
		over += step
	}
	return time - over
}

// A Series is some records that belong together.
type Series struct {
	Name    Name
	Records []Record
	// Floats are further records, in a quarter of the memory.
	Floats []Float
}

// A Float is one good sample of a float.
type Float struct {
	Time  int64
	Value float64
}

// appendAll adds all the series' records to a list.
func (s *Series) appendAll(list []Record) []Record {
	list = slices.Grow(append(list, s.Records...), len(s.Floats))
	for _, f := range s.Floats {
		list = list[:len(list)+1]
		r := &list[len(list)-1]
		r.Time, r.Count, r.Flags, r.Bits, r.Text = f.Time, 1, 0, math.Float64bits(f.Value), ""
		r.Min, r.Max, r.Mean = f.Value, f.Value, f.Value
	}
	return list
}

func sortSeries(all []Series) {
	slices.SortFunc(all, func(a, b Series) int { return strings.Compare(string(a.Name), string(b.Name)) })
}
