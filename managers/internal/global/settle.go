package global

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// retryPause is the longest wait before asking a node again that did not answer.
const retryPause = 100 * time.Millisecond

// settle waits until every live node runs a model as the state says. It starts a new model once
// all its agents are initialized, and gives it up if one of them fails to be. If strict, it
// also reports agents that failed to start in a running model.
func (g *Manager) settle(ctx context.Context, model string, strict bool) error {
	failures := map[*contract.Deployment]error{} // a node need not tell of one twice
	for {
		s, changed := g.Replica.State()
		d := s.Models[model]
		silence, failure := g.assign(ctx, s, model)
		failure = cmp.Or(failures[d], failure)
		if silence != nil {
			failures[d] = failure
			select {
			case <-changed:
			case <-time.After(retryPause):
			}
			if err := g.Consensus.Barrier(ctx); err != nil {
				return contract.Unavailable.Errorf("%v, after %v", err, silence)
			}
			continue
		}
		halted := contract.FaultOf(failure) == contract.Halted
		if halted {
			failure = contract.Failed.Errorf("%v", failure)
		}
		switch {
		case halted && (d == nil || d.Started):
			return contract.Failed.Errorf("the cluster has made the change, but %v", failure)
		case d == nil && strict:
			return contract.Failed.Errorf("model %q was removed before it ran", model)
		case d == nil:
			return failure
		case d.FailedToStart && strict:
			return contract.Failed.Errorf("%s", d.Failure)
		case d.Started && strict:
			return failure
		case d.Started:
			return nil
		}
		err := g.commit(ctx, func(s *State) (*Command, error) {
			switch {
			case s.Models[model] != d:
				return nil, nil
			case failure != nil:
				return failToStart(d, failure), nil
			}
			return new(Command).put(model, start(d, g.Now())), nil
		})
		if failure != nil && err == nil { // whoever tries again must not meet the remains
			err = g.settle(ctx, model, false)
		}
		if failure != nil || err != nil {
			return cmp.Or(failure, err)
		}
	}
}

// assign asks all live nodes at once to catch up with a state. It tells why one did not answer,
// and why one could not.
func (g *Manager) assign(ctx context.Context, s *State, model string) (silence, failure error) {
	names := slices.Sorted(maps.Keys(s.Nodes))
	errs := make([]error, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		if s.Nodes[name].Ready() {
			asking.Go(func() {
				answer, err := g.Post.Request(ctx, name, acl.Global, name, &contract.Request{Action: contract.Assign, Model: model, Version: s.Revision})
				switch {
				case err != nil:
					errs[i] = err
				case !s.Models[model].Uses(name): // the model can do without it
				case answer.Disk != "":
					errs[i] = contract.Unavailable.Errorf("node %s is behind: %s", name, answer.Disk)
				case answer.Halted != "":
					errs[i] = contract.Halted.Errorf("%s", answer.Halted)
				}
			})
		}
	}
	asking.Wait()
	for i, err := range errs {
		switch fault := contract.FaultOf(err); {
		case err == nil:
		case fault == contract.Unavailable:
			silence = err
		case fault == contract.Halted:
			failure = fault.Errorf("node %s has stopped following its cluster: %v", names[i], err)
		case failure == nil && s.Nodes[names[i]].Solo:
			failure = err
		case failure == nil:
			failure = fault.Errorf("on node %s: %v", names[i], err)
		}
	}
	return silence, failure
}

// start returns d started at the given time, or at its origin in virtual time.
func start(d *contract.Deployment, now int64) *contract.Deployment {
	next := new(*d) // its slots stay, so they need no copy
	switch next.Started = true; {
	case d.Start != 0: // it is resumed
		if d.Limit > 0 && !d.Model.Virtual {
			next.Limit += time.Duration(now - d.Start)
		}
	case !d.Model.Virtual:
		next.Start = now
	case !d.Model.Start.IsZero():
		next.Start = d.Model.Start.UnixNano()
	case !d.Model.Origin.IsZero():
		next.Start = d.Model.Origin.UnixNano()
	}
	return next
}

// failToStart returns the command that gives up a model whose agents could not all be initialized.
// It removes the model, unless that would lose what operators have set in an earlier run of it.
func failToStart(d *contract.Deployment, failure error) *Command {
	c := &Command{Events: []contract.Event{{Kind: contract.EventEnd, Model: d.Model.Name, Text: "failed to start: " + failure.Error()}}}
	if len(d.Settings) == 0 && !slices.ContainsFunc(d.Slots, func(slot contract.Slot) bool { return slot.Held || slot.Manual }) {
		c.Remove, c.archive().Abandoned = d.Model.Name, d.ID
		return c
	}
	next := revise(d)
	next.Started, next.FailedToStart, next.Failure = true, true, failure.Error()
	return c.put(d.Model.Name, next)
}
