package managers

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
)

const (
	// LeaveTime bounds [Managers.Leave].
	LeaveTime = 10 * time.Second
	// gatherTime is how long a node that shuts down waits to hear of others that do, so that it hands them nothing.
	gatherTime = 250 * time.Millisecond
)

// Leave hands the node's leadership and its agents to the nodes that stay, and returns once those run them. It reports
// whether the cluster now goes on without this node. Otherwise, the agents that are left fail over or wait as after a crash.
func (m *Managers) Leave(ctx context.Context) (relieved bool) {
	c := m.cluster
	c.leaving.Store(true)
	if !m.caughtUp() || len(m.Others()) == 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, LeaveTime)
	defer cancel()
	s, err := m.askToLeave(ctx, contract.Leave)
	if err == nil && len(s.Models) > 0 {
		select {
		case <-time.After(gatherTime):
		case <-ctx.Done():
		}
		s = m.state()
	}
	if err == nil && len(heirs(s, false)) == 0 {
		return false
	}
	if err == nil {
		m.passLeadership(ctx, s)
		err = m.handOver(ctx, s)
	}
	if err != nil && m.hasMovable(m.state()) {
		m.config.Log.Warn("cannot hand this node's agents over", "error", err)
	}
	return err == nil && !m.hasMovable(m.state()) && m.stayingVoters() > len(m.voterNames())/2
}

// askToLeave returns the state that has the request. It waits for an election only if enough voters stay for one.
func (m *Managers) askToLeave(ctx context.Context, action Action) (*global.State, error) {
	if m.stayingVoters()+1 <= len(m.voterNames())/2 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, m.cluster.Patience/2)
		defer cancel()
	}
	self := m.config.Self
	change, err := m.Request(ctx, Request{Action: action, Node: self.Name, Self: &Node{Boot: self.Boot}})
	if err != nil {
		return nil, err
	}
	return m.replica.Await(ctx, change.Version)
}

func (m *Managers) passLeadership(ctx context.Context, s *global.State) {
	ctx, cancel := context.WithTimeout(ctx, m.cluster.Patience)
	defer cancel()
	if log := m.cluster.log; !log.HandOver(ctx, heirs(s, false)) {
		log.HandOver(ctx, heirs(s, true))
	}
}

// handOver asks the new owners itself whether they are done, because the leader may not last that long.
func (m *Managers) handOver(ctx context.Context, s *global.State) error {
	if !m.hasMovable(s) {
		return nil
	}
	s, err := m.askToLeave(ctx, contract.HandOver)
	if err != nil {
		return err
	}
	self := m.config.Self.Name
	var asking sync.WaitGroup
	for model, d := range s.Models {
		owners := map[string]bool{}
		for _, slot := range d.Slots {
			if slot.From == self && s.Nodes[slot.Node].Ready() && !owners[slot.Node] {
				owners[slot.Node] = true
				asking.Go(func() { // an owner that fails says so in its own log, and in the status
					_, _ = m.post.Request(ctx, slot.Node, self, slot.Node, &Request{Action: contract.Assign, Model: model, Version: s.Revision})
				})
			}
		}
	}
	asking.Wait()
	return m.local.Reach(ctx, s.Revision)
}

func (m *Managers) hasMovable(s *global.State) bool {
	for _, d := range s.Models {
		if s.HasMovable(d, m.config.Self.Name) {
			return true
		}
	}
	return false
}

func (m *Managers) voterNames() []string {
	voters, _ := m.cluster.voters()
	return voters
}

// stayingVoters counts the other voters that are alive, and not shutting down.
func (m *Managers) stayingVoters() int {
	nodes, others := m.state().Nodes, m.Others()
	return len(slices.DeleteFunc(m.voterNames(), func(name string) bool {
		return !slices.Contains(others, name) || nodes[name] == nil || nodes[name].Leaving
	}))
}
