package managers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/feature"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/consensus"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
)

// graceTime is how long a starting node waits to hear of others, which may be starting with it.
const graceTime = 3 * time.Second

// resignInterval is how often a node that has stopped following looks whether it has been elected.
const resignInterval = time.Second

// passInterval is how often, in units of patience, a leader may try to pass the leadership on. Its heir may give it back.
const passInterval = 5

// stoppedFollowing describes a node that has met a command or a snapshot which it cannot read.
const stoppedFollowing = "has stopped following its cluster, and its exclusive agents pause; restart it with the version that the other nodes run"

// campaign runs the reconciler whenever this node leads, and hastens elections when a leader dies.
func (m *Managers) campaign() {
	c := m.cluster
	m.running.Go(m.watchHalt)
	resign := func() {}
	defer func() { resign() }()
	for leading := false; m.ctx.Err() == nil; {
		elected, members := c.log.Changed(), c.Network.Changed()
		for _, member := range c.Network.Members() {
			if member.Alive {
				c.met.Store(member.Name, true)
			} else {
				c.log.Suspect(member.Name)
			}
		}
		if leads := c.log.Leader() == m.config.Self.Name; leads != leading {
			if resign(); leads {
				m.config.Log.Info("this node is the leader")
				ctx, cancel := context.WithCancel(m.ctx)
				m.running.Go(func() { m.global.Lead(ctx, c, m.config.Log) })
				resign = cancel
			}
			leading = leads
		}
		select {
		case <-elected:
		case <-members:
		case <-m.ctx.Done():
		}
	}
}

// watchHalt tells when the node stops following its cluster, and keeps it from leading meanwhile.
func (m *Managers) watchHalt() {
	for told := false; m.ctx.Err() == nil; {
		_, changed := m.replica.State()
		halted := m.replica.Halted()
		var again <-chan time.Time
		if halted != nil {
			if !told {
				m.config.Log.Error("this node "+stoppedFollowing, "error", halted)
			}
			m.cluster.log.Resign(m.ctx)
			again = time.After(resignInterval)
		}
		told = halted != nil
		select {
		case <-changed:
		case <-again:
		case <-m.ctx.Done():
		}
	}
}

// Commit implements [global.Consensus].
func (c *cluster) Commit(ctx context.Context, command *global.Command) error {
	err := c.log.Commit(ctx, global.Encode(command))
	if err != nil && !errors.Is(err, global.ErrStale) && FaultOf(err) != Wrong {
		return Unavailable.Errorf("%v", err)
	}
	return err
}

// Barrier implements [global.Consensus].
func (c *cluster) Barrier(ctx context.Context) error {
	if err := cmp.Or(c.log.Barrier(ctx), c.log.Halted()); err != nil {
		return Unavailable.Errorf("%v", err)
	}
	return nil
}

// Observe implements [global.Cluster].
func (c *cluster) Observe() (global.View, <-chan struct{}) {
	changed := c.Network.Changed()
	view := global.View{Members: c.Network.Members(), Complete: time.Since(c.began) > graceTime+c.Patience}
	view.Members = slices.DeleteFunc(view.Members, func(m Member) bool {
		_, met := c.met.Load(m.Name)
		return !m.Alive && !met
	})
	for i, member := range view.Members {
		if cutOff := c.cutOff.Load(); cutOff != nil && *cutOff == member.Name {
			view.Members[i].Alive = false
		}
	}
	for _, server := range c.log.Servers() {
		view.Servers = append(view.Servers, server.Name)
	}
	return view, changed
}

// Tend implements [global.Cluster]. A node has caught up by the time it registers.
func (c *cluster) Tend(ctx context.Context, s *global.State) error {
	alive := map[string]bool{}
	for name, n := range s.Nodes {
		alive[name] = n.Alive
	}
	// After a restart the state may call a node alive that is not, and its vote could cost the majority.
	members := c.Network.Members()
	err := c.log.Tend(ctx, alive, func(name string) bool { return s.Nodes[name].Ready() && isAlive(members, name) })
	if last := c.passed.Load(); (last == nil || time.Since(*last) > passInterval*c.Patience) && c.log.HandOver(ctx, betterLeaders(s, c.name)) {
		c.passed.Store(new(time.Now()))
	}
	return err
}

// heirs returns the witnesses, or else the other nodes, that are running and will stay.
func heirs(s *global.State, witnesses bool) (names []string) {
	for name, n := range s.Nodes {
		if n.Ready() && !n.Leaving && n.Witness == witnesses {
			names = append(names, name)
		}
	}
	return names
}

// betterLeaders returns the nodes to which a leader should give way. A witness leads only until a machine has caught up with
// its log, since planning takes memory. It does lead in place of a machine with old copies, which the other may be unable to reach.
func betterLeaders(s *global.State, leader string) []string {
	switch n := s.Nodes[leader]; {
	case n == nil:
	case n.Witness:
		return freshest(s, heirs(s, false))
	case global.Outdated(s.Nodes) && len(freshest(s, []string{leader})) == 0:
		return heirs(s, true)
	}
	return nil
}

// freshest leaves out the machines that lack copies which another has.
func freshest(s *global.State, machines []string) []string {
	for _, n := range s.Nodes {
		if !n.Witness {
			machines = slices.DeleteFunc(machines, func(name string) bool { return n.Fresher(s.Nodes[name]) })
		}
	}
	return machines
}

func isAlive(members []Member, name string) bool {
	return slices.ContainsFunc(members, func(m Member) bool { return m.Name == name && m.Alive })
}

// voters returns the nodes that vote, and how many of them are alive.
func (c *cluster) voters() (names []string, alive int) {
	members := c.Network.Members()
	for _, server := range c.log.Servers() {
		if !server.Voter {
			continue
		}
		names = append(names, server.Name)
		if isAlive(members, server.Name) {
			alive++
		}
	}
	return names, alive
}

// leaderless explains why no leader answers.
func (m *Managers) leaderless() string {
	switch voters, alive := m.cluster.voters(); {
	case len(voters) == 0:
		return "this node has not joined a cluster yet"
	case alive <= len(voters)/2:
		return fmt.Sprintf("there is no majority: this node can reach %d of the %d voting nodes", alive, len(voters))
	}
	return "no leader answers yet"
}

// machine shows a replica to raft.
type machine struct {
	replica *global.Replica
	build   feature.Build
}

func (m machine) Apply(data []byte) error {
	c, err := global.Decode[global.Command](data)
	if err == nil {
		err = m.checkLevel(c.Level)
	}
	if err != nil {
		return m.halt("command", err)
	}
	return m.replica.Apply(c)
}

func (m machine) Snapshot() func() ([]byte, error) {
	s := m.replica.Logged()
	return func() ([]byte, error) { return global.Encode(s), nil }
}

func (m machine) Restore(data []byte) error {
	s, err := decodeState(data)
	if err == nil {
		err = m.checkLevel(s.Level)
	}
	if err != nil {
		return m.halt("snapshot", err)
	}
	m.replica.Restore(s)
	return nil
}

// checkLevel stops a node that has got past the greetings just as the level rose.
func (m machine) checkLevel(level feature.Level) error {
	if level > m.build.Newest {
		return fmt.Errorf("the cluster has risen to level %d, and this node runs %v", level, m.build)
	}
	return nil
}

func decodeState(data []byte) (*global.State, error) {
	s, err := global.Decode[global.State](data)
	if err != nil {
		return nil, err
	}
	return s, s.Check()
}

func (m machine) halt(what string, cause error) error {
	err := fmt.Errorf("a %s of the cluster is %w: %w", what, consensus.ErrUnreadable, cause)
	m.replica.Halt(err)
	return err
}
