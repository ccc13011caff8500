// Package managers decides who runs what, and where. A global manager owns the life cycle of
// models, and a local manager on each node commands that node's [Container]. The package serves
// the platform's own wiring, and may change between releases.
package managers

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/local"
)

// Config holds what one node's managers need.
type Config struct {
	Node      string
	Container Container
	// Now returns the time in Unix nanoseconds.
	Now func() int64
	Log *slog.Logger
}

// Managers are the managers of one node. All methods are safe for concurrent use.
type Managers struct {
	config  Config
	replica *global.Replica
	post    *acl.Post
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Start starts the managers of a cluster of one, which needs no election.
func Start(config Config) *Managers {
	m := &Managers{config: config, replica: global.NewReplica(), post: acl.NewPost(config.Node)}
	g := &global.Manager{Node: config.Node, Replica: m.replica, Post: m.post, Now: config.Now}
	l := &local.Manager{Container: config.Container, Replica: m.replica, Log: config.Log}
	m.post.Handle(acl.Global, acl.Management, g.Handle)
	m.post.Handle(config.Node, acl.Management, l.Handle)
	ctx, cancel := context.WithCancel(context.Background())
	m.cancel = cancel
	m.running.Go(func() { l.Run(ctx) })
	return m
}

// Close stops the managers, and leaves the container as it is.
func (m *Managers) Close() {
	m.cancel()
	m.running.Wait()
}

// Request asks the global manager for a change, and returns once it is in force.
func (m *Managers) Request(ctx context.Context, req Request) (*Change, error) {
	req.ID = rand.Text()
	answer, err := m.post.Request(ctx, m.config.Node, acl.Global, &req)
	return answer.Change, err
}

// Deployment returns what this node knows of a running model.
func (m *Managers) Deployment(model string) (*Deployment, error) {
	s, _ := m.replica.State()
	return s.Deployment(model)
}

// Status tells what runs where.
func (m *Managers) Status(ctx context.Context) Status {
	s, _ := m.replica.State()
	status := Status{Leader: m.config.Node, Nodes: []NodeStatus{{Name: m.config.Node, State: "alive"}}, Models: []ModelStatus{}}
	for _, name := range slices.Sorted(maps.Keys(s.Models)) {
		d := s.Models[name]
		model := ModelStatus{Name: name, Version: d.Version, Clock: "real", RunStatus: m.config.Container.Status(ctx, d.ID)}
		if d.Model.Virtual {
			model.Clock = "virtual"
		}
		status.Models = append(status.Models, model)
	}
	return status
}
