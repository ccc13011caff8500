package lane

import "github.com/tsdlplatform/tsdl-platform/internal/cell"

// A sample may have a time of its own, its date, which passes to the steps that it triggers and to what they
// write. It changes only what those steps see as the date: instants, timers and ages stay on the run's clock.
// The cells of such a sample have the flag Dated, which keeps their readers off the short paths.

// inputDate returns the latest date among the samples that trigger a member, or zero.
func (l *Lane) inputDate(m *member) (date int64) {
	if m.clock != nil {
		return 0
	}
	for i := range m.inputs {
		in := &m.inputs[i]
		c := &in.from.cells[in.attribute]
		if !in.delayed && c.Flags&cell.Dated != 0 && c.Stamp == l.frame.Stamp && (date == 0 || in.from.date > date) {
			date = in.from.date
		}
	}
	return date
}

// beginDate gives the step that follows the date of its inputs. A pacer dates each of its results itself.
func (l *Lane) beginDate(m *member, now int64) {
	date := l.inputDate(m)
	if date == 0 {
		return
	}
	l.frame.Date, l.frame.Shift = date, date-now-l.frame.Skew
	if !m.paced {
		l.date = date
	}
}

// takeDate notes the date that a member has just chosen for its step.
func (l *Lane) takeDate(m *member) {
	date := m.in.Date
	m.in.Date = 0
	if l.next != int(m.node) {
		return
	}
	l.date = date
}

// endDate dates what a member has committed in this instant, and returns the flag for its sample.
func (l *Lane) endDate(m *member) (flags byte) {
	date := l.date
	l.date, l.frame.Date, l.frame.Shift = 0, 0, 0
	if date == 0 {
		return 0
	}
	m.date = date
	for i := range m.cells {
		if c := &m.cells[i]; c.Stamp == l.frame.Stamp {
			c.Flags |= cell.Dated
			m.keepDate(i, date)
		}
	}
	return sampleDated
}

// A dating is the own time of the value that an attribute got at some time on the run's clock. Only users see it.
type dating struct{ written, date int64 }

func (m *member) keepDate(attribute int, date int64) {
	x := m.more()
	if x.dates == nil {
		x.dates = make([]dating, len(m.cells))
	}
	x.dates[attribute] = dating{m.cells[attribute].Time, date}
}

// dateOf returns the own time of the value in an attribute's cell, or zero.
func (m *member) dateOf(attribute int, c *cell.Cell) int64 {
	if x := m.extra; x != nil && x.dates != nil && x.dates[attribute].written == c.Time {
		return x.dates[attribute].date
	}
	return 0
}
