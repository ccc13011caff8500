package lane

import (
	"context"
	"math"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/connector"
)

const (
	// settleTime is how long a lane waits for its members' peers before its last snapshots.
	settleTime = 250 * time.Millisecond
	// drainPoll is how often a lane that is otherwise done looks whether its members' queues are empty.
	drainPoll = 5 * time.Millisecond
)

// connectors yields those of the members that have any.
func (l *Lane) connectors(yield func(*connector.Set) bool) {
	for i := range l.members {
		if set := l.members[i].in.Connectors(); set != nil && !yield(set) {
			return
		}
	}
}

// settleConnectors keeps packets that are about to go out of the lane's last snapshots, since whoever
// resumed from those would send them again.
func (l *Lane) settleConnectors() {
	if halts := l.pause && !l.run.Virtual; !halts && !l.resp.Done {
		return
	}
	for set := range l.connectors {
		set.Pause(true)
	}
	deadline := time.Now().Add(settleTime)
	for set := range l.connectors {
		set.Settle(deadline)
	}
}

// pauseQueues is like settleConnectors, but lets the lane step on meanwhile.
func (l *Lane) pauseQueues() {
	for set := range l.connectors {
		set.Pause(true)
		if set.Sending() {
			l.resp.Sending, l.resp.Due = true, min(l.resp.Due, l.now+int64(drainPoll))
		}
	}
}

// awaitQueues keeps a lane from being done while its members' peers are taking what is left, until the run is abandoned.
func (l *Lane) awaitQueues() {
	if !l.resp.Done || l.end == MinInstant {
		return
	}
	for set := range l.connectors {
		if set.Draining() {
			l.resp.Done, l.resp.Sending, l.resp.Due = false, true, l.now+int64(drainPoll)
		}
	}
}

// wakeInstant returns the instant for a step that a member has asked for. A source without an outbox takes the messages
// of its snapshot one after the other from where that left off. So none is later than it was before a crash, and
// whoever has had them takes them for repeats.
func (l *Lane) wakeInstant(m *member) Instant {
	if x := m.extra; x != nil && x.redoing {
		if x.redoing = m.in.Connectors().Redo(); x.redoing {
			return Instant{Time: l.nodes[m.node].last + 1}
		}
	}
	return l.soonest(m)
}

// acceptSecured passes on that a checkpoint has been secured.
func (l *Lane) acceptSecured(at int64) {
	if at == l.secured {
		return
	}
	l.secured = at
	for set := range l.connectors {
		set.Secured(at)
	}
}

// Secured implements [Host].
func (p *Pool) Secured(_ context.Context, run string, names []string) error {
	plan := &Plan{Run: run, Members: make([]Member, len(names))}
	for i, name := range names {
		plan.Members[i].Name = name
	}
	_, instances, err := p.find(plan)
	for _, in := range instances {
		if set := in.Connectors(); set != nil {
			set.Secured(math.MaxInt64)
		}
	}
	return err
}
