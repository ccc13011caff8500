package local

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// A trial is what a node remembers while a model's new builds are on trial.
type trial struct {
	request string
	// replaced is the deployment before the trial, or nil if the node has not had that.
	replaced *contract.Deployment
	// failure is the first on this node. It stands until the trial ends, so that no later leader misses it.
	failure error
}

// followTrial takes in how an attempt to get from has to tried has gone, and returns what to report of it.
// After a failure it asks to take the change back. The leader does so too, but it may be lost, or its client may have left.
func (m *Manager) followTrial(ctx context.Context, t *trial, has, tried *contract.Deployment, err error) error {
	if tried.Trial.Request == "" || tried.Trial.Failure != "" || m.Ask == nil {
		*t = trial{}
		return err
	}
	if t.request != tried.Trial.Request {
		*t = trial{request: tried.Trial.Request, replaced: has}
	}
	if t.failure != nil || err == nil {
		return cmp.Or(t.failure, err)
	}
	t.failure = err
	if req := contract.TakeBack(tried, t.replaced, fmt.Errorf("on node %s: %w", m.Node, err)); req != nil {
		m.tasks.Go(func() {
			for ctx.Err() == nil {
				if _, err := m.Ask(ctx, *req); contract.FaultOf(err) != contract.Unavailable {
					return
				}
			}
		})
	}
	return err
}
