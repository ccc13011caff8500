package managers

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/local"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiate"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiator"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/rebalance"
)

// Rebalancing says how a node shares load with its peers. The zero value turns that off.
type Rebalancing struct {
	// Strategy is none, random, aco, gossip or hybrid.
	Strategy string
	// OverloadTime is how long an overload must last before an agent is offered, and CoolDown how
	// long an agent that has moved stays.
	OverloadTime, CoolDown time.Duration
	// Evaporate is the interval at which pheromone falls, and Renew that at which a link is replaced.
	Evaporate, Renew time.Duration
}

// DefaultRebalancing returns the settings that suit a local network.
func DefaultRebalancing() Rebalancing {
	live := negotiate.Live(negotiate.Hybrid)
	return Rebalancing{Strategy: string(live.Strategy), OverloadTime: 3 * time.Second, CoolDown: time.Minute, Evaporate: live.Evaporate, Renew: live.Renew}
}

// shortestUpkeep bounds the intervals of work that a node does even while it is idle.
const shortestUpkeep = 100 * time.Millisecond

// Check says what is wrong with the settings, if anything.
func (r Rebalancing) Check() error {
	if _, err := negotiate.ParseStrategy(r.Strategy); err != nil {
		return Wrong.Errorf("%v", err)
	}
	if r.On() && min(r.Evaporate, r.Renew) < shortestUpkeep {
		return Wrong.Errorf("pheromone cannot evaporate, nor links be renewed, more often than every %v", shortestUpkeep)
	}
	return nil
}

// On reports whether the node shares load at all.
func (r Rebalancing) On() bool { return r.Strategy != "" && r.Strategy != string(negotiate.None) }

// openNegotiation prepares the negotiator, and the trades in whole agents and in tasks.
func (m *Managers) openNegotiation() {
	c, r := m.cluster, m.cluster.Rebalancing
	settings := negotiate.Live(negotiate.Strategy(r.Strategy))
	settings.Evaporate, settings.Renew, settings.Ban = r.Evaporate, r.Renew, r.Renew*3/2
	c.negotiator = negotiator.New(m.post, m.config.Self, settings)
	c.mover = &local.Mover{
		Manager: m.local, Negotiator: c.negotiator, Strategy: settings.Strategy, Usage: m.usage, Now: m.config.Now,
		Balancer: rebalance.New(rebalance.Settings{Nominal: m.config.Self.Capacity, Lasting: r.OverloadTime, CoolDown: r.CoolDown}),
	}
	c.mover.Register()
	if m.config.Tasks != nil {
		c.broker = &local.Broker{Manager: m.local, Negotiator: c.negotiator, Queue: m.config.Tasks}
		c.broker.Register()
	}
}

// negotiate runs the negotiator and, once the node is part of its cluster, keeps it told of its peers.
func (m *Managers) negotiate() {
	c := m.cluster
	m.running.Go(func() { c.negotiator.Run(m.ctx) })
	select {
	case <-c.ready:
	case <-m.ctx.Done():
		return
	}
	m.running.Go(func() { c.mover.Run(m.ctx, m.gauge.toReview) })
	for m.ctx.Err() == nil {
		s, changed := m.replica.State()
		moved := c.Network.Changed()
		var peers []*Node
		for _, member := range c.Network.Members() {
			if n := s.Nodes[member.Name]; member.Alive && n.Ready() && n.Negotiates {
				peers = append(peers, n)
			}
		}
		c.negotiator.Do(m.ctx, func(t *negotiator.Turn) { t.Meet(peers) })
		select {
		case <-changed:
		case <-moved:
		case <-m.ctx.Done():
		}
	}
}
