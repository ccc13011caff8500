package managers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/consensus"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/local"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiator"
)

// The managers' files in a data folder.
const (
	raftDir   = "raft"
	stateFile = "state"
)

const (
	// lonelyTime is how long a starting node waits for a leader before it runs its pinned agents.
	lonelyTime = 2 * time.Second
	// graceTime is how long it waits to hear of others, which may be starting with it.
	graceTime = 3 * time.Second
)

// A Network is how the managers see and reach other nodes.
type Network interface {
	Members() []Member
	// Changed returns a channel that is closed when the members change.
	Changed() <-chan struct{}
	// Dial reaches [Managers.Serve] on another node.
	Dial(ctx context.Context, node string) (Conn, error)
	Raft() raft.StreamLayer
}

// Cluster holds what the managers need beyond [Config] to be part of a cluster.
type Cluster struct {
	Network Network
	DataDir string
	// Bootstrap founds a cluster, unless the data folder already belongs to one.
	Bootstrap bool
	// Patience is about how long a node may be silent before it counts as dead.
	Patience time.Duration
	// Align sets the node's clock by the leader's. It is called before any agent is run.
	Align func(ctx context.Context, leader string)
	// Rebalancing must have passed its Check, or be zero.
	Rebalancing Rebalancing
	// Tree must have passed its Check, or be zero.
	Tree Tree
}

type cluster struct {
	Cluster
	log *consensus.Log
	// ready is closed once the node has registered and caught up.
	ready chan struct{}
	began time.Time
	// met holds the names of the nodes that have been seen alive.
	met sync.Map
	// negotiator, mover and broker are nil if the node does not negotiate.
	negotiator *negotiator.Negotiator
	mover      *local.Mover
	broker     *local.Broker
}

// Open prepares the managers of a cluster node, which [Managers.Start] sets going.
func Open(config Config, settings Cluster) (*Managers, error) {
	config.Self.Boot, config.Self.Negotiates = rand.Text(), settings.Rebalancing.On()
	m := newManagers(config, settings)
	log, err := consensus.Open(consensus.Config{
		Name: config.Self.Name, Dir: filepath.Join(settings.DataDir, raftDir), Bootstrap: settings.Bootstrap,
		Stream: settings.Network.Raft(), Machine: machine{m.replica}, Patience: settings.Patience, Log: config.Log,
	})
	if err != nil {
		m.cancel()
		return nil, err
	}
	m.cluster = &cluster{Cluster: settings, log: log, ready: make(chan struct{}), began: time.Now()}
	m.global.Consensus, m.local.Ask, m.post.Dial = m.cluster, m.Request, settings.Network.Dial
	if config.Self.Negotiates {
		m.openNegotiation()
	}
	return m, nil
}

// Start sets a cluster node's managers going.
func (m *Managers) Start() {
	m.running.Go(m.campaign)
	m.running.Go(m.join)
	m.running.Go(m.route)
	if m.config.Self.Negotiates {
		m.running.Go(m.negotiate)
	}
}

// Ready returns a channel that is closed once the node is part of its cluster.
func (m *Managers) Ready() <-chan struct{} { return m.cluster.ready }

// Serve answers a conversation that another node has started.
func (m *Managers) Serve(ctx context.Context, conn Conn) error { return m.post.Serve(ctx, conn) }

// Peers returns the cluster's other nodes that are alive, and how many others there are in all.
func (m *Managers) Peers() (alive []string, all int) {
	if m.cluster == nil {
		return nil, 0
	}
	nodes := m.state().Nodes
	for _, member := range m.cluster.Network.Members() {
		if member.Alive && member.Name != m.config.Self.Name && nodes[member.Name] != nil {
			alive = append(alive, member.Name)
		}
	}
	return alive, max(len(nodes)-1, 0)
}

// InCluster reports whether a data folder already belongs to a cluster.
func InCluster(dataDir string) (bool, error) {
	return consensus.HasState(filepath.Join(dataDir, raftDir))
}

// Recover makes the given nodes the only voters, in the data folder of one of them. It is for a
// cluster that has lost its majority for good, and every survivor must be stopped and told the same.
func Recover(dataDir string, survivors []string) error {
	return consensus.Recover(filepath.Join(dataDir, raftDir), machine{global.NewReplica()}, survivors)
}

// campaign runs the reconciler whenever this node leads, and hastens elections when a leader dies.
func (m *Managers) campaign() {
	c := m.cluster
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

// join registers the node, and then follows the state. Until it is sure that its replica is up to
// date, it runs only agents that cannot have been given to another node.
func (m *Managers) join() {
	c, path := m.cluster, filepath.Join(m.cluster.DataDir, stateFile)
	recalled := make(chan struct{})
	lonely := time.AfterFunc(lonelyTime, func() {
		defer close(recalled)
		s, err := local.Recall(path, m.config.Self.Name)
		if err == nil && len(s.Models) > 0 {
			m.config.Log.Warn("no leader is in reach yet; running the pinned agents from disk")
			m.local.Run(m.ctx, s)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			m.config.Log.Warn("cannot run pinned agents until a leader is in reach", "error", err)
		}
	})
	registered := m.register()
	if !lonely.Stop() {
		<-recalled
	}
	if !registered {
		return
	}
	c.Align(m.ctx, m.Leader())
	m.running.Go(func() { m.local.KeepLeases(m.ctx) })
	m.running.Go(func() { m.tidy(path) })
	m.running.Go(m.report)
	ready := c.ready
	m.local.Follow(m.ctx, func(*global.State) {
		if ready != nil {
			close(ready)
			ready = nil
		}
	})
}

// register tells the leader what this node offers, as often as it takes.
func (m *Managers) register() bool {
	self := m.config.Self
	for m.ctx.Err() == nil {
		answer, err := m.Request(m.ctx, Request{Action: contract.Register, Node: self.Name, Self: &self})
		if err == nil {
			_, err = m.replica.Await(m.ctx, answer.Version)
			return err == nil
		}
		time.Sleep(retryPause)
	}
	return false
}

// tidy keeps the data folder in step with the state, and registers again if the node was removed
// while it was cut off.
func (m *Managers) tidy(path string) {
	for m.ctx.Err() == nil {
		s, changed := m.replica.State()
		var ids []string
		for _, d := range s.Models {
			ids = append(ids, d.ID)
		}
		if err := errors.Join(local.Remember(path, s), m.config.Container.Retain(ids)); err != nil {
			m.config.Log.Error("update the data folder", "error", err)
		}
		if n := s.Nodes[m.config.Self.Name]; n != nil && n.Boot != m.config.Self.Boot {
			m.register()
		}
		select {
		case <-changed:
		case <-m.ctx.Done():
		}
	}
}

// Commit implements [global.Consensus].
func (c *cluster) Commit(ctx context.Context, command *global.Command) error {
	data, err := global.Encode(command)
	if err != nil {
		return err
	}
	if err = c.log.Commit(ctx, data); err != nil && !errors.Is(err, global.ErrStale) {
		return Unavailable.Errorf("%v", err)
	}
	return err
}

// Barrier implements [global.Consensus].
func (c *cluster) Barrier(ctx context.Context) error {
	if err := c.log.Barrier(ctx); err != nil {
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
	return c.log.Tend(ctx, alive, func(name string) bool { return s.Nodes[name].Ready() && isAlive(members, name) })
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
type machine struct{ replica *global.Replica }

func (m machine) Apply(data []byte) error {
	c, err := global.Decode[global.Command](data)
	if err != nil {
		return err
	}
	return m.replica.Apply(c)
}

func (m machine) Snapshot() func() ([]byte, error) {
	s, _ := m.replica.State()
	return func() ([]byte, error) { return global.Encode(s) }
}

func (m machine) Restore(data []byte) error {
	s, err := global.Decode[global.State](data)
	if err == nil {
		m.replica.Restore(s)
	}
	return err
}
