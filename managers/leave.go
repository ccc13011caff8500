package managers

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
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
		wakeup.Sleep(ctx, gatherTime)
		s = m.awaitCopies(ctx)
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
	return err == nil && !m.hasMovable(m.state()) && m.majorityStays(0)
}

// askToLeave returns the state that has the request. It waits for an election only if enough voters stay for one.
func (m *Managers) askToLeave(ctx context.Context, action Action) (*global.State, error) {
	if !m.majorityStays(1) {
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

// awaitCopies gives the nodes that have just come back some time to catch up, since they take no agents before.
func (m *Managers) awaitCopies(ctx context.Context) *global.State {
	ctx, cancel := context.WithTimeout(ctx, LeaveTime/2)
	defer cancel()
	for {
		s, changed := m.replica.State()
		behind := func(name string) bool { return s.Nodes[name].Behind != 0 }
		if !slices.ContainsFunc(heirs(s, false), behind) || !m.hasMovable(s) {
			return s
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return s
		}
	}
}

func (m *Managers) passLeadership(ctx context.Context, s *global.State) {
	ctx, cancel := context.WithTimeout(ctx, m.cluster.Patience)
	defer cancel()
	if log := m.cluster.log; !log.HandOver(ctx, freshest(s, heirs(s, false))) {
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
	// A new owner may have died a moment ago. The agents then fail over, and this node may have their only records.
	for concerns := func(slot *Slot) bool { return slot.From == m.config.Self.Name }; ; s = m.state() {
		silence := m.awaitOwners(ctx, s, concerns)
		if silence == nil {
			return m.local.Reach(ctx, s.Revision)
		}
		wakeup.Sleep(ctx, retryPause)
		if ctx.Err() != nil || !m.majorityStays(1) {
			return silence
		}
		concerns = func(slot *Slot) bool { return slot.FailedOver || slot.From == m.config.Self.Name }
	}
}

// awaitOwners returns once the nodes of some slots run them as of a state, or tells why one that stays has not answered.
func (m *Managers) awaitOwners(ctx context.Context, s *global.State, concerns func(*Slot) bool) (silence error) {
	var mu sync.Mutex
	var asking sync.WaitGroup
	for model, d := range s.Models {
		asked := map[string]bool{}
		for i := range d.Slots {
			owner := d.Slots[i].Node
			if asked[owner] || !concerns(&d.Slots[i]) || !s.Nodes[owner].Ready() {
				continue
			}
			asked[owner] = true
			asking.Go(func() { // an owner that fails says so in its own log, and in the status
				_, err := m.post.Request(ctx, owner, m.config.Self.Name, owner, &Request{Action: contract.Assign, Model: model, Version: s.Revision})
				if FaultOf(err) == Unavailable && !s.Nodes[owner].Leaving {
					mu.Lock()
					defer mu.Unlock()
					silence = err
				}
			})
		}
	}
	asking.Wait()
	return silence
}

func (m *Managers) hasMovable(s *global.State) bool {
	for _, d := range s.Models {
		if s.HasMovable(d, m.config.Self.Name) {
			return true
		}
	}
	return false
}

// majorityStays reports whether most voters are alive and not shutting down, if this node counts for so many.
func (m *Managers) majorityStays(own int) bool {
	voters, _ := m.cluster.voters()
	nodes, others, staying := m.state().Nodes, m.Others(), own
	for _, name := range voters {
		if n := nodes[name]; n != nil && !n.Leaving && slices.Contains(others, name) {
			staying++
		}
	}
	return staying > len(voters)/2
}
