package connector

import (
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// gateTime bounds the wait for a checkpoint, so that a full disk or a long interval stops no packet.
const gateTime = 5 * time.Second

// A gate holds packets back for [agents.QueueOptions.AfterCheckpoint] or [Config.PassesAlarms]. Its queue's mutex guards it.
type gate struct {
	// Packets up to the position open may pass. Later ones have waited since about since.
	open  int64
	since time.Time
	// pending are the checkpoints that have not been secured, oldest first.
	pending []gateMark
	// closed says that the oldest packet is known to be held back.
	closed bool
}

type gateMark struct {
	at, position int64
	taken        time.Time
}

// gated reports whether the queue holds packets back.
func (q *queue) gated() bool {
	wanted := q.options.AfterCheckpoint || q.config.PassesAlarms != nil && q.config.PassesAlarms()
	return wanted && q.config.Durable && !q.config.Virtual && !q.config.Fleeting()
}

// checkpoint notes which packets the checkpoint of the given time has.
func (q *queue) checkpoint(at int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if g := &q.gate; q.gated() && q.backlog.newest > g.open {
		const most = 16 // forgetting one only lets its packets wait for the next
		g.pending = append(g.pending[max(len(g.pending)+1-most, 0):], gateMark{at, q.backlog.newest, time.Now()})
	}
}

// secured lets the packets of a checkpoint pass.
func (q *queue) secured(at int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for g := &q.gate; len(g.pending) > 0 && g.pending[0].at <= at; g.pending = g.pending[1:] {
		q.openGate(g.pending[0].position)
		g.since = g.pending[0].taken
	}
}

func (q *queue) openGate(position int64) {
	q.gate.open, q.gate.closed = max(q.gate.open, position), false
	q.work.Raise()
}

// admit puts back the packets of a batch that must wait. If that is all of them, it says how long at most.
func (q *queue) admit(batch []agents.Packet) (_ []agents.Packet, wait time.Duration) {
	g := &q.gate
	if !q.gated() {
		g.open, g.closed = q.backlog.newest, false
		return batch, 0
	}
	if wait = gateTime - time.Since(g.since); wait <= 0 {
		g.open = q.backlog.newest
	}
	held := slices.IndexFunc(batch, func(p agents.Packet) bool { return p.Position > g.open })
	if g.closed = held == 0; held < 0 {
		return batch, 0
	}
	q.backlog.putBack(batch[held:])
	if held > 0 {
		wait = 0
	}
	return batch[:held], wait
}
