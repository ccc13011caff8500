package local

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiate"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiator"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/rebalance"
)

const (
	// agentTrade begins the subject of a whole agent, which goes on with MODEL/AGENT.
	agentTrade = "agent"
	// commitTime runs from an offer to the last moment for its move. The rest of the taker's
	// HoldTime is for it to hear of the move.
	commitTime = rebalance.HoldTime - 2*time.Second
)

// A Mover rebalances: it offers the agents that its balancer chooses, and takes those that fit.
type Mover struct {
	Manager    *Manager
	Negotiator *negotiator.Negotiator
	Strategy   negotiate.Strategy
	Balancer   *rebalance.Balancer
	// Usage returns the node's measurements or nil, and Now the cluster's time in Unix nanoseconds.
	Usage func() *contract.Usage
	Now   func() int64

	// The rest belongs to the negotiator's goroutine.

	// state is the one that the balancer knows.
	state *global.State
	// offer is under way unless nil, and its move must be committed by the time before.
	offer  *rebalance.Offer
	before int64
	// promised holds the agents that this node keeps room for.
	promised map[negotiate.ID]rebalance.Key
	// agreed takes the one offer that is under way to the goroutine that commits it.
	agreed chan agreement
}

type agreement struct {
	id      negotiate.ID
	request contract.Request
}

// Register adds the mover to its negotiator, before that runs.
func (m *Mover) Register() {
	m.promised, m.agreed = map[negotiate.ID]rebalance.Key{}, make(chan agreement, 1)
	m.Negotiator.Add(agentTrade, m)
}

// Run reviews the node's load whenever it has been measured, until ctx ends.
func (m *Mover) Run(ctx context.Context, measured <-chan struct{}) {
	var commits sync.WaitGroup
	defer commits.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case <-measured:
			m.Negotiator.Do(ctx, m.review)
		case a := <-m.agreed:
			commits.Go(func() { m.commit(ctx, a) })
		}
	}
}

func (m *Mover) review(t *negotiator.Turn) {
	m.catchUp(t.Now)
	m.Balancer.Observe(t.Now, m.Usage())
	for id, key := range m.promised {
		if m.Balancer.Owns(key) {
			t.Settle(id, true)
		}
	}
	if m.offer != nil {
		return
	}
	if offer, found := m.Balancer.Offer(t.Now); found {
		m.offer, m.before = &offer, m.Now()+int64(commitTime)
		need := contract.Resources{CPU: offer.Demand.Load(), Memory: offer.Demand.Memory, NetOut: offer.Demand.Bytes * offer.Demand.Rate}
		t.Offer(negotiate.Job{Subject: agentTrade + " " + offer.Model + "/" + offer.Name, Class: offer.Class, Need: need})
	}
}

// Outcome implements [negotiator.Trade]. A taker need not act: the state tells it what to run.
func (m *Mover) Outcome(t *negotiator.Turn, o negotiate.Outcome) {
	switch offer := m.offer; o.Event {
	case negotiate.GivenUp:
		m.Manager.Log.Info("the node is overloaded, and no peer has room", "resource", offer.Resource, "model", offer.Model, "agent", offer.Name)
		m.Balancer.Refused(t.Now, *offer)
		m.offer = nil
	case negotiate.Taken:
		self, hops := m.Manager.Node, fmt.Sprint(o.Hops, " hops")
		if o.Hops == 1 {
			hops = "1 hop"
		}
		reason := fmt.Sprintf("node %s needed %.0f%% of its %s, and %s found node %s in %s", self, 100*offer.Use, offer.Resource, m.Strategy, o.Peer, hops)
		m.agreed <- agreement{o.ID, contract.Request{
			Action: contract.Migrate, Model: offer.Model, Agent: offer.Name, Node: o.Peer,
			Migration: &contract.Migration{Run: offer.Run, From: self, Epoch: offer.Epoch, Reason: reason, Before: m.before},
		}}
	}
}

// Routine implements [negotiator.Trade].
func (*Mover) Routine() bool { return false }

func (m *Mover) commit(ctx context.Context, a agreement) {
	req := a.request
	asking, cancel := context.WithTimeout(ctx, rebalance.HoldTime)
	defer cancel()
	_, err := m.Manager.Ask(asking, req)
	if log := m.Manager.Log.With("model", req.Model, "agent", req.Agent, "to", req.Node); err == nil {
		log.Info("an agent has moved", "reason", req.Migration.Reason)
	} else if ctx.Err() == nil {
		log.Warn("move an agent", "error", err)
	}
	m.Negotiator.Do(ctx, func(t *negotiator.Turn) {
		if err == nil {
			m.Balancer.Taken(*m.offer)
		} else {
			m.Balancer.Refused(t.Now, *m.offer)
		}
		// Without an answer the move may have been made, so the taker must keep its room.
		if m.offer = nil; err != nil && contract.FaultOf(err) != contract.Unavailable {
			t.Withdraw(a.id)
		}
	})
}

// catchUp tells the balancer which agents the node owns, if they have changed.
func (m *Mover) catchUp(now time.Time) {
	s, _ := m.Manager.Replica.State()
	if s == m.state {
		return
	}
	m.state = s
	if agents := owned(s, m.Manager.Node); !m.Balancer.Knows(agents) {
		m.Balancer.Own(now, slices.Collect(agents))
	}
}

// owned describes a node's agents.
func owned(s *global.State, node string) iter.Seq[rebalance.Agent] {
	return func(yield func(rebalance.Agent) bool) {
		for name, d := range s.Models {
			cut := cuts(d, node)
			for i := range d.Slots {
				a, slot := &d.Model.Agents[i], &d.Slots[i]
				if slot.Node == node && !yield(rebalance.Agent{
					Key: rebalance.Key{Run: d.ID, Name: a.Name}, Model: name, Class: a.NeededClass(), Where: a.Where, Epoch: slot.Epoch,
					Movable: s.Anchor(d, i) == "", Immigrant: slot.Epoch != slot.Born, Cut: cut[i],
				}) {
					return
				}
			}
		}
	}
}

// cuts counts, for each agent on a node, its inputs and readers there. They would cross if it left.
func cuts(d *contract.Deployment, node string) []int {
	cut := make([]int, len(d.Slots))
	for i := range d.Model.Agents {
		for _, in := range d.Model.Agents[i].Inputs {
			if in.Agent != i && d.Slots[i].Node == node && d.Slots[in.Agent].Node == node {
				cut[i]++
				cut[in.Agent]++
			}
		}
	}
	return cut
}
