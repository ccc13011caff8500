package lane

import (
	"cmp"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

// snapshots encodes every member as it is at this boundary between instants.
func (l *Lane) snapshots() [][]byte {
	snapshots := make([][]byte, len(l.members))
	var s Snapshot
	var buffer []byte
	for i := range l.members {
		l.snapshot(&l.members[i], &s)
		buffer = s.Append(buffer[:0])
		snapshots[i] = slices.Clone(buffer)
	}
	return snapshots
}

// snapshot overwrites s, reusing its slices.
func (l *Lane) snapshot(m *member, s *Snapshot) {
	state := l.saveState(m)
	if !l.run.Virtual && state != nil {
		m.more().restore = state
	}
	if !l.run.Virtual && m.in.Connectors() != nil && m.in.TakeWake() { // the state may hold a message that has only just come
		l.noteOutage(m)
		l.scheduleWake(m, l.wakeInstant(m))
	}
	*s = Snapshot{
		Class: m.in.Spec.Class, State: state, Attributes: m.readings(s.Attributes[:0], m.in.Cells),
		Position: l.positionOf(&m.source), Inputs: slices.Grow(s.Inputs[:0], len(m.inputs)), Last: l.nodes[m.node].last,
		Tick: Never, Timer: Never, Wake: Never, Period: m.shape().Period,
		Finished: m.in.Finished, Stopped: m.stopped, Counters: l.countersOf(m),
	}
	if m.clock != nil {
		s.Tick = m.clock.tick.at
	}
	if x := m.extra; x != nil {
		s.Timer, s.Wake = Min(x.timer.at, x.parkedTimer), Min(x.wake.at, x.parkedWake)
		s.Running, s.Gap, s.Outage = x.suspended, x.gap, x.outage != "" && !l.run.Virtual
		if o := x.operations; o != nil {
			s.Operated, s.Forces = o.done, o.forces
		}
	}
	for _, in := range m.inputs {
		reading := readingOf(in.from.attributes()[in.attribute].Name, &in.from.cells[in.attribute])
		if f := in.from.feed; f != nil {
			reading.Lost = f.failed
		}
		s.Inputs = append(s.Inputs, Seen{Agent: in.from.name(), Position: l.positionOf(in.from), Reading: reading})
	}
}

func (m *member) readings(readings []Reading, cells []cell.Cell) []Reading {
	readings = slices.Grow(readings, len(cells))
	for i := range cells {
		reading := readingOf(m.attributes()[i].Name, &cells[i])
		reading.Date = m.dateOf(i, &cells[i])
		readings = append(readings, reading)
	}
	return readings
}

// restore takes over the member's initial values, and then what its snapshot holds.
func (l *Lane) restore(m *member) {
	m.position.At = Instant{Time: l.start - 1}
	for i := range m.cells {
		c := &m.cells[i]
		if c.Flags&cell.Written != 0 {
			c.Commit(0, l.start, 0)
		}
		// The cell may come from another lane, or hold a slice of the agent's.
		c.Stamp, c.Flags, c.Floats = 0, c.Flags&^(cell.Lost|cell.Clearing|cell.Rated), slices.Clone(c.Floats)
	}
	s := m.plan.Snapshot
	if s == nil {
		return
	}
	n, x := &l.nodes[m.node], m.more()
	n.last, n.steps, x.counters, x.restore = s.Last, s.Counters.Steps, s.Counters, s.State
	m.position, x.numbered, m.stopped, m.in.Finished = s.Position, n.steps, s.Stopped, m.in.Finished || s.Finished
	x.gap = s.Gap
	if s.Gap.To != 0 {
		n.resumed = time.Duration(s.Gap.To - l.start)
	}
	l.suspend(m, cmp.Or(s.Running, s.Last))
	own := map[string]*Reading{}
	for i := range s.Attributes {
		own[s.Attributes[i].Attribute] = &s.Attributes[i]
	}
	for i, a := range m.attributes() {
		if reading := own[a.Name]; reading != nil {
			reading.restore(&m.cells[i])
			if reading.Date != 0 {
				m.keepDate(i, reading.Date)
			}
			m.lost = m.lost || reading.Lost
		}
	}
	for _, name := range m.in.Unwritten() {
		if i := slices.IndexFunc(m.attributes(), func(a agents.Attribute) bool { return a.Name == name }); i >= 0 {
			m.cells[i].Flags |= cell.Stale
		}
	}
	l.restoreInputs(m, s.Inputs)
}

// restoreInputs gives the feeds the values that the member held from them.
func (l *Lane) restoreInputs(m *member, inputs []Seen) {
	type key struct{ agent, attribute string }
	held := map[key]*Reading{}
	for i := range inputs {
		held[key{inputs[i].Agent, inputs[i].Reading.Attribute}] = &inputs[i].Reading
	}
	for _, in := range m.inputs {
		f := in.from.feed
		if f == nil {
			continue
		}
		if reading := held[key{f.name(), f.attributes()[in.attribute].Name}]; reading != nil {
			reading.restore(&f.cells[in.attribute])
			f.failed = reading.Lost
		}
	}
}
