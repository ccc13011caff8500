// Package negotiator runs package negotiate on a live node: it gives the state machine its time,
// its peers and its messages, and lets several kinds of job share it.
package negotiator

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiate"
)

const (
	// inboxSize bounds the messages from peers. Further ones are dropped.
	inboxSize = 4096
	// callsSize bounds the functions that wait for their turn. Further ones block.
	callsSize = 256
)

// A Negotiator owns one node's state machine, on the goroutine of [Negotiator.Run].
type Negotiator struct {
	self     contract.Node
	strategy negotiate.Strategy
	courier  *acl.Courier[negotiate.Message]
	inbox    chan *negotiate.Message
	calls    chan func(*Turn)
	// overflow counts the messages that found the inbox full.
	overflow atomic.Uint64

	node   *negotiate.Node
	trades trades
	// peers holds the boot of each one.
	peers  map[string]string
	counts contract.Negotiation
}

// New registers a negotiator with a post, before any letter is sent.
func New(post *acl.Post, self contract.Node, settings negotiate.Settings) *Negotiator {
	n := &Negotiator{
		self: self, strategy: settings.Strategy,
		inbox: make(chan *negotiate.Message, inboxSize), calls: make(chan func(*Turn), callsSize),
		trades: trades{byWord: map[string]Trade{}, reserved: map[negotiate.ID]Trade{}},
	}
	n.node = negotiate.New(time.Now(), negotiate.Profile{Name: self.Name, Classes: self.Classes}, settings, &n.trades, rand.Uint64())
	n.courier = acl.NewCourier(post, acl.Allocation, func(note acl.Note[negotiate.Message]) {
		select {
		case n.inbox <- &note.Body:
		default:
			n.overflow.Add(1)
		}
	})
	return n
}

// Run negotiates until ctx ends.
func (n *Negotiator) Run(ctx context.Context) {
	defer n.courier.Wait()
	turn, due := &Turn{n: n, ctx: ctx}, n.node.Next()
	timer := time.NewTimer(time.Until(due))
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case message := <-n.inbox:
			turn.Now = time.Now()
			turn.carry(n.node.Handle(turn.Now, *message))
		case call := <-n.calls:
			turn.Now = time.Now()
			call(turn)
		case <-timer.C:
			turn.Now, due = time.Now(), time.Time{}
			turn.carry(n.node.Tick(turn.Now))
		}
		turn.finish()
		if next := n.node.Next(); !next.Equal(due) {
			due = next
			timer.Reset(time.Until(due))
		}
	}
}

// Do queues a function for the negotiator's goroutine, unless ctx ends first. The function must be
// quick, and neither it nor a [Trade] may call Do.
func (n *Negotiator) Do(ctx context.Context, call func(*Turn)) {
	select {
	case n.calls <- call:
	case <-ctx.Done():
	}
}

// Status returns the node's links and counters, or nil if ctx ends first.
func (n *Negotiator) Status(ctx context.Context) *contract.Negotiation {
	answer := make(chan *contract.Negotiation, 1)
	n.Do(ctx, func(*Turn) {
		status := n.counts
		status.Strategy, status.Links = string(n.strategy), []contract.Link{}
		status.Dropped = n.overflow.Load() + n.courier.Dropped() + n.node.Dropped()
		for _, l := range n.node.Links() {
			status.Links = append(status.Links, contract.Link{Node: l.Name, Base: l.Base, Pheromone: l.Pheromone, Retiring: l.Retiring})
		}
		answer <- &status
	})
	select {
	case status := <-answer:
		return status
	case <-ctx.Done():
		return nil
	}
}
