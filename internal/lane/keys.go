package lane

import (
	"math"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/instant"
	"github.com/tsdlplatform/tsdl-platform/internal/keyed"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// A pacer is a keyed agent or a merger, which asks for exact instants. Their times count from the start.
type pacer interface {
	// Begin tells the instant of the step that follows.
	Begin(at Instant)
	// Next returns the instant at which it wants its next step, or Never.
	Next() Instant
}

// findPacer is called whenever a member has a new agent.
func (m *member) findPacer() {
	var p pacer
	if p, m.paced = m.in.Agent.(pacer); m.paced {
		m.more().pacer = p
	}
	if group, ok := p.(keyed.Group); ok {
		policy := m.plan.Policy
		group.OnFailure(keyed.Policy{Restart: policy == spec.Restart, Stop: policy == spec.Stop, Skip: skips(policy), Undo: m.guarded})
		if m.operated() {
			group.Force(m.extra.operations.forces, nil)
		}
	}
}

// tellPacer tells a pacer the instant of the step that it is about to take.
func (l *Lane) tellPacer(m *member) {
	m.extra.pacer.Begin(Instant{Time: l.at.Time - l.start, Index: l.at.Index})
}

// pace schedules the step that a pacer wants after the one that it has taken.
func (l *Lane) pace(m *member) {
	x := m.extra
	if at := x.pacer.Next(); at.Time != Never.Time || x.timer.at.Time != Never.Time {
		l.agenda.move(&x.timer, Max(l.dated(at), l.at.Next()))
		l.reschedule(m)
	}
	x.parkedTimer = Never
}

// dated turns a pacer's instant into the lane's.
func (l *Lane) dated(at Instant) Instant {
	if at.Time >= math.MaxInt64-max(l.start, 0) {
		return Never
	}
	return Max(Instant{Time: l.start + max(at.Time, -1), Index: at.Index}, Instant{Time: l.start})
}

// endOf returns the last round of an instant.
func (l *Lane) endOf(at Instant) Instant { return instant.End(at, l.run.Rounds) }

// Changes are the instances of one keyed member that have changed since its last snapshot. Together
// with all earlier ones, they are the [host.Spec] Keys that go with this snapshot's state. The first
// after a start are whole.
type Changes struct {
	Member int
	Data   []byte
}

// MergeChanges returns the data of changes that have the effect of the given ones, oldest first.
func MergeChanges(data ...[]byte) ([]byte, error) { return keyed.Merge(data...) }

// WholeChanges reports whether the data of changes hold every key, so that no earlier ones count.
func WholeChanges(data []byte) bool { return keyed.Whole(data) }

func (l *Lane) changes() (all []Changes) {
	for i := range l.members {
		m := &l.members[i]
		if group, ok := m.in.Agent.(keyed.Group); ok && m.in.Running() {
			l.enter(m)
			data := group.Changes()
			l.leave(m)
			if data != nil {
				all = append(all, Changes{Member: i, Data: data})
			}
		}
	}
	return all
}

func (m *member) receive(message agents.Message) agents.Message {
	group, isGroup := m.in.Agent.(keyed.Inspector)
	refuser, refuses := m.in.Agent.(spec.Refuser)
	switch ontology := message.Ontology; {
	case ontology == RowsOntology && !m.in.Running():
		return message.Reply(agents.Refuse, "it is not running")
	case !m.in.Running():
	case ontology == AlarmsOntology, ontology == AlarmOntology:
		return m.answerAlarms(message)
	case ontology == RefusalOntology && refuses:
		return message.Reply(agents.Inform, refuser.Refusal())
	case ontology == KeyOntology && isGroup:
		return answerKey(group, message)
	case ontology == RowsOntology && isGroup:
		return m.answerRows(group, message)
	}
	return m.in.Receive(message)
}
