package global

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/feature"
)

const (
	// reviewInterval is how often the leader looks at the cluster when nothing has changed.
	reviewInterval = time.Second
	// orphanTime is how long a model may wait for its start before the leader takes care of it,
	// because whoever deployed it may be gone.
	orphanTime = 2 * time.Second
)

// A Cluster is what the leader observes and tends.
type Cluster interface {
	// Observe returns the view, and a channel that is closed when it may have changed.
	Observe() (View, <-chan struct{})
	// Tend makes raft's servers the state's nodes.
	Tend(ctx context.Context, s *State) error
}

// Lead is the one reconciler. It runs while this node is the leader, until ctx ends.
func (g *Manager) Lead(ctx context.Context, cluster Cluster, log *slog.Logger) {
	var starters sync.WaitGroup
	defer starters.Wait()
	review := time.NewTicker(reviewInterval)
	defer review.Stop()
	waiting, current := map[string]time.Time{}, false
	for {
		view, moved := cluster.Observe()
		current = current || g.Consensus.Barrier(ctx) == nil
		s, changed := g.Replica.State()
		if current {
			g.review(ctx, cluster, view, log)
			for _, model := range orphans(s, waiting) {
				starters.Go(func() {
					if err := g.settle(ctx, model, false); err != nil && ctx.Err() == nil {
						log.Error("start a model", "model", model, "error", err)
					}
				})
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-moved:
		case <-changed:
		case <-review.C:
		}
	}
}

func (g *Manager) review(ctx context.Context, cluster Cluster, view View, log *slog.Logger) {
	var planned *Command
	err := g.commit(ctx, func(s *State) (*Command, error) {
		planned = reconcile(s, view)
		return planned, nil
	})
	if err == nil {
		for _, n := range planned.Nodes {
			switch {
			case n.Alive:
				log.Info("a node has joined", "peer", n.Name)
			case n.Leaving:
				log.Info("a node has shut down", "peer", n.Name)
			default:
				log.Warn("a node is dead; its unpinned agents move", "peer", n.Name)
			}
		}
		if planned.Level > feature.Base {
			log.Info("all nodes have been upgraded, so the cluster's feature level has risen", "level", planned.Level)
		}
		s, _ := g.Replica.State()
		err = cluster.Tend(ctx, s)
	}
	if err != nil && ctx.Err() == nil {
		log.Debug("reconcile", "error", err)
	}
}

// orphans returns each model that has waited too long for its start, once.
func orphans(s *State, waiting map[string]time.Time) (models []string) {
	unstarted := map[string]bool{}
	for name, d := range s.Models {
		if d.Started {
			continue
		}
		unstarted[d.ID] = true
		switch since, seen := waiting[d.ID]; {
		case !seen:
			waiting[d.ID] = time.Now()
		case !since.IsZero() && time.Since(since) > orphanTime:
			waiting[d.ID], models = time.Time{}, append(models, name)
		}
	}
	for id := range waiting {
		if !unstarted[id] {
			delete(waiting, id)
		}
	}
	return models
}
