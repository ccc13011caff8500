package simulate

import (
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiate"
)

// A task is one place in a machine's queue.
type task struct {
	// service is its time on this machine.
	service time.Duration
	// id is the request that has offered it, or brought it here if it is a guest.
	id    negotiate.ID
	guest bool

	arrived           time.Duration
	offered, answered bool
	taker             *machine
}

// A machine is a simulated node, and the host of its negotiation. It runs one task at a time.
type machine struct {
	*kind
	world   *world
	profile negotiate.Profile
	view    []*machine
	// neighbours are those that it asks for links when it starts.
	neighbours []*machine

	// node is nil while the machine is down.
	node   *negotiate.Node
	tickAt time.Duration
	// The first of the queue is running, until doneAt.
	queue    []*task
	doneAt   time.Duration
	reserved map[negotiate.ID]time.Duration
	// searching counts its requests that are neither taken nor given up.
	searching int
}

func (m *machine) full() bool { return len(m.queue)+len(m.reserved) >= m.limit }

// Load implements [negotiate.Host].
func (m *machine) Load() negotiate.Load {
	load := negotiate.Load{Share: float64(len(m.queue)+len(m.reserved)) / float64(m.limit), Depth: m.depth()}
	if len(m.queue) > 0 {
		load.Wait = m.doneAt - m.world.now
		for _, t := range m.queue[1:] {
			load.Wait += t.service
		}
	}
	for _, service := range m.reserved {
		load.Wait += service
	}
	return load
}

// Room implements [negotiate.Host].
func (m *machine) Room(job negotiate.Job) (time.Duration, bool) {
	return m.Load().Wait + m.service(job.Work), !m.full()
}

// Reserve implements [negotiate.Host].
func (m *machine) Reserve(id negotiate.ID, job negotiate.Job) { m.reserved[id] = m.service(job.Work) }

// Release implements [negotiate.Host].
func (m *machine) Release(id negotiate.ID) { delete(m.reserved, id) }

// arrive queues one of the machine's own tasks, and offers it to others as well if the queue is full.
func (m *machine) arrive(of taskType) {
	w := m.world
	t := &task{service: m.service(of.work), arrived: w.now, offered: m.full() && w.Strategy != negotiate.None}
	w.tally.tasks++
	m.enqueue(t)
	if t.offered {
		w.tally.requests++
		m.search(1)
		var out negotiate.Output
		t.id, out = m.node.Offer(w.clock(), negotiate.Job{Class: of.class, Work: of.work, TTL: ttlFactor * of.work})
		m.act(out)
	}
}

func (m *machine) search(change int) {
	m.searching += change
	m.world.searching += change
}

func (m *machine) enqueue(t *task) {
	m.world.queued(1)
	if m.queue = append(m.queue, t); len(m.queue) == 1 {
		m.start()
	}
}

func (m *machine) start() {
	m.doneAt = m.world.now + m.queue[0].service
	m.world.at(m.doneAt, timer{machine: m, task: m.queue[0]})
}

func (m *machine) dequeue(i int) {
	m.world.queued(-1)
	m.queue = slices.Delete(m.queue, i, i+1)
}

// finish ends the running task, unless it went down with the machine.
func (m *machine) finish(t *task) {
	if len(m.queue) == 0 || m.queue[0] != t {
		return
	}
	if m.dequeue(0); len(m.queue) > 0 {
		m.start()
	}
	if t.guest {
		m.act(m.node.Settle(m.world.clock(), t.id, true))
	} else if !t.answered {
		m.world.tally.complete(t, m.world.now)
	}
}

// act carries out what the machine's node asks for.
func (m *machine) act(out negotiate.Output) {
	w := m.world
	for i := range out.Messages {
		if out.Messages[i].Upkeep() {
			w.tally.upkeep++
		}
		w.send(&out.Messages[i])
	}
	for i := range out.Outcomes {
		m.note(&out.Outcomes[i])
	}
	if next := m.node.Next().Sub(epoch); next < m.tickAt {
		m.tickAt = next
		w.at(next, timer{machine: m})
	}
}

func (m *machine) note(o *negotiate.Outcome) {
	w := m.world
	i := slices.IndexFunc(m.queue, func(t *task) bool { return t.id == o.ID })
	switch o.Event {
	case negotiate.Awarded:
		// The reservation becomes a place in the queue.
		delete(m.reserved, o.ID)
		m.enqueue(&task{service: m.service(o.Job.Work), id: o.ID, guest: true})
	case negotiate.GivenUp:
		m.search(-1)
	case negotiate.Taken:
		m.search(-1)
		w.tally.accepted++
		w.tally.hops += o.Hops
		if i >= 0 {
			m.queue[i].taker = w.named(o.Peer)
		}
	case negotiate.Done:
		if i < 0 {
			return
		}
		w.tally.guaranteed++
		w.tally.complete(m.queue[i], w.now)
		// A task that has started at home runs to its end.
		if i > 0 {
			m.dequeue(i)
		}
	}
}

func (m *machine) tick() {
	if m.node != nil && m.tickAt == m.world.now {
		m.tickAt = never
		m.act(m.node.Tick(m.world.clock()))
	}
}
