package content

import (
	"context"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

var (
	readService = mesh.Service[string, []byte]("content.read")
	holdService = mesh.Service[holdRequest, bool]("content.hold")
)

// A holdRequest asks a node to keep some content, which it finds on the node From.
type holdRequest struct {
	From   string
	Hashes []string
}

// MeshPeers are [Peers] that are reached through a mesh.
type MeshPeers struct {
	Mesh *mesh.Mesh
	// Self names this node, and Others is [Peers.List].
	Self   string
	Others func() (alive []string, all int)
}

// List implements [Peers].
func (p MeshPeers) List() (alive []string, all int) { return p.Others() }

// Read implements [Peers].
func (p MeshPeers) Read(ctx context.Context, node, hash string, each func([]byte) error) error {
	return readService.Follow(ctx, p.Mesh, node, hash, each)
}

// Hold implements [Peers].
func (p MeshPeers) Hold(ctx context.Context, node string, hashes []string) error {
	_, err := holdService.Call(ctx, p.Mesh, node, holdRequest{From: p.Self, Hashes: hashes})
	return err
}

// Serve answers the [MeshPeers] of other nodes.
func (s *Store) Serve(m *mesh.Mesh) {
	readService.HandleStream(m, func(_ context.Context, hash string, send func([]byte) error) error { return s.send(hash, send) })
	holdService.Handle(m, func(ctx context.Context, req holdRequest) (bool, error) {
		return true, s.fetchFrom(ctx, req.From, req.Hashes)
	})
}
