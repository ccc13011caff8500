package global

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/longlock"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// A Consensus orders commands. Its errors are of the fault Unavailable unless the state refuses.
type Consensus interface {
	// Commit returns once the command has been applied to this node's replica.
	Commit(ctx context.Context, c *Command) error
	// Barrier proves that this node leads, and that its replica is up to date.
	Barrier(ctx context.Context) error
}

// A Manager answers the requests of local managers. Every node has one, but only the leader's works.
type Manager struct {
	Replica   *Replica
	Consensus Consensus
	Post      *acl.Post
	// Now returns the time on the cluster's clock, in nanoseconds, and Date the date.
	Now  func() int64
	Date func() time.Time
	// Aligned, unless nil, is closed once Now tells the cluster's time. Until then it goes by a date that may be wrong.
	Aligned chan struct{}
	// Usage returns the last report of each node, dead ones included. It may be nil.
	Usage func() map[string]*contract.Usage

	// planning spares commands from making one another stale.
	planning longlock.Mutex
}

// Handle is the manager's [acl.Handler]. It answers a user's request once the change is in force.
func (g *Manager) Handle(ctx context.Context, l *acl.Letter, agree func()) (acl.Letter, error) {
	if err := g.Consensus.Barrier(ctx); err != nil {
		return acl.Letter{}, err
	}
	req := l.Request
	if err := req.Check(); err != nil {
		return acl.Letter{}, err
	}
	if err := g.awaitClock(ctx, req); err != nil {
		return acl.Letter{}, err
	}
	if req.Action == contract.Foresee {
		change := &contract.Change{Model: req.Model}
		return acl.Letter{Change: change}, g.onceJoined(ctx, l, func() (err error) {
			s, _ := g.Replica.State()
			change.Plan, err = foresee(newPlacer(s.informed(g.Usage), s.Nodes), req)
			return err
		})
	}
	change, models := &contract.Change{Model: req.Model}, []string{req.Model}
	// A node remembers how its last change went, which is old news to a request that changes nothing.
	strict := req.Action == contract.Deploy
	var replaced *contract.Deployment
	var seen *State
	plan := func(s *State) (c *Command, err error) {
		if seen = s; req.Model == "" && req.Token == nil { // for a token, the nodes need only catch up
			models = slices.Collect(maps.Keys(s.Models))
		}
		if slices.Contains(s.Requests, req.ID) {
			return nil, nil
		}
		if c, change, err = decide(s, req, g.Now()); err != nil {
			return nil, err
		}
		strict = (req.Action == contract.Deploy || req.Action == contract.Unset) && !c.empty() && c.Put[req.Model].Failure == ""
		c.Request, replaced = req.ID, s.Models[req.Model]
		return c, nil
	}
	err := g.onceJoined(ctx, l, func() error { return g.commitVetted(ctx, req, plan) })
	if err != nil {
		return acl.Letter{}, err
	}
	agree()
	if s, _ := g.Replica.State(); req.Action == contract.Restore {
		models = slices.Collect(maps.Keys(s.Models))
	}
	internal := []contract.Action{contract.Register, contract.Fail, contract.Finish, contract.Expire, contract.Record, contract.Approve, contract.Leave, contract.HandOver, contract.CatchUp}
	if !req.DryRun && !slices.Contains(internal, req.Action) {
		for _, model := range models {
			err = errors.Join(err, g.settle(ctx, model, strict))
		}
		err = g.endTrial(ctx, req, replaced, err)
	}
	s, _ := g.Replica.State()
	if req.DryRun { // its version must not vouch for a later change
		s = seen
	}
	if change.Version = s.Revision; s.Models[req.Model] != nil {
		change.Version = s.Models[req.Model].Version
	}
	return acl.Letter{Change: change}, err
}

// alignTime bounds how long a request waits for a leader that has only just started.
const alignTime = 5 * time.Second

// awaitClock keeps a wrong time out of a deployment, where it would put later changes in the wrong order. A node
// sets its clock once it has registered.
func (g *Manager) awaitClock(ctx context.Context, req *contract.Request) error {
	if g.Aligned == nil || req.Action == contract.Register {
		return nil
	}
	select {
	case <-g.Aligned:
		return nil
	case <-ctx.Done():
	case <-time.After(alignTime):
	}
	return contract.Unavailable.Errorf("the leader has yet to set its clock by the cluster's")
}

// commit plans a command from the latest state until one takes effect, or there is nothing to do.
func (g *Manager) commit(ctx context.Context, plan func(*State) (*Command, error)) error {
	g.planning.Lock()
	defer g.planning.Unlock()
	for {
		s, _ := g.Replica.State()
		c, err := plan(s.informed(g.Usage))
		if c == nil || c.empty() || err != nil {
			return err
		}
		date := g.Date()
		moves := movesOf(s, c, date)
		c.Base, c.Moves = s.Revision, latest(moves)
		short := s.shorten(c)
		short.Events = eventsOf(s, c, moves, date)
		g.Replica.expect(short.Edits)
		err = g.Consensus.Commit(ctx, short)
		g.Replica.expect(nil)
		if !errors.Is(err, ErrStale) {
			return err
		}
	}
}
