package container

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/links"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes"
)

const linkService = "link"

// A Cluster is how a container reaches other nodes.
type Cluster struct {
	Mesh *mesh.Mesh
	// Peers, Led and Deployment are as in [checkpoint.Cluster].
	Peers      func() managers.Peers
	Led        func() bool
	Deployment func(model string) (d *managers.Deployment, current bool)
	// Deployments returns what this node knows of the models that have not ended.
	Deployments func() []*managers.Deployment
	// Offer, unless nil, searches for a peer that will run some tasks.
	Offer func(context.Context, managers.TaskOffer) (managers.Taker, bool)
	// Locate finds an agent of another model: its run, and its node.
	Locate func(model, agent string) (run, node string, ok bool)
}

// join makes the container answer other nodes, and returns how its checkpoints reach them.
func (c *Container) join() *checkpoint.Cluster {
	n, cluster := c.node, c.node.Cluster
	cluster.Mesh.Handle(linkService, c.serveLink)
	taskService.Handle(cluster.Mesh, c.serveTasks)
	endService.Handle(cluster.Mesh, c.serveEnd)
	if n.DataDir != "" {
		n.outboxes = outboxes.New(n.Disk, n.DataDir, outboxNetwork{cluster, n.Node}, n.Log)
		n.outboxes.Current = func() bool {
			_, current := cluster.Deployment("")
			return current
		}
		cluster.Mesh.Handle(outboxes.Service, func(_ context.Context, _ string, stream mesh.Stream) error {
			return n.outboxes.Serve(stream, c.knowsOutbox)
		})
	}
	var deposits checkpoint.Outboxes
	if n.outboxes != nil {
		deposits = n.outboxes
	}
	return &checkpoint.Cluster{
		Outboxes: deposits,
		Mesh:     cluster.Mesh, Peers: cluster.Peers, Led: cluster.Led, Deployment: cluster.Deployment, Release: c.release, Trails: c.trails,
		Busy: func() bool { return !c.Idle() },
	}
}

// Secure takes a checkpoint of every run, and tells why some state or outbox lacks its copies.
func (c *Container) Secure(ctx context.Context) error {
	for _, r := range c.allRuns() {
		err := r.do(ctx, func() error {
			if !r.info.Durable || !r.saves() || len(r.current().drivers) == 0 {
				return nil
			}
			if r.checkpoint(); r.checkpoints.Failed() {
				return fmt.Errorf("no checkpoint of model %q could be secured", r.info.Model)
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnded) {
			return err
		}
	}
	if !c.node.outboxes.Copied() {
		return errors.New("an outbox has no whole copy")
	}
	return nil
}

// linkNetwork is nil on a single machine.
func (n *node) linkNetwork() links.Network {
	if n.Cluster == nil {
		return nil
	}
	return linkNetwork{n.Cluster}
}

type linkNetwork struct{ cluster *Cluster }

func (n linkNetwork) Dial(ctx context.Context, node string) (link.Conn, error) {
	return n.cluster.Mesh.Dial(ctx, node, linkService)
}

func (n linkNetwork) Locate(model, agent string) (run, node string, err error) {
	run, node, found := n.cluster.Locate(model, agent)
	if !found {
		return "", "", ErrNotHere
	}
	return run, node, nil
}

func (c *Container) serveLink(ctx context.Context, from string, conn mesh.Stream) error {
	hello, err := link.ReadHello(conn)
	if err != nil {
		return err
	}
	r := c.run(hello.Run)
	if r == nil {
		return ErrNotHere
	}
	if hello.Guest == "" {
		return r.links.Serve(ctx, from, hello, conn)
	}
	var guest *links.Guest
	err = r.do(ctx, func() error {
		now, name := r.current(), hello.Wanted[0].Agent
		if d, _ := now.find(name); d == nil || r.info.Virtual {
			return ErrNotHere
		}
		guest = r.links.Admit(from, hello.Guest, &now.Model.Agents[now.Index[name]])
		r.export(name)
		return nil
	})
	if err != nil {
		return err
	}
	return guest.Serve(ctx, hello, conn)
}

type outboxNetwork struct {
	cluster *Cluster
	self    string
}

// Peers begins with the node that gets the checkpoints.
func (n outboxNetwork) Peers() managers.Peers {
	peers := n.cluster.Peers()
	next, _ := slices.BinarySearch(peers.Alive, n.self)
	peers.Alive = slices.Concat(peers.Alive[next:], peers.Alive[:next])
	return peers
}

func (n outboxNetwork) Dial(ctx context.Context, node string) (mesh.Stream, error) {
	return n.cluster.Mesh.Dial(ctx, node, outboxes.Service)
}

func (c *Container) knowsOutbox(k outboxes.Key) bool {
	if r := c.run(k.Run); r != nil {
		return r.boxes.Knows(k)
	}
	// An heir's outbox may be of an earlier run.
	return slices.ContainsFunc(c.allRuns(), func(r *run) bool { return r.boxes.Knows(k) })
}
