package logic

import (
	"math"
	"time"
)

// jitter is the share of its reading by which a meter may fall without having restarted.
const jitter = 0.1

// A meter turns a counter's readings into amounts.
type meter struct {
	Known bool
	// Counted is the reading up to which all has been counted.
	Counted float64
	// Rise is the latest amount other than zero.
	Rise float64
	// Zeroed says that the meter has read zero since. The next reading tells whether it has restarted.
	Zeroed bool
}

// read returns what a reading adds. A wrap of zero stands for none.
func (m *meter) read(x, wrap float64) float64 {
	rise := x - m.Counted
	near := math.Abs(rise) <= jitter*math.Abs(m.Counted)
	// reach is how far the meter may well have run since the reading before.
	reach := 2 * max(m.Rise, 1)
	switch {
	case !m.Known:
		rise = 0
	case m.Counted > 0 && wrap == 0 && x <= 0,
		m.Counted > 0 && x == 0 && wrap+rise > max(wrap/4, min(reach, wrap/2)):
		m.Zeroed = true
		return 0
	case m.Zeroed && (!near || x <= reach):
		rise = x
	case wrap > 0 && rise <= -wrap/2:
		rise += wrap
	case wrap > 0 && rise > (1-jitter)*wrap, rise < 0 && near: // jitter, also back over the wrap
		m.Zeroed = false
		return 0
	case rise < 0:
		rise = x
	}
	m.Known, m.Counted, m.Zeroed = true, x, false
	if rise <= 0 {
		return 0
	}
	m.Rise = rise
	return rise
}

// A datedReading has its meter's Date, in Unix nanoseconds, and Came at a time of the run.
type datedReading struct {
	X    float64
	Date int64
	Came time.Duration
}

// follows reports whether r came as long after prev as a live reading would, where a backlog comes at once.
func (r datedReading) follows(prev datedReading) bool {
	advance, waited := time.Duration(r.Date-prev.Date), r.Came-prev.Came
	if advance == 0 { // a repeat, or a clock that stands still
		return r.X != prev.X && waited >= time.Second
	}
	return advance > 0 && waited >= advance/4*3
}

// minSetBack is the fewest late readings in a row that can show that a meter's clock was set back.
const minSetBack = 3

// A readingOrder finds the readings that newer ones have overtaken. They would look like a restart or a roll-over.
type readingOrder struct {
	Known bool
	// Newest is the date of the latest reading that was admitted.
	Newest int64
	// Late is the latest late reading since then. Live counts the first of them, and each that follows the one before.
	Late datedReading
	Live int
}

// admit reports whether a reading is to be counted.
func (o *readingOrder) admit(r datedReading) bool {
	if o.Known && r.Date < o.Newest {
		if o.Live == 0 || r.follows(o.Late) {
			o.Live++
		}
		if o.Late = r; o.Live < minSetBack {
			return false
		}
	}
	*o = readingOrder{Known: true, Newest: r.Date}
	return true
}
