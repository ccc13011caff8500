package node

import (
	"context"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/events"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

// recordTime is how long a command that needs no leader waits for one to commit its event.
const recordTime = 2 * time.Second

var (
	eventsService     = mesh.Service[events.Query, events.List]("events")
	keepEventsService = mesh.Service[events.Copies, struct{}]("events.keep")
)

// openEvents takes the name that the node's own events bear, which is empty outside a cluster.
func (n *Node) openEvents(name string, date func() time.Time) (err error) {
	if n.config.DataDir == "" {
		n.events = events.New(name, date)
		return nil
	}
	n.events, err = events.Open(n.config.Disk, n.config.DataDir, name, date, n.config.Log)
	return err
}

// serveEvents keeps a cluster node's journal up to date, and lets other nodes read it and keep copies.
func (n *Node) serveEvents() {
	eventsService.Handle(n.cluster.mesh, func(_ context.Context, q events.Query) (events.List, error) { return n.events.Read(q), nil })
	keepEventsService.Handle(n.cluster.mesh, func(_ context.Context, c events.Copies) (struct{}, error) {
		n.events.KeepCopies(c)
		return struct{}{}, nil
	})
	n.events.Record(managers.Event{Kind: managers.EventNodeStarted})
	n.running.Go(func() { n.events.Serve(n.ctx) })
	n.running.Go(func() {
		select {
		case <-n.managers.Ready():
			n.running.Go(n.shareEvents)
			n.Events().CatchUp(n.ctx, n.managers.LatestEvents)
		case <-n.ctx.Done():
		}
	})
}

func (n *Node) shareEvents() {
	n.events.Share(n.ctx, func() []string { return n.managers.Peers().Alive }, func(ctx context.Context, node string, c events.Copies) error {
		_, err := keepEventsService.Call(ctx, n.cluster.mesh, node, c)
		return err
	})
}

// closeEvents follows the end of all that records any.
func (n *Node) closeEvents() {
	if n.cluster != nil {
		n.events.Record(managers.Event{Kind: managers.EventNodeStopped})
	}
	n.events.Close()
}

// Events returns the journals of all nodes.
func (n *Node) Events() events.Cluster {
	return events.Cluster{
		Own: n.events, Others: n.managers.OthersAndAbsent,
		Ask: func(ctx context.Context, node string, q events.Query) (events.List, error) {
			return eventsService.Call(ctx, n.cluster.mesh, node, q)
		},
	}
}

// Date returns the cluster's.
func (n *Node) Date() time.Time { return n.time.Clock.Date() }

// recordCommand commits the event of a command that raft has had no part in. If raft cannot, this node keeps the event.
func (n *Node) recordCommand(ctx context.Context, e managers.Event) {
	e.ID, e.By = managers.NewEventID(), managers.Caller(ctx)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTime)
	defer cancel()
	if n.managers.Leader() == "" || n.managers.Record(ctx, e) != nil {
		n.events.Keep(e)
	}
	n.events.SaveOwn()
}

// CommandEvents returns what a backup holds of the events, oldest first: those that are replicated in a cluster.
func (n *Node) CommandEvents(ctx context.Context) []managers.Event {
	all := n.Events().List(ctx, events.Query{OnlyCommitted: n.cluster != nil}).Events
	return slices.DeleteFunc(all, func(e managers.Event) bool {
		return n.cluster == nil && e.Kind != managers.EventApply && (e.By == "" || e.Kind == managers.EventRefused)
	})
}
