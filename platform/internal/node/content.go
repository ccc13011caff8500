package node

import (
	"context"
	"errors"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/content"
)

// openContent opens the node's content store, and prepares for the plugins in it. On a cluster, the mesh must be open.
func (n *Node) openContent() (err error) {
	config := content.Config{Disk: n.config.Disk, DataDir: n.config.DataDir, Relay: n.Witness(), Log: n.config.Log}
	if n.cluster != nil {
		config.Peers = content.MeshPeers{Mesh: n.cluster.mesh, Self: n.config.Name, Others: func() ([]string, int) {
			peers := n.managers.Peers()
			return slices.Concat(peers.Alive, peers.Missed), peers.All
		}}
	}
	if n.content, err = content.Open(config); err != nil {
		return err
	}
	if n.cluster != nil {
		n.content.Serve(n.cluster.mesh)
	}
	n.openBuilds()
	return nil
}

// fetchContent returns once the node has caught up with the content in use, but for any that no node in reach has. It also
// waits for the models' plugins to start, which an agent that arrives would otherwise do.
func (n *Node) fetchContent(ctx context.Context) error {
	if err := n.content.CatchUp(ctx, n.managers); err != nil && !errors.Is(err, content.ErrMissing) {
		return err
	}
	deployments, err := n.managers.Deployments()
	for _, d := range deployments {
		for _, p := range d.Bundle.OrEmpty().Plugins {
			n.report(ctx, p) // the run tells of one that does not start
		}
	}
	return err
}
