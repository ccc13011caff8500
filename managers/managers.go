// Package managers decides who runs what, and where. A global manager owns the life cycle of
// models, and a local manager on each node commands that node's [Container]. The package serves
// the platform's own wiring, and may change between releases.
package managers

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/local"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/router"
)

const (
	// leaderTime is how long a request waits for a leader, beyond the time to detect a dead one.
	leaderTime = 3 * time.Second
	retryPause = 50 * time.Millisecond
)

// Config holds what one node's managers need.
type Config struct {
	// Self describes the node. A cluster of one needs only its name.
	Self      Node
	Container Container
	// Now returns the time on the cluster's clock, in nanoseconds, and Date the date.
	Now  func() int64
	Date func() time.Time
	// Outvoted, unless nil, tells how far the system's date is ahead of the cluster's, if they differ.
	Outvoted func() time.Duration
	// Usage returns the node's latest measurements, which are renewed every second: see [Managers.Measured].
	Usage func() *Usage
	// Access, unless nil, is what a cluster of one had when it last ran.
	Access *Access
	// Vet, unless nil, tells why the node could not run an agent that it is about to be given.
	Vet func(*Candidate) error
	// Disk, unless nil, tells why checkpoints do not reach the disk.
	Disk func() error
	// Secure, on a cluster, takes a checkpoint of every run, and tells why some state or outbox lacks its copies.
	Secure func(context.Context) error
	// Fetch, on a cluster, brings the node the content that is in use, and starts the plugins among it.
	Fetch func(context.Context) error
	// CopyAside, on a cluster, brings the node its share of the newest state in an aside.
	CopyAside func(context.Context, *Aside, Share) error
	// Tasks, unless nil, tells how busy the node's queue of tasks is.
	Tasks func() TaskLoad
	// Exposed, unless nil, returns the properties that agents expose, and a channel that is closed
	// when they have been replaced.
	Exposed func() (map[string]string, <-chan struct{})
	// Events, unless nil, is given the cluster's latest events with each new state. It must not block.
	Events func([]Event)
	Log    *slog.Logger
}

// Managers are the managers of one node. All methods are safe for concurrent use.
type Managers struct {
	config  Config
	replica *global.Replica
	post    *acl.Post
	global  *global.Manager
	local   *local.Manager
	reports reports
	gauge   gauge
	router  *router.Router
	// routed is closed once the router knows the node and its cluster.
	routed chan struct{}
	// cluster is nil for a cluster of one.
	cluster *cluster

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newManagers(config Config, settings Cluster) *Managers {
	name := config.Self.Name
	m := &Managers{config: config, replica: global.NewReplica(), post: &acl.Post{Node: name}}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.replica.Events = config.Events
	m.global = &global.Manager{Replica: m.replica, Post: m.post, Now: config.Now, Date: config.Date, Usage: m.usages}
	m.local = &local.Manager{Node: name, Container: config.Container, Replica: m.replica, Vet: config.Vet, Log: config.Log}
	m.post.Handle(acl.Global, acl.Management, m.global.Handle)
	m.post.Handle(name, acl.Management, m.local.Handle)
	m.post.Handle(name, acl.Monitoring, m.monitor)
	m.post.Agents = m.local.Deliver
	m.gauge.whole, m.gauge.changed = config.Self.Capacity, wakeup.New()
	m.gauge.toReport, m.gauge.toReview = wakeup.New(), wakeup.New()
	m.router, m.routed = router.New(m.post, settings.Tree.settings(settings.Patience)), make(chan struct{})
	return m
}

// Solo starts the managers of a cluster of one, which needs no election.
func Solo(config Config) *Managers {
	m := newManagers(config, Cluster{})
	m.global.Consensus = alone{m.replica}
	self := &Node{Name: config.Self.Name, Boot: rand.Text(), Solo: true, Alive: true}
	m.replica.Restore(&global.State{Access: config.Access, Nodes: map[string]*Node{self.Name: self}})
	m.running.Go(func() { m.local.Follow(m.ctx, func(*global.State) {}) })
	m.running.Go(m.route)
	return m
}

// alone is the consensus of a cluster of one.
type alone struct{ replica *global.Replica }

func (a alone) Commit(_ context.Context, c *global.Command) error { return a.replica.Apply(c) }
func (alone) Barrier(ctx context.Context) error                   { return ctx.Err() }

// Close stops the managers, and leaves the container as it is.
func (m *Managers) Close() error {
	m.cancel()
	m.running.Wait()
	m.local.Wait()
	if m.cluster != nil {
		return m.cluster.log.Close()
	}
	return nil
}

// Leader returns the node that leads, or "" if this node knows of none.
func (m *Managers) Leader() string {
	if m.cluster == nil {
		return m.config.Self.Name
	}
	return m.cluster.log.Leader()
}

// Request asks the global manager for a change, and returns once it is in force. It follows the
// leadership from node to node, and gives up within seconds if there is no majority.
func (m *Managers) Request(ctx context.Context, req Request) (*Change, error) {
	if halted := m.replica.Halted(); halted != nil {
		return nil, Failed.Errorf("node %s %s (%v)", m.config.Self.Name, stoppedFollowing, halted)
	}
	req.ID, req.By = rand.Text(), Caller(ctx)
	var deadline time.Time
	for sent := false; ; {
		if leader := m.Leader(); leader != "" {
			if leader != m.config.Self.Name {
				req.Shorten(m.state().Models[req.Model])
			}
			answer, err := m.post.Request(ctx, leader, m.config.Self.Name, acl.Global, &req)
			if m.cluster == nil || contract.FaultOf(err) != Unavailable {
				return answer.Change, err
			}
			sent = true
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(leaderTime + m.cluster.Patience)
		}
		wakeup.Sleep(ctx, retryPause)
		if ctx.Err() != nil || time.Now().After(deadline) {
			outcome := map[bool]string{false: "nothing has changed", true: "the request may yet take effect"}
			return nil, Unavailable.Errorf("%s; %s", m.leaderless(), outcome[sent])
		}
	}
}

// state returns the replica's state or, while that is behind, the one recalled from disk.
func (m *Managers) state() *global.State {
	s, _ := m.replica.State()
	if running := m.local.State(); running != nil && running.Revision > s.Revision {
		return running
	}
	return s
}

// Deployment returns what this node knows of a running model.
func (m *Managers) Deployment(model string) (*Deployment, error) {
	caughtUp := m.caughtUp()
	d, err := m.state().Deployment(model)
	if err != nil && !caughtUp {
		err = Unavailable.Errorf("node %s has not caught up with its cluster, and knows no model %q so far; nothing has changed", m.config.Self.Name, model)
	}
	return d, err
}

// Deployments returns what this node knows of all models, but for those that have come to their end.
func (m *Managers) Deployments() (all []*Deployment, err error) {
	if !m.caughtUp() {
		err = Unavailable.Errorf("node %s has not caught up with its cluster, and may not know every model", m.config.Self.Name)
	}
	s := m.state()
	for _, d := range s.Models {
		if d.Failure != "" || !s.Ended(d) {
			all = append(all, d)
		}
	}
	return all, err
}

// caughtUp reports whether the node has had the cluster's state since it started.
func (m *Managers) caughtUp() bool {
	if m.cluster == nil {
		return true
	}
	select {
	case <-m.cluster.ready:
		return true
	default:
		return false
	}
}

// Changed returns a channel that is closed when a deployment or a node may have changed.
func (m *Managers) Changed() <-chan struct{} {
	_, changed := m.replica.State()
	return changed
}

// Send gives a message to its receiver, an agent on the given node, and returns the reply.
func (m *Managers) Send(ctx context.Context, node string, message agents.Message) (agents.Message, error) {
	answer, err := m.post.Converse(ctx, node, &acl.Letter{Message: message})
	return answer.Message, err
}

// Trace sends the latest messages that this node has sent and, to follow, all later ones.
func (m *Managers) Trace(ctx context.Context, follow bool, send func([]Traced) error) error {
	return m.post.Trace.Read(ctx, follow, func(messages []Traced) error {
		for i := range messages {
			messages[i].Node = m.config.Self.Name
		}
		return send(messages)
	})
}
