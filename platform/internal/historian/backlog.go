package historian

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/storage/history"
)

// An agent that goes on from a checkpoint gives samples from before its span. The time that they cover counts as recorded.
// A long silence among them does not, since their producer may have been stopped as well.

// failoverSilence is the longest silence that is taken for a failover. It holds if this node was running then.
const failoverSilence = 30 * time.Second

// A backlog follows such samples.
type backlog struct {
	// stretch holds those since the last long silence, and spacing is the time between the last two.
	stretch history.Interval
	spacing int64
}

// catchUp takes the date of a sample from before a member's span.
func (g *gatherer) catchUp(t *Tap, m *member, date int64) {
	if date = max(date, m.earliest); date >= m.from {
		return
	}
	b := m.backlog
	if b == nil {
		b = &backlog{stretch: history.Interval{From: date, To: date}}
		m.backlog = b
	}
	noted := b.stretch
	if silence := date - b.stretch.To; silence > 0 {
		if g.mayBeStop(b, date) {
			b.stretch.From = date
		}
		b.spacing = silence
	}
	b.stretch.To = max(b.stretch.To, date+1)
	if !g.mayBeStop(b, m.from) {
		b.stretch.To, m.since, m.backlog = m.from, 0, nil
	}
	// The stretch keeps to one record in each window.
	name := t.subject(m).Spans()
	if n := len(g.spans[name]) - 1; n >= 0 && g.spans[name][n].Time == noted.From && b.stretch.From == noted.From && noted.To > noted.From {
		g.spans[name], g.weight = g.spans[name][:n], g.weight-2
	}
	g.addSpan(t, m, b.stretch.From, b.stretch.To)
}

// mayBeStop reports whether a silence from the backlog's last sample until a date is too long to count as recorded.
func (g *gatherer) mayBeStop(b *backlog, until int64) bool {
	longest := failoverSilence
	if b.stretch.To <= g.started {
		longest = standstill
	}
	return until-b.stretch.To >= max(int64(longest), 2*b.spacing)
}
