package connector

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
)

const (
	defaultBatch   = 5000
	defaultTimeout = 30 * time.Second
	// stallTime is how long a peer may take nothing before a step in virtual time, or the end of a run in
	// real time, stops waiting for it.
	stallTime = 5 * time.Second
)

var parkedBacklogs lot[*backlog]

// A queue implements [agents.Queue]. Its pump takes the packets out.
type queue struct {
	config  Config
	status  *status
	options agents.QueueOptions
	sender  agents.Sender
	work    wakeup.Signal
	stop    context.CancelFunc
	stopped chan struct{}

	monitor
	backlog *backlog
	// position is that of the latest call of Put.
	position int64
	gate     gate
	// flying is the batch that is under way, if sending is set.
	flying  []agents.Packet
	sending bool
	// failures counts the attempts that have failed, and progress is when a packet last left the queue.
	failures int
	progress time.Time
	// saved says that the latest state has all that was put.
	saved bool
	// ending is nil until the queue is first asked to drain, and again after each Put.
	ending *ending
	// away says that the last attempt has failed, or is taking very long.
	away bool
	// hurried asks for the next attempt at once.
	paused, hurried bool
	warned          time.Time
}

func openQueue(config Config, status *status, sender agents.Sender, options agents.QueueOptions, saved *savedQueue, left *backlog) (_ *queue, err error) {
	options.Batch, options.Timeout = cmp.Or(max(options.Batch, 0), defaultBatch), cmp.Or(max(options.Timeout, 0), defaultTimeout)
	q := &queue{config: config, status: status, options: options, sender: sender, work: wakeup.New(), stopped: make(chan struct{})}
	q.init()
	saved = cmp.Or(saved, new(savedQueue))
	if left != nil {
		parkedBacklogs.claim(left.ticket)
	} else {
		left = parkedBacklogs.claim(saved.Ticket)
	}
	if left != nil && !config.Crashed {
		q.backlog, err = left, left.adopt(config)
	} else {
		q.backlog, err = restoreBacklog(config, saved)
	}
	if err != nil {
		return nil, fmt.Errorf("open the backlog: %w", err)
	}
	q.position, q.gate.open = q.backlog.newest, q.backlog.newest
	if config.Replays {
		q.position = saved.Position
	}
	for i := 0; left == nil && i < len(saved.Inherited); i++ {
		if err := q.inherit(&saved.Inherited[i]); err != nil {
			return nil, fmt.Errorf("take over a shard's backlog: %w", err)
		}
	}
	q.trim()
	var ctx context.Context
	ctx, q.stop = context.WithCancel(context.Background())
	go (&pump{queue: q, size: options.Batch}).run(ctx)
	return q, nil
}

// Put implements [agents.Queue].
func (q *queue) Put(t agents.Tick, address string, data []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.position = max(q.position+1, int64(t.Elapsed))
	if q.position <= q.backlog.newest {
		return // a replay of what the predecessor has queued
	}
	if q.backlog.newest <= q.gate.open && q.gated() {
		q.gate.since = time.Now()
	}
	q.backlog.newest, q.ending, q.saved = q.position, nil, false
	if err := q.add(agents.Packet{Address: address, Data: data, Position: q.position}); err != nil {
		q.config.Drop(1)
		q.warn("dropped a message; status counts them all", "cause", err)
	}
	if !q.sending && !q.away && !q.gate.closed {
		q.work.Raise()
	}
}

func (q *queue) add(p agents.Packet) error {
	if size := len(p.Address) + len(p.Data); size > maxPacket {
		return fmt.Errorf("it has %d bytes, and the limit is %d", size, maxPacket)
	}
	if q.config.Virtual && !q.hasRoom() && !q.await(stallTime, q.hasRoom) {
		q.away = true
	}
	for err := q.backlog.makeRoom(); err != nil; err = q.backlog.makeRoom() {
		if !q.config.Virtual {
			return err
		}
		q.changed.Wait()
	}
	q.backlog.add(p)
	if q.away {
		q.backlog.keepFrontShort()
	}
	q.trim()
	return nil
}

// hasRoom reports whether a run in virtual time may go on.
func (q *queue) hasRoom() bool {
	return q.away || len(q.backlog.blocks) < 2 && (q.options.Limit == 0 || q.backlog.count+len(q.flying) < q.options.Limit)
}

// trim drops the oldest packets beyond the limit.
func (q *queue) trim() {
	for q.options.Limit > 0 && q.backlog.count > q.options.Limit {
		if _, ok := q.backlog.takeOne(); ok {
			q.config.Drop(1)
		}
	}
}

func (q *queue) empty() bool { return q.backlog.count+len(q.flying) == 0 }

func (q *queue) save() *savedQueue {
	q.mu.Lock()
	defer q.mu.Unlock()
	b := q.backlog
	q.saved = true
	saved := &savedQueue{Ticket: b.ticket, Position: q.position, Refused: b.refused}
	b.spillAll()
	b.unspool()
	if q.paused && q.config.Durable { // its successor may be in another process
		b.recall()
	}
	b.shed()
	saved.Spans = b.spans(q.flying, b.committed)
	if b.box != nil {
		b.box.Saved(b.needless())
	}
	return saved
}
