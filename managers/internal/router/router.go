// Package router runs package routing on a live node: it gives the state machine its time, its
// properties, its peers and its messages, and hands out the answers to queries.
package router

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/routing"
)

const (
	// inboxSize bounds the messages from peers. Further ones are dropped.
	inboxSize = 4096
	// callsSize bounds the calls that wait for their turn. Further ones block.
	callsSize = 256
)

// A call runs on the router's goroutine, and must be quick.
type call func(now time.Time) routing.Output

// A Router owns one node's state machine, on the goroutine of [Router.Run].
type Router struct {
	courier *acl.Courier[routing.Message]
	inbox   chan *routing.Message
	calls   chan call
	// stopped is closed when Run takes no more calls.
	stopped chan struct{}
	// overflow counts the messages that found the inbox full.
	overflow atomic.Uint64

	node    *routing.Node
	queries map[routing.ID]*query
	// attached is when a parent last confirmed this node.
	attached time.Time
	sent     uint64
}

// New registers a router with a post, before any letter is sent.
func New(post *acl.Post, settings routing.Settings) *Router {
	r := &Router{
		inbox: make(chan *routing.Message, inboxSize), calls: make(chan call, callsSize), stopped: make(chan struct{}),
		node: routing.New(time.Now(), post.Node, settings, rand.Uint64()), queries: map[routing.ID]*query{},
	}
	r.courier = acl.NewCourier(post, routing.Ontology, func(note acl.Note[routing.Message]) {
		select {
		case r.inbox <- &note.Body:
		default:
			r.overflow.Add(1)
		}
	})
	// A parent and its child have streams to each other, which break long before gossip knows of a death.
	r.courier.Broken = func(node string) {
		r.do(func(now time.Time) routing.Output { return r.node.Lost(now, node) })
	}
	return r
}

// Run keeps the node in the tree until ctx ends.
func (r *Router) Run(ctx context.Context) {
	defer r.courier.Wait()
	defer close(r.stopped)
	var due time.Time
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case message := <-r.inbox:
			r.carry(ctx, r.node.Handle(time.Now(), *message))
		case call := <-r.calls:
			r.carry(ctx, call(time.Now()))
		case <-timer.C:
			due = time.Time{}
			r.carry(ctx, r.node.Tick(time.Now()))
		}
		if next := r.node.Next(); !next.IsZero() && !next.Equal(due) {
			due = next
			timer.Reset(time.Until(due))
		}
	}
}

func (r *Router) carry(ctx context.Context, out routing.Output) {
	for _, m := range out.Messages {
		r.sent++
		routine := m.Upkeep() || m.Kind == routing.Notify
		r.courier.Send(ctx, m.To, acl.Note[routing.Message]{Message: m.ACL(), Body: m, Routine: routine})
	}
	for _, outcome := range out.Outcomes {
		if outcome.Event == routing.Attached {
			r.attached = time.Now()
		} else if q := r.queries[outcome.ID]; q != nil {
			q.take(outcome)
		}
	}
}

func (r *Router) do(c call) {
	select {
	case r.calls <- c:
	case <-r.stopped:
	}
}

// Describe gives the node's properties.
func (r *Router) Describe(properties map[string]string) {
	r.do(func(now time.Time) routing.Output { return r.node.SetProperties(now, properties) })
}

// Meet names the root, if there is one, and all the live nodes with this one.
func (r *Router) Meet(root string, nodes []string) {
	r.do(func(now time.Time) routing.Output { return r.node.SetMembers(now, routing.NewMembers(nodes...)) })
	r.do(func(now time.Time) routing.Output { return r.node.SetRoot(now, root) })
}

// Status returns the node's place and counters, or nil once the router has stopped.
func (r *Router) Status() *contract.Branch {
	answer := make(chan *contract.Branch, 1)
	r.do(func(time.Time) routing.Output {
		branch := &contract.Branch{Messages: r.sent, Dropped: r.overflow.Load() + r.courier.Dropped() + r.node.Dropped()}
		if place := r.node.Place(); place.Attached && place.Parent != "" {
			branch.Parent, branch.Backup, branch.Since = place.Parent, place.Backup, r.attached.UTC()
		}
		answer <- branch
		return routing.Output{}
	})
	select {
	case branch := <-answer:
		return branch
	case <-r.stopped:
		return nil
	}
}
