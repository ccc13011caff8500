package local

import (
	"context"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiate"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiator"
)

const (
	// taskTrade begins the subject of some tasks, which goes on with MODEL/AGENT.
	taskTrade = "task"
	// guestQueue is how many jobs may wait on a node, its own tasks included, before it refuses guests.
	guestQueue = 10
)

// A Broker finds peers for a node's tasks, and keeps room for theirs. The tasks themselves travel
// between the containers. A taker keeps the room until the origin, which has the results, lets go.
type Broker struct {
	Manager    *Manager
	Negotiator *negotiator.Negotiator
	Queue      func() contract.TaskLoad

	// The rest belongs to the negotiator's goroutine.

	// searches holds where each open offer's answer goes.
	searches map[negotiate.ID]chan<- negotiate.Outcome
	// reserved holds the work that this node keeps room for.
	reserved map[negotiate.ID]time.Duration
}

// Register adds the broker to its negotiator, before that runs.
func (b *Broker) Register() {
	b.searches, b.reserved = map[negotiate.ID]chan<- negotiate.Outcome{}, map[negotiate.ID]time.Duration{}
	b.Negotiator.Add(taskTrade, b)
}

// Offer searches for a taker until ctx ends. Life ends with the negotiator.
func (b *Broker) Offer(life, ctx context.Context, offer contract.TaskOffer) (contract.Taker, bool) {
	var id negotiate.ID // only the negotiator's goroutine uses it
	answer := make(chan negotiate.Outcome, 1)
	b.Negotiator.Do(life, func(t *negotiator.Turn) {
		id = t.Offer(negotiate.Job{Subject: taskTrade + " " + offer.Model + "/" + offer.Agent, Class: offer.Class, Work: offer.Work, TTL: offer.TTL})
		b.searches[id] = answer
	})
	withdraw := func() {
		b.Negotiator.Do(life, func(t *negotiator.Turn) {
			delete(b.searches, id)
			t.Withdraw(id)
		})
	}
	select {
	case o := <-answer:
		return contract.Taker{Node: o.Peer, Hops: o.Hops, Release: withdraw}, o.Event == negotiate.Taken
	case <-ctx.Done():
		withdraw()
	case <-life.Done():
	}
	return contract.Taker{}, false
}

// Outcome implements [negotiator.Trade]. Only the first of an offer matters: Taken or GivenUp.
func (b *Broker) Outcome(_ *negotiator.Turn, o negotiate.Outcome) {
	if answer := b.searches[o.ID]; answer != nil {
		answer <- o
		delete(b.searches, o.ID)
	}
}

// Routine implements [negotiator.Trade].
func (*Broker) Routine() bool { return true }

// Load implements [negotiate.Host]. It leaves out the room that was kept for nodes now dead.
func (b *Broker) Load() negotiate.Load {
	queue := b.Queue()
	jobs, work := queue.Waiting+queue.Running, queue.Backlog
	s, _ := b.Manager.Replica.State()
	for id, reserved := range b.reserved {
		if s.Nodes[id.Origin].Ready() {
			jobs, work = jobs+1, work+reserved
		}
	}
	load := negotiate.Load{Share: float64(max(jobs-queue.Cores, 0)) / guestQueue, Depth: queue.Depth}
	if jobs >= queue.Cores {
		load.Wait = work / time.Duration(queue.Cores)
	}
	return load
}

// Room implements [negotiate.Host].
func (b *Broker) Room(job negotiate.Job) (time.Duration, bool) {
	model, agent, _ := strings.Cut(strings.TrimPrefix(job.Subject, taskTrade+" "), "/")
	s, _ := b.Manager.Replica.State()
	load := b.Load()
	return load.Wait + job.Work, load.Share < 1 && s.Welcomes(b.Manager.Node, model, agent)
}

// Reserve implements [negotiate.Host].
func (b *Broker) Reserve(id negotiate.ID, job negotiate.Job) { b.reserved[id] = job.Work }

// Release implements [negotiate.Host].
func (b *Broker) Release(id negotiate.ID) { delete(b.reserved, id) }
