package historian

import (
	"math"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
	"github.com/tsdlplatform/tsdl-platform/storage/history"
)

// takeFloats is the short way of takeSample, for as long as samples are one good float of a member with nothing to note.
func (g *gatherer) takeFloats(t *Tap, skew int64) {
	for {
		member, i, time, bits := g.reader.Float()
		if i < 0 {
			return
		}
		m := &t.members[member]
		if m.track == nil || m.Key != NoKey || m.lost || m.since != 0 || time+skew < max(m.repeated, g.recorded) || i >= len(m.Attributes) || m.Attributes[i].Type != agents.Float {
			return
		}
		g.reader.SkipFloat()
		m.latest = time + skew
		g.weight += m.track.addFloat(i, m.track.distinct(time+skew, 0), math.Float64frombits(bits))
		g.checkWeight()
	}
}

// takeSample takes the reader's sample, which came in an exchange that began at the given moment.
func (g *gatherer) takeSample(t *Tap, exchange moment) {
	s := &g.reader
	m, at := &t.members[s.Member], moment{s.Time, exchange.skew}
	if s.Quiet {
		at, m.asked = exchange, false
	}
	if s.Lost != m.lost {
		g.takeLoss(t, m, at)
	}
	if s.Quiet {
		if m.Key == NoKey && !m.lost {
			g.takePresent(t, m, at)
		}
		return
	}
	g.late = g.late || at.date() < g.recorded
	if m.since != 0 && m.from != 0 && at.time < m.since { // it goes on from a checkpoint, or has samples waiting
		g.catchUp(t, m, m.from-(m.since-at.time))
	} else {
		m.since = 0
	}
	m.latest = at.date()
	replayed := at.time < t.opened.time && at.date() <= m.counted
	plain := !replayed && at.date() >= m.repeated && m.Mode != spec.FullHistory

	var tr *track
	var date int64
	for i := range s.Cells {
		c := &s.Cells[i]
		if missing := c.Flags&cell.Missing != 0; missing && (c.Flags&cell.Cleared == 0 || m.Key != NoKey) || i == m.Key {
			continue
		}
		if tr == nil {
			tr = g.trackOf(t, m, s.Cells)
			date = tr.distinct(at.date(), s.Date)
		}
		if plain && c.Flags == 0 && c.Kind == cell.Float {
			g.weight += tr.addFloat(i, date, c.Float)
			continue
		}
		record := recordOf(c, date)
		if replayed { // its value is kept all the same, since it may differ this time
			record.Count = 0
		}
		g.weight += tr.add(i, &record)
		if at.date() < m.repeated && m.Key == NoKey {
			tr.withdraw(i, at.date(), m.repeated)
		}
	}
}

// takeLoss notes that a member has failed, or is well again. That would concern all its keys, so for them it is a gap.
func (g *gatherer) takeLoss(t *Tap, m *member, at moment) {
	m.lost = !m.lost
	switch {
	case m.Key != NoKey && m.lost:
		g.endSpan(t, m, at.date())
	case m.Key != NoKey:
		g.beginSpan(t, m, at)
	case m.lost:
		tr := g.trackOf(t, m, nil)
		date := tr.distinct(at.date(), 0)
		for i, a := range m.Attributes {
			g.weight += tr.add(i, new(history.Sample(a.Type, date, history.Lost|history.Absent, 0, "")))
		}
	default: // the attributes that it does not write count again too
		if !m.asked {
			t.want(g.reader.Member)
		}
		m.asked, m.awaited, m.repeated = true, true, at.date()
	}
}

// takePresent keeps the values that a member repeats, as held values. If they were asked for, they are dated back to that time.
func (g *gatherer) takePresent(t *Tap, m *member, at moment) {
	if !m.awaited {
		m.repeated = at.date()
	}
	m.awaited = false
	for i := range g.reader.Cells {
		if c := &g.reader.Cells[i]; c.Flags&cell.Missing == 0 && c.Time+at.skew < m.repeated {
			record := recordOf(c, m.repeated)
			record.Count = 0
			g.weight += g.trackOf(t, m, nil).hold(i, &record)
		}
	}
}

// trackOf returns the track of the key in a sample, or the member's own if there is none.
func (g *gatherer) trackOf(t *Tap, m *member, cells []cell.Cell) *track {
	if m.Key == NoKey || cells[m.Key].Flags&cell.Missing != 0 || len(cells[m.Key].Text) > spec.MaxKeyBytes {
		if m.track == nil {
			m.track = g.newTrack(m, t.subject(m))
		}
		return m.track
	}
	key := cells[m.Key].Text
	if cells[m.Key].Kind != cell.String {
		key = KeyText(port.ValueOf(&cells[m.Key]))
	}
	if tr := m.keys[key]; tr != nil {
		return tr
	}
	if m.keys == nil {
		m.keys = map[string]*track{}
	}
	m.keys[key] = g.newTrack(m, history.Subject{Model: t.model, Agent: m.Name, Keyed: true, Key: key})
	return m.keys[key]
}

// KeyText returns the text under which a key's history is kept.
func KeyText(key agents.Value) string {
	if key.Float == 0 {
		key.Float = 0 // and not -0
	}
	return key.String()
}

func (g *gatherer) newTrack(m *member, s history.Subject) *track {
	t := &track{member: m, subject: s, attributes: make([]attribute, len(m.Attributes))}
	g.active = append(g.active, t)
	g.weight += len(m.Attributes) + 1
	return t
}

func recordOf(c *cell.Cell, date int64) history.Record {
	var flags history.Flags
	if c.Flags&cell.Stale != 0 {
		flags |= history.Stale
	}
	if c.Flags&cell.Forced != 0 {
		flags |= history.Forced
	}
	var bits uint64
	var text string
	switch {
	case c.Flags&cell.Missing != 0:
		flags |= history.Absent
	case c.Kind == cell.Float:
		bits = math.Float64bits(c.Float)
	case c.Kind == cell.Int:
		bits = uint64(c.Int)
	case c.Kind == cell.Bool:
		bits = uint64(c.Number())
	case lane.Oversize(c):
		flags |= history.Absent | history.Omitted
	case c.Kind == cell.String:
		text = c.Text
	default:
		data := make([]byte, 0, 8*len(c.Floats))
		for _, f := range c.Floats {
			data = wire.AppendFloat(data, f)
		}
		text = string(data)
	}
	return history.Sample(agents.Type(c.Kind), date, flags, bits, text)
}

// ValueOf returns the last value of a record that has one.
func ValueOf(t agents.Type, r *history.Record) agents.Value {
	v := agents.Value{Type: t}
	switch t {
	case agents.Float:
		v.Float = math.Float64frombits(r.Bits)
	case agents.Int:
		v.Int = int64(r.Bits)
	case agents.Bool:
		v.Bool = r.Bits != 0
	case agents.String:
		v.Text = r.Text
	default:
		for element := range slices.Chunk([]byte(r.Text), 8) {
			v.Floats = append(v.Floats, (&wire.Reader{Data: element}).Float())
		}
	}
	return v
}
