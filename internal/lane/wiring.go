package lane

import (
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// newLane resolves every input to a cell. The lane keeps the plan's members.
func newLane(run host.Run, plan *Plan, instances []*host.Instance, wake func()) (*Lane, error) {
	l := &Lane{run: run, wake: wake, next: -1, at: MinInstant, passed: MinInstant, reach: MinInstant, frame: cell.Frame{Stamp: 1}}
	l.members = make([]member, len(instances))
	l.nodes = make([]node, 0, len(instances)+len(plan.Imports)+1)
	for i, in := range instances {
		m := &l.members[i]
		*m = member{lane: l, in: in, plan: &plan.Members[i], index: int32(i), state: Initialized}
		m.source = source{cells: in.Cells, member: m}
		if m.shape().Traits.Has(agents.Finite) {
			l.finite = append(l.finite, m)
		}
		if _, ok := in.Agent.(agents.Flusher); ok {
			l.flushers = append(l.flushers, m)
		}
		m.guarded, m.savesItself = m.plan.Timeout > 0, run.Virtual && m.plan.Policy == spec.Restart
		if m.plan.Stage > 0 {
			l.closers = append(l.closers, m)
		}
		m.findPacer()
		m.undoes = m.guarded && m.plan.Policy == spec.Restart && !m.paced && in.SavesQuietly()
		l.guarded = l.guarded || m.guarded
		l.needsLease = l.needsLease || !m.shape().Traits.Has(agents.ChecksLease)
	}
	for i := range plan.Imports {
		l.feeds = append(l.feeds, newFeed(&plan.Imports[i]))
	}
	for i := range l.members {
		if err := l.connect(&l.members[i]); err != nil {
			return nil, fmt.Errorf("agent %q: %w", l.members[i].name(), err)
		}
	}
	l.flagNodes()
	if plan.Mode != Unrecorded {
		l.addJournal(plan)
	}
	l.findPreviews()
	l.findRoutes()
	return l, nil
}

func (l *Lane) addJournal(plan *Plan) {
	l.journal = new(journal)
	if plan.Mode == Replayed {
		l.script = newScript(l)
		l.script.image = plan.Image
	}
	for i := range l.members {
		m := &l.members[i]
		l.rankEvents(m)
		if m.outside = m.plan.Outside; m.outside {
			m.extra.outsider = new(outsider)
		}
	}
}

// connect gives a member its node, after those of the feeds that it is the first to wait for.
func (l *Lane) connect(m *member) error {
	bindings := m.shape().Inputs
	if len(bindings) != len(m.plan.Inputs) {
		return fmt.Errorf("the plan has %d inputs for %d", len(m.plan.Inputs), len(bindings))
	}
	m.inputs = make([]input, len(bindings))
	for i, planned := range m.plan.Inputs {
		from := l.sourceOf(planned)
		if from == nil || planned.Attribute < 0 || planned.Attribute >= len(from.cells) {
			return fmt.Errorf("input %q has no source", bindings[i].Label)
		}
		m.inputs[i] = newInput(from, &planned, &bindings[i], m.shape().Traits)
		*m.in.Inputs[i] = cell.NewPort(m.inputs[i].cell, &l.frame)
		if f := from.feed; f != nil && f.node < 0 && !bindings[i].Delayed {
			f.node = len(l.nodes)
			l.nodes = append(l.nodes, node{index: ^int32(planned.From)})
		}
	}
	m.node = int32(len(l.nodes))
	l.nodes = append(l.nodes, node{agent: m.in.Agent, index: m.index})
	for i, in := range m.inputs {
		if m.viewed = m.viewed || in.view != nil; in.delayed {
			in.from.lastDelayed = m.node
		}
		if m.shape().Period == 0 && !in.delayed && !m.plan.Inputs[i].Silent {
			in.from.readers = append(in.from.readers, reader{attribute: in.attribute, node: m.node})
		}
	}
	return nil
}

func (l *Lane) sourceOf(in Input) *source {
	switch {
	case in.From < 0:
	case in.Imported && in.From < len(l.feeds):
		return &l.feeds[in.From].source
	case !in.Imported && in.From < len(l.members):
		return &l.members[in.From].source
	}
	return nil
}

func newInput(from *source, planned *Input, b *agents.Binding, traits agents.Traits) input {
	in := input{from: from, cell: &from.cells[planned.Attribute], attribute: int32(planned.Attribute), delayed: b.Delayed}
	in.needs, in.taints = port.Rules(b, traits, planned.Fallback != nil)
	converts := in.cell.Kind != uint8(b.Type)
	if !b.Delayed && !converts && planned.Initial == nil && planned.Fallback == nil && planned.MaxAge == 0 {
		return in
	}
	if b.Delayed {
		in.cell = from.shadow(planned.Attribute)
	}
	in.view = port.NewView(in.cell, b, planned.Initial, planned.Fallback, planned.MaxAge)
	in.cell = &in.view.Cell
	return in
}

func (s *source) shadow(attribute int) *cell.Cell {
	if s.shadows == nil {
		s.shadows = make([]*cell.Cell, len(s.cells))
	}
	if s.shadows[attribute] == nil {
		s.shadows[attribute] = &cell.Cell{Kind: s.cells[attribute].Kind, Flags: cell.Missing}
	}
	return s.shadows[attribute]
}

// begin puts every member where its snapshot left off, once the start time is known.
func (l *Lane) begin() {
	l.begun, l.flushed, l.slowStep = true, l.now-int64(flushInterval), slowStep
	l.opened = l.now
	type rhythm struct {
		period, maxLag time.Duration
		first          int64
	}
	clocks := map[rhythm]*clock{}
	for i := range l.members {
		m := &l.members[i]
		if m.revived = m.in.TakeRevival(); m.outside {
			l.meetOutsider(m)
		}
		l.restore(m)
		if period := m.shape().Period; period > 0 {
			key := rhythm{period, m.plan.MaxLag, l.firstTick(m)}
			if clocks[key] == nil {
				clocks[key] = l.addClock(m, key.first)
			}
			m.clock, l.slowStep = clocks[key], min(l.slowStep, period)
			m.clock.nodes = append(m.clock.nodes, m.node)
		}
		m.in.Fleeting.Store(m.plan.Fleeting)
		m.in.PassesAlarms.Store(m.plan.PassesAlarms)
		m.in.Attach(m)
		l.resumeTimers(m)
		l.settle(m)
		l.resumeOperations(m)
		m.plan.Snapshot = nil
	}
	for i := range l.members {
		m := &l.members[i]
		if m.plan.Exported {
			l.export(m)
		}
		l.classify(m)
		m.cast()
	}
	for _, f := range l.feeds {
		f.cast()
	}
	l.findUpstream()
}

func (l *Lane) firstTick(m *member) int64 {
	period, from := m.shape().Period, l.start
	if m.plan.Since != 0 {
		from = max(from, m.plan.Since)
	}
	if s := m.plan.Snapshot; s != nil {
		if s.Period == period {
			return s.Tick.Time
		}
		if s.Counters.Steps > 0 {
			from = max(from, s.Last+1)
		}
	}
	if rest := (from - l.start) % int64(period); rest != 0 {
		return later(from, period-time.Duration(rest))
	}
	return from
}
