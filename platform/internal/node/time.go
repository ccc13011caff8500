package node

import (
	"context"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/timekeeper"
)

var clockService = mesh.Service[timekeeper.Question, timekeeper.Answer]("clock")

// shareTime connects the node's timekeeper to those of its cluster.
func (n *Node) shareTime() {
	n.time.Join(timekeeper.Cluster{
		Self: n.config.Name, Leader: n.managers.Leader, Idle: n.container.Idle,
		Peers: n.managers.Others,
		Ask: func(ctx context.Context, node string, q timekeeper.Question) (timekeeper.Answer, error) {
			return clockService.Call(ctx, n.cluster.mesh, node, q)
		},
	})
	clockService.Handle(n.cluster.mesh, n.time.Answer)
}
