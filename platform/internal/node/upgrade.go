package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/feature"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// Level returns the feature level of the node's cluster. A feature that came with a higher one must not be used yet.
func (n *Node) Level() feature.Level {
	if n.cluster == nil {
		return feature.This("").Newest
	}
	return max(n.managers.Level(), feature.Level(n.cluster.level.Load()))
}

// keepLevel notes the cluster's level for the greetings, and in the data folder, which an older build then refuses.
func (n *Node) keepLevel(ctx context.Context, known identity) {
	select {
	case <-n.managers.Ready():
	case <-ctx.Done():
	}
	for warned := false; ctx.Err() == nil; {
		changed := n.managers.Changed()
		var retry <-chan time.Time
		if next := known; n.Level() > known.Level {
			next.Level, next.Release = n.Level(), n.cluster.Build.Version
			n.cluster.level.Store(uint64(next.Level))
			if err := next.write(n.config.Disk, n.config.DataDir); err == nil {
				known = next
			} else if retry = time.After(storage.RetryPause); !warned {
				warned = true
				n.config.Log.Warn("cannot save the cluster's feature level", "error", err)
			}
		}
		select {
		case <-changed:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// Leave hands a cluster node's leadership and agents to the other nodes, within [managers.LeaveTime]. Call Close next.
func (n *Node) Leave(ctx context.Context) { n.cluster.relieved.Store(n.managers.Leave(ctx)) }

// close ends the mesh. Nodes that stop together say no farewell, lest the last of them give up the first.
func (c *cluster) close() error {
	if c.relieved.Load() {
		c.mesh.SayFarewell()
	}
	return c.mesh.Close()
}

// Readiness says whether the next node may be stopped.
type Readiness struct {
	Ready bool `json:"ready"`
	// Reason says why not.
	Reason string `json:"reason,omitempty"`
}

// Readiness tells whether this node has caught up with its cluster, and holds its copies. It does not block.
func (n *Node) Readiness() Readiness {
	return readinessOf(n.config.Name, n.managers.Unready())
}

// ClusterReadiness tells whether all nodes are alive and ready.
func (n *Node) ClusterReadiness(ctx context.Context) Readiness {
	if own := n.Readiness(); !own.Ready {
		return own
	}
	for _, s := range n.Status(ctx).Nodes {
		if s.Unready != "" {
			return readinessOf(s.Name, errors.New(s.Unready))
		}
	}
	return Readiness{Ready: true}
}

func readinessOf(node string, unready error) Readiness {
	if unready == nil {
		return Readiness{Ready: true}
	}
	return Readiness{Reason: fmt.Sprintf("node %s is not ready: %v", node, unready)}
}
