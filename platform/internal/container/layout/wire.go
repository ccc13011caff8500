package layout

import (
	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/lapses"
)

// A Link brings an agent's samples to one of a lane's imports.
type Link struct {
	// From is the producer's name.
	From string
	// Triggers says that a sample can cause a step, and Live that its watermark must be asked for.
	Triggers, Live bool
	// MayLeave says that its reader might fail over where the producer cannot.
	MayLeave bool
	// FailsOver says that the producer would go on elsewhere if its node were lost.
	FailsOver bool
	// Member is one of its readers, and Input one of that reader's inputs. That input's place in a
	// snapshot says how far the link has been read.
	Member, Input int
	// Joins are the readers whose steps depend on how late its samples come.
	Joins []lapses.Join
}

// An importKey tells apart readers of one producer that have come to different places in its samples.
type importKey struct {
	agent int
	after lane.Position
	since int64
	// reader names one that needs an import of its own, to repeat its lapses or to take a button's pulses.
	reader string
}

// Wire plans a lane whose members resume from the given snapshots, of which any may be nil. An input comes
// through a link if its producer is in another lane, or has written samples that the reader has yet to see.
// Now is the time from which the samples of other models count. Lapsed tells whether a reader has lapses to repeat,
// beyond the instant that it has read.
func (l *Layout) Wire(n int, snapshots []*lane.Snapshot, now int64, lapsed func(lapses.Join, lane.Instant) bool) (lane.Plan, []Link) {
	plan := lane.Plan{Run: l.ID, Members: make([]lane.Member, len(snapshots))}
	var links []Link
	imports, seen := map[importKey]int{}, map[string]lane.Position{}
	for member, i := range l.Lanes[n].Agents {
		a, m := &l.Model.Agents[i], &plan.Members[member]
		*m = l.member(i)
		clear(seen)
		if snapshots[member] != nil {
			for _, in := range snapshots[member].Inputs {
				seen[in.Agent] = in.Position
			}
		}
		for j, in := range a.Inputs {
			producer, seat := &l.Model.Agents[in.Agent], l.seats[in.Agent]
			m.Inputs[j] = lane.Input{From: int(seat.Member), Attribute: in.Attribute, Initial: in.Initial, Fallback: in.Fallback, MaxAge: in.MaxAge, Silent: in.Silent}
			key := importKey{agent: in.Agent, after: lane.Position{At: lane.MinInstant}, since: l.Slots[i].ReadsSince()}
			position, familiar := seen[producer.Name]
			// An heir, or the reader of one, that has heard nothing so far has yet to join the producer's samples.
			joins := position.At == lane.MinInstant && (l.Slots[i].Inherited != 0 || l.Slots[in.Agent].Inherited != 0)
			if familiar && !joins {
				key.after, key.since = position, 0
			} else if producer.Foreign { // it was running before
				key.since = now
			}
			// A new reader has missed no tick, so it can read a button in its lane directly.
			pulses := l.samplesButton(a, in.Agent) && (int(seat.Lane) != n || snapshots[member] != nil)
			if pulses || triggers(a, j) && !follows(a) && lapsed(lapses.Join{Agent: a.Name, Producer: producer.Name}, key.after.At) {
				key.reader = a.Name
			} else if int(seat.Lane) == n && inStep(snapshots[member], snapshots[seat.Member], &l.Slots[i], position, familiar) {
				continue
			}
			k, known := imports[key]
			if !known {
				k, imports[key] = len(links), len(links)
				plan.Imports = append(plan.Imports, lane.Import{
					Agent: producer.Name, Attributes: producer.Shape.Attributes, After: key.after, Since: key.since, CanWait: l.flows[in.Agent].canWait,
					Pulses: pulses,
				})
				links = append(links, Link{
					From: producer.Name, Live: l.flows[in.Agent].live, MayLeave: l.constraints(i).mayLeave(l.constraints(in.Agent)), Member: member, Input: j,
					FailsOver: l.node.Clustered && !l.Model.Virtual && producer.Container == "" && !producer.Foreign,
				})
			}
			m.Inputs[j].From, m.Inputs[j].Imported = k, true
			imported, triggered := &plan.Imports[k], a.Shape.Period == 0
			links[k].Triggers = links[k].Triggers || triggered && !a.Shape.Inputs[j].Delayed
			imported.Strict = imported.Strict || triggered && l.flows[i].strict
			if !follows(a) {
				imported.Wait, imported.Strict = max(imported.Wait, in.Wait), imported.Strict || in.Strict
			}
		}
	}
	l.findJoins(n, &plan, links)
	return plan, links
}

// samplesButton reports whether an agent reads a button at its ticks in real time, and with no delay.
func (l *Layout) samplesButton(a *spec.Agent, producer int) bool {
	if p := &l.Model.Agents[producer]; p.Class != spec.ButtonClass || p.Custom || a.Shape.Period == 0 || l.Model.Virtual {
		return false
	}
	for j, in := range a.Inputs {
		if in.Agent == producer && a.Shape.Inputs[j].Delayed {
			return false
		}
	}
	return true
}

// inStep reports whether a reader has seen all that a producer in its lane has written. If it is familiar with
// the producer, seen is how far it has read.
func inStep(reader, producer *lane.Snapshot, slot *managers.Slot, seen lane.Position, familiar bool) bool {
	if familiar {
		return producer != nil && producer.Position.At == seen.At
	}
	lostBeforeItsFirstCheckpoint := reader == nil && slot.Prior != 0
	return producer == nil || !lostBeforeItsFirstCheckpoint
}

func (l *Layout) member(i int) lane.Member {
	a := &l.Model.Agents[i]
	m := lane.Member{
		Name: a.Name, Policy: a.OnFailure, MaxLag: a.MaxLag, Inputs: make([]lane.Input, len(a.Inputs)),
		CanWait: l.flows[i].canWait, Fleeting: fleeting(l.Model, a, l.node.Class), PassesAlarms: passesAlarms(l.Model, a), Since: l.Slots[i].Since,
	}
	if a.Role == spec.Whole { // a packer or a merger runs none of its class's code
		m.Timeout = Timeout(a, a.Shape, l.node.Class(a.Class).Builtin)
	}
	if a.Shape.Traits.Has(agents.LastStep) {
		m.Stage = l.flows[i].stage
	}
	return m
}
