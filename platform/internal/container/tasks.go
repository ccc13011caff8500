package container

import (
	"context"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/host"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/task"
)

const taskService mesh.Service[parcel, task.Outcome] = "tasks"

// A parcel carries tasks to a peer, which has the agent's parameters and its own secrets.
type parcel struct {
	Run, Agent string
	// Edition keeps a peer that is ahead or behind from running them with other parameters.
	Edition uint64
	Tasks   [][]byte
}

func editionOf(a *spec.Agent) uint64 {
	hash := fnv.New64a()
	fmt.Fprintf(hash, "%q %s%d", a.Class, a.Build, lane.Layout(a.Tasks.Shape.Attributes))
	for _, p := range a.Params {
		fmt.Fprintf(hash, " %q %q %q", p.Name, p.Value, p.Env)
	}
	for _, in := range a.Tasks.Shape.Inputs {
		fmt.Fprintf(hash, " %q %d", in.Label, in.Type)
	}
	return hash.Sum64()
}

// TaskLoad tells how busy the node's queue of tasks is.
func (c *Container) TaskLoad() managers.TaskLoad { return c.node.tasks.Load() }

// openStage runs an agent's tasks here, or on the peers that take them.
func (n *node) openStage(run host.Run, a *spec.Agent, tasks task.Agent) (*task.Stage, error) {
	w, err := n.homes.NewWorker(run, a)
	if err != nil {
		return nil, err
	}
	tasks.Work, tasks.Limit = w.Work, a.Tasks.Queue
	if n.Cluster != nil && n.Cluster.Offer != nil {
		tasks.Peers = peers{
			cluster: n.Cluster, parcel: parcel{Run: run.ID, Agent: a.Name, Edition: editionOf(a)},
			offer: managers.TaskOffer{Model: run.Model, Agent: a.Name, Class: a.NeededClass(), TTL: a.Tasks.TTL},
		}
	}
	return n.tasks.Open(tasks), nil
}

// peers implements [task.Peers] for one agent.
type peers struct {
	cluster *Cluster
	offer   managers.TaskOffer
	parcel  parcel
}

func (p peers) Find(ctx context.Context, work time.Duration) (managers.Taker, bool) {
	p.offer.Work = work
	return p.cluster.Offer(ctx, p.offer)
}

func (p peers) Send(ctx context.Context, node string, tasks [][]byte) (task.Outcome, error) {
	p.parcel.Tasks = tasks
	return taskService.Call(ctx, p.cluster.Mesh, node, p.parcel)
}

// serveTasks runs a peer's tasks. The run may have ended here, for want of agents on this node.
func (c *Container) serveTasks(ctx context.Context, p parcel) (task.Outcome, error) {
	r := c.run(p.Run)
	if r == nil || r.current().Layout == nil {
		return task.Outcome{}, ErrNotHere
	}
	now := r.current()
	i, known := now.Index[p.Agent]
	if !known || now.Model.Agents[i].Tasks == nil || editionOf(&now.Model.Agents[i]) != p.Edition {
		return task.Outcome{}, ErrNotHere
	}
	w, err := c.node.homes.NewWorker(r.info, &now.Model.Agents[i])
	if err != nil {
		return task.Outcome{}, err
	}
	ctx, w.Refuse = context.WithCancelCause(ctx)
	defer w.Refuse(nil)
	return c.node.tasks.Host(ctx, w.Work, p.Tasks)
}
