package lane

import (
	"slices"
	"sort"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/keyed"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// A member is given the whole list of its operations, again and again, and its snapshot says how far it has come in
// them. So each is carried out once in the life of the agent. A press keeps its own instant, even if that has passed:
// a successor that has to repeat it then writes the same samples, which readers drop as they do any repeat.

// RefusalOntology is that of a message which a [spec.Refuser] answers with its refusal.
const RefusalOntology = "/refusal"

// operations is what the lane keeps of a member that has had any.
type operations struct {
	event event
	// pending is the end of all. Those before done have been carried out.
	all, pending []spec.Operation
	done         time.Duration
	// forces are in effect, oldest first. Mask shows them, unless the member is keyed and does so itself.
	forces []spec.Operation
	mask   *mask
}

func (m *member) operations() *operations {
	x := m.more()
	if x.operations == nil {
		if x.operations = (&operations{event: event{at: Never, member: m}}); m.lane.journal != nil {
			x.operations.event.rank = operationRank(m)
		}
	}
	return x.operations
}

func (m *member) operated() bool { return m.extra != nil && m.extra.operations != nil }

// resumeOperations shows what was forced in the member's snapshot, without a sample, and goes on from there. In real
// time it also shows the forces that are overdue, so that the steps which the lane catches up on cannot get past them.
func (l *Lane) resumeOperations(m *member) {
	s := m.plan.Snapshot
	if len(m.plan.Operations) == 0 && (s == nil || s.Operated == 0) {
		return
	}
	o, now := m.operations(), time.Duration(l.now-l.start)
	if s != nil {
		o.done, o.forces = s.Operated, slices.Clone(s.Forces)
	}
	l.setOperations(m, m.plan.Operations)
	for _, next := range o.pending {
		if next.Verb == spec.Force && !l.run.Virtual && next.At <= now && !next.Over(now) {
			o.force(next)
		}
	}
	l.showForces(m, nil)
}

func (o *operations) force(next spec.Operation) {
	o.forces = append(slices.DeleteFunc(o.forces, func(f spec.Operation) bool { return next.Replaces(&f) }), next)
}

// setOperations gives a member a new list. A force that is no longer in it ends now, but not before one
// that replaces it has begun.
func (l *Lane) setOperations(m *member, all []spec.Operation) {
	o := m.operations()
	o.all, o.pending = all, all[sort.Search(len(all), func(i int) bool { return all[i].At >= o.done }):]
	for i := range o.forces {
		force := &o.forces[i]
		if slices.Contains(all, *force) {
			continue
		}
		end := time.Duration(l.now - l.start)
		if len(o.pending) > 0 {
			end = max(end, o.pending[len(o.pending)-1].At)
		}
		if !force.Over(end) {
			force.Until = end
		}
	}
	l.scheduleOperation(o)
}

func (l *Lane) scheduleOperation(o *operations) {
	at := Never
	if len(o.pending) > 0 {
		at.Time = later(l.start, o.pending[0].At)
		if o.pending[0].Verb == spec.Force && !l.run.Virtual { // readers would drop a sample from before those that they have
			at.Time = max(at.Time, l.now)
		}
	}
	for i := range o.forces {
		if until := o.forces[i].Until; until != 0 {
			at.Time = min(at.Time, l.releaseTime(o.event.member, later(l.start, until)))
		}
	}
	l.agenda.move(&o.event, at)
}

// releaseTime puts off the end of a force that falls into a member's gap, since a sample there would tell its readers and
// the history that it was running. The end still comes before any tick that the lane may catch up on, and
// [Lane.endOverdueForces] brings it forward for any other step.
func (l *Lane) releaseTime(m *member, end int64) int64 {
	gap := m.extra.gap
	if end <= gap.From || end >= gap.To {
		return end
	}
	var lag time.Duration
	for i := range l.members {
		if c := l.members[i].clock; c != nil {
			lag = max(lag, c.maxLag)
		}
	}
	return max(end, gap.To-int64(lag))
}

// operate carries out what is due in the instant that is beginning. What has to wait for the member to run
// again comes back through [Lane.unpark].
func (l *Lane) operate(m *member) {
	o, now := m.extra.operations, time.Duration(l.at.Time-l.start)
	if _, keyed := m.in.Agent.(keyed.Group); keyed && m.state != Running {
		return
	}
	var changed, sets []spec.Operation
	for ; len(o.pending) > 0 && o.pending[0].At <= now; o.pending = o.pending[1:] {
		next := o.pending[0]
		over := !l.run.Virtual && next.Over(time.Duration(l.now-l.start))
		agent, operable := m.in.Agent.(spec.Operable)
		switch {
		case over:
			continue
		case next.Verb == spec.Force:
			o.force(next)
			changed = append(changed, next)
		case next.Verb == spec.Set:
			sets = append(sets, next)
		case operable && m.state == Running:
			agent.Operate(next)
			l.stepNow(m)
		default:
			continue
		}
		o.done = next.At + 1
	}
	if sets != nil {
		l.setParams(m, sets)
	}
	l.changeForces(m, changed)
}

// endOverdueForces ends the forces that have run out by the step which a member is about to take.
func (l *Lane) endOverdueForces(m *member) {
	now := time.Duration(l.at.Time - l.start)
	if slices.ContainsFunc(m.extra.operations.forces, func(f spec.Operation) bool { return f.Over(now) }) {
		l.changeForces(m, nil)
		l.due[m.node] = 0
	}
}

// changeForces shows the forces that have just begun, and ends those that are over.
func (l *Lane) changeForces(m *member, changed []spec.Operation) {
	o, now := m.extra.operations, time.Duration(l.at.Time-l.start)
	o.forces = slices.DeleteFunc(o.forces, func(f spec.Operation) bool {
		if f.Over(now) {
			changed = append(changed, f)
		}
		return f.Over(now)
	})
	if changed != nil {
		l.showForces(m, changed)
	}
	l.scheduleOperation(o)
}

// stepNow makes a member step in the instant that is beginning, unless it is clocked.
func (l *Lane) stepNow(m *member) {
	if m.clock == nil {
		l.due[m.node], m.extra.fired = 1, l.frame.Stamp
	}
}

// nextOperation returns the earliest instant at which an operation could make a member write.
func (l *Lane) nextOperation(m *member) Instant {
	switch {
	case !m.operated():
		return Never
	case m.masked && m.extra.operations.mask.changed:
		return l.at
	}
	return m.extra.operations.event.at
}
