package global

import (
	"context"
	"errors"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// A Manager answers the requests of local managers.
type Manager struct {
	Node    string
	Replica *Replica
	Post    *acl.Post
	// Now returns the time in Unix nanoseconds.
	Now func() int64
}

// Handle is the manager's [acl.Handler]. It answers once the change is in force on the nodes.
func (g *Manager) Handle(ctx context.Context, l *acl.Letter, agree func()) (acl.Letter, error) {
	req := l.Request
	var change *contract.Change
	err := g.commit(func(s *State) (c *Command, err error) {
		if slices.Contains(s.Requests, req.ID) {
			change = &contract.Change{Model: req.Model}
			return nil, nil
		}
		if c, change, err = g.decide(s, req); c == nil || req.DryRun {
			return nil, err
		}
		c.Request = req.ID
		return c, err
	})
	if err != nil {
		return acl.Letter{}, err
	}
	if agree(); !req.DryRun {
		change.Version, err = g.settle(ctx, req.Model)
	}
	return acl.Letter{Change: change}, err
}

// decide works out the command for a request, or nil if what it asks for already holds.
func (g *Manager) decide(s *State, req *contract.Request) (*Command, *contract.Change, error) {
	change := &contract.Change{Model: req.Model}
	d, err := s.Deployment(req.Model)
	switch {
	case req.Action == contract.Deploy:
		if d, change, err = deploy(d, req, g.Now()); d != nil {
			for i := range d.Slots {
				d.Slots[i].Node, d.Slots[i].Epoch = g.Node, 1
			}
		}
	case err != nil:
	case req.Action == contract.Stop:
		return &Command{Remove: req.Model}, change, nil
	case req.Action == contract.Hold, req.Action == contract.Resume:
		d, err = hold(d, req.Agent, req.Action == contract.Hold)
	default:
		err = contract.Wrong.Errorf("the global manager has no action %q", req.Action)
	}
	if d == nil || err != nil {
		return nil, change, err
	}
	return put(req.Model, d), change, nil
}

func put(model string, d *contract.Deployment) *Command {
	return &Command{Put: map[string]*contract.Deployment{model: d}}
}

// commit plans a command from the latest state until one takes effect, or the plan is nil.
func (g *Manager) commit(plan func(*State) (*Command, error)) error {
	for {
		s, _ := g.Replica.State()
		c, err := plan(s)
		if c == nil || err != nil {
			return err
		}
		c.Base = s.Revision
		if err := g.Replica.Apply(c); !errors.Is(err, ErrStale) {
			return err
		}
	}
}

// settle waits until a model runs as the state says, and returns its version. It starts a new
// model once all its agents are initialized, and removes it again if one of them fails to be.
func (g *Manager) settle(ctx context.Context, model string) (uint64, error) {
	for {
		s, _ := g.Replica.State()
		d := s.Models[model]
		_, failure := g.Post.Request(ctx, acl.Global, g.Node, &contract.Request{Action: contract.Assign, Model: model, Version: s.Revision})
		switch {
		case d == nil:
			return 0, failure
		case d.Started:
			return d.Version, failure
		}
		err := g.commit(func(s *State) (*Command, error) {
			switch {
			case s.Models[model] != d:
				return nil, nil
			case failure != nil:
				return &Command{Remove: model}, nil
			}
			return put(model, start(d, g.Now())), nil
		})
		if failure != nil || err != nil {
			return 0, errors.Join(failure, err)
		}
	}
}
