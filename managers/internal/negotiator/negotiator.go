// Package negotiator runs package negotiate on a live node: it gives the state machine its time,
// its peers and its messages, and lets several kinds of job share it.
package negotiator

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiate"
)

// A Negotiator owns one node's state machine, on the goroutine of [Negotiator.Run].
type Negotiator struct {
	self     contract.Node
	strategy negotiate.Strategy
	loop     *acl.Loop[negotiate.Message, negotiate.Output]

	turn   Turn
	node   *negotiate.Node
	trades trades
	// peers holds the boot of each one.
	peers  map[string]string
	counts contract.Negotiation
}

// New registers a negotiator with a post, before any letter is sent.
func New(post *acl.Post, self contract.Node, settings negotiate.Settings) *Negotiator {
	if self.Accepts != "" {
		self.Classes = append(slices.Clip(self.Classes), spec.SentClass)
	}
	n := &Negotiator{
		self: self, strategy: settings.Strategy,
		trades: trades{byWord: map[string]Trade{}, reserved: map[negotiate.ID]Trade{}},
	}
	n.node = negotiate.New(time.Now(), negotiate.Profile{Name: self.Name, Classes: self.Classes}, settings, &n.trades, rand.Uint64())
	n.loop = acl.NewLoop(post, acl.Allocation, "AllocationNotes", n.node)
	return n
}

// Run negotiates until ctx ends.
func (n *Negotiator) Run(ctx context.Context) {
	n.turn = Turn{n: n, ctx: ctx}
	n.loop.Run(ctx, func(now time.Time, out negotiate.Output) {
		n.turn.Now = now
		n.turn.carry(out)
		n.turn.finish()
	})
}

// Do queues a function for the negotiator's goroutine, unless ctx ends first. The function must be
// quick, and neither it nor a [Trade] may call Do.
func (n *Negotiator) Do(ctx context.Context, call func(*Turn)) {
	n.loop.Do(ctx, func(now time.Time) negotiate.Output {
		n.turn.Now = now
		call(&n.turn)
		return negotiate.Output{} // the turn has carried it out
	})
}

// Status returns the node's links and counters, or nil if ctx ends first.
func (n *Negotiator) Status(ctx context.Context) *contract.Negotiation {
	answer := make(chan *contract.Negotiation, 1)
	n.Do(ctx, func(*Turn) {
		status := n.counts
		status.Strategy, status.Links = string(n.strategy), []contract.Link{}
		status.Dropped = n.loop.Dropped() + n.node.Dropped()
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
