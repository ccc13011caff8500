package node

import (
	"context"
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/historian"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/trend"
	"github.com/tsdlplatform/tsdl-platform/storage/history"
)

// NoHistory is the [Config] History of a node that records none.
const NoHistory = -1

// historyTime is how long another node may take to answer one query.
const historyTime = 10 * time.Second

var (
	readHistoryService = mesh.Service[history.Query, history.Answer]("history.read")
	listHistoryService = mesh.Service[history.Query, history.Listing]("history.list")
)

func (n *Node) openHistory() error {
	limit := n.config.History
	if n.config.DataDir == "" || limit == NoHistory || n.Witness() {
		return nil
	}
	if limit == 0 {
		limit = historian.DefaultLimit
	}
	store, err := history.OpenStore(n.config.Disk, n.config.DataDir, limit)
	if err != nil {
		return fmt.Errorf("%w\nTo run without a history, give --history 0", err)
	}
	n.historian = historian.Start(store, n.time.Clock, n.config.Log)
	return nil
}

// persist saves the checkpoints. If the disk is full, the history gives way to them.
func (n *Node) persist() error {
	n.events.SaveOwn()
	for {
		err := n.dir.Save(n.store)
		if !disk.Full(err) || n.historian == nil || !n.historian.GiveWay() {
			return err
		}
		n.config.Log.Warn("the disk is full, so the oldest of the history has been removed")
	}
}

// ownHistory is what this node has recorded, now or in earlier days.
func (n *Node) ownHistory() trend.Views {
	return func(s history.Subject, allKeys bool) (*history.View, error) {
		if n.historian == nil {
			return history.ViewFolder(n.config.Disk, n.config.DataDir)
		}
		return n.historian.View(s, allKeys), nil
	}
}

func (n *Node) serveHistory() {
	readHistoryService.Handle(n.cluster.mesh, n.ownHistory().Read)
	listHistoryService.Handle(n.cluster.mesh, n.ownHistory().List)
}

// peerHistory is another node's.
type peerHistory struct {
	mesh *mesh.Mesh
	node string
}

func (p peerHistory) Read(ctx context.Context, q history.Query) (history.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, historyTime)
	defer cancel()
	return readHistoryService.Call(ctx, p.mesh, p.node, q)
}

func (p peerHistory) List(ctx context.Context, q history.Query) (history.Listing, error) {
	ctx, cancel := context.WithTimeout(ctx, historyTime)
	defer cancel()
	return listHistoryService.Call(ctx, p.mesh, p.node, q)
}

// Trend returns the history of an agent, which need not be running, from all nodes in reach.
func (n *Node) Trend(ctx context.Context, q trend.Question) (*trend.Trend, error) {
	sources, err := n.histories(&q)
	if err != nil {
		return nil, err
	}
	return sources.Trend(ctx, q)
}

// Contents tells which of an agent's attributes and keys have a history.
func (n *Node) Contents(ctx context.Context, q trend.Question) (*trend.Contents, error) {
	sources, err := n.histories(&q)
	if err != nil {
		return nil, err
	}
	return sources.Contents(ctx, q)
}

// histories returns those of all nodes, since nothing else tells where an agent has run. It writes the question's key as they do.
func (n *Node) histories(q *trend.Question) (trend.Sources, error) {
	if n.config.DataDir == "" {
		return trend.Sources{}, managers.Wrong.Errorf("this run keeps no history; start it with --data-dir")
	}
	if d, i, err := n.find(q.Model, q.Agent); err == nil && q.Key != nil && !q.Continued && d.Model.KeyHolder(i) != nil {
		if key, err := agents.ParseValue(d.Model.KeyHolder(i).KeyType(), *q.Key); err == nil {
			q.Key = new(historian.KeyText(key))
		}
	}
	s := trend.Sources{Now: n.time.Clock.Date(), ByNode: map[string]trend.Source{n.config.Name: n.ownHistory()}, Explain: n.explainNoHistory}
	if n.Witness() {
		clear(s.ByNode)
	}
	for _, node := range n.managers.Peers().Alive {
		s.ByNode[node] = peerHistory{n.cluster.mesh, node}
	}
	for _, node := range n.managers.NodeNames() {
		if s.ByNode[node] == nil {
			s.Absent = append(s.Absent, node)
		}
	}
	return s, nil
}

// explainNoHistory returns nil unless the model is running.
func (n *Node) explainNoHistory(model, agent string) error {
	if d, _ := n.managers.Deployment(model); d == nil {
		return nil
	}
	d, i, err := n.find(model, agent)
	if err != nil {
		return err
	}
	reason := ""
	switch a := &d.Model.Agents[i]; {
	case a.Of != "":
		return checkWhole(a)
	case d.Model.Virtual:
		reason = "a run in virtual time keeps none"
	case len(a.Shape.Attributes) == 0:
		reason = "it has no attributes"
	case a.History == spec.NoHistory:
		reason = `the model says history="none"`
	case n.historian == nil && !n.Witness():
		reason = "this node was started with --history 0"
	default:
		return nil
	}
	return managers.Unknown.Errorf("agent %q has no history, because %s", agent, reason)
}
