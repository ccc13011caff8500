package container

import (
	"context"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/driver"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

// A node that is lost near the end of a run needs another to finish its agents. So in real time a node that has come to the
// end stays in the run, until all agents that could fail over have come there too.

const (
	endService mesh.Service[endQuestion, endAnswer] = "run.end"
	// endPoll is the pause between two questions, and endCallTime bounds each.
	endPoll, endCallTime = 50 * time.Millisecond, time.Second
)

// An endQuestion asks whether all agents that a version of a deployment gives a node have come to the end.
type endQuestion struct {
	Run     string
	Version uint64
}

type endAnswer struct{ Reached bool }

func (c *Container) serveEnd(_ context.Context, q endQuestion) (endAnswer, error) {
	r := c.run(q.Run)
	switch {
	case r != nil && (r.hasEnded() || r.finished.Load() == q.Version):
		return endAnswer{Reached: true}, nil
	case r == nil || r.current().Layout == nil || r.current().Version != q.Version:
		return endAnswer{}, ErrNotHere
	}
	return endAnswer{}, nil
}

// awaitOthers does the loop's jobs while other nodes have yet to come to the end. It reports whether one has brought more to do.
func (r *run) awaitOthers(ctx context.Context) (more bool) {
	if r.node.Cluster == nil || r.info.Virtual {
		return false
	}
	for finished := r.current().drivers; ; {
		now := r.current()
		if !r.over() || !slices.Equal(now.drivers, finished) {
			return true
		} else if r.end.Interrupted() {
			return false
		}
		if !now.Partial {
			r.finished.Store(now.Version)
		}
		if r.serveUntilAnswered(ctx, now) {
			return false
		}
	}
}

// serveUntilAnswered reports false if the arrangement is replaced, or the run cut short, before the other nodes are done with.
func (r *run) serveUntilAnswered(ctx context.Context, now *arrangement) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answer := make(chan bool, 1)
	go func() { answer <- r.askOthers(ctx, now) }()
	for r.current().Layout == now.Layout && !r.end.Interrupted() {
		select {
		case job := <-r.jobs:
			job()
		case <-r.services.Exited:
		case r.complete = <-answer:
			return true
		}
	}
	return false
}

// askOthers reports true once the nodes with unpinned agents have come to the end. It gives up on one that stays out of reach.
func (r *run) askOthers(ctx context.Context, now *arrangement) bool {
	asked := map[string]bool{"": true, r.node.Node: true}
	for i, slot := range now.Slots {
		if a := &now.Model.Agents[i]; asked[slot.Node] || a.Container != "" || a.Foreign {
			continue
		}
		asked[slot.Node] = true
		for heard := time.Now(); ; time.Sleep(endPoll) {
			call, cancel := context.WithTimeout(ctx, endCallTime)
			answer, err := endService.Call(call, r.node.Cluster.Mesh, slot.Node, endQuestion{Run: now.ID, Version: now.Version})
			cancel()
			if answer.Reached {
				break
			}
			if err == nil {
				heard = time.Now()
			} else if ctx.Err() != nil || time.Since(heard) > driver.FailoverTime {
				return false
			}
		}
	}
	return true
}
