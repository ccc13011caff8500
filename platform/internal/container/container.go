// Package container runs the agents of one node.
//
// Each run has one loop, which makes every change to it: it plans a new layout, and then acts on the
// difference. The rest is in packages that each own their state:
//
//   - layout decides the lanes and links, and driver drives one lane, whose agents live in a home;
//   - links joins the lanes to other nodes, and boxes gives agents their outboxes;
//   - checkpoint keeps the agents' state, and observe what can be seen of them;
//   - ending knows when the run ends, and lease which exclusive agents may act.
package container

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/clock"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/home"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/observe"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/events"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/historian"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/recording"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/task"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// ErrNotHere reports a run or an agent that this node does not have.
var ErrNotHere = observe.ErrNotHere

// Config holds what a container needs.
type Config struct {
	// Node is the name by which deployments know this node.
	Node    string
	Classes home.Classes
	// Builds may be nil.
	Builds home.Builds
	Store  *storage.Store
	// Persist, unless nil, saves the store's checkpoints to disk.
	Persist func() error
	// DataDir, unless empty, is the folder for outboxes, on Disk.
	DataDir string
	Disk    disk.Disk
	// Historian, unless nil, records the runs in real time.
	Historian *historian.Historian
	// Events, unless nil, is told of alarms, failures and outages.
	Events *events.Journal
	// NewAlarm makes the alarm that wakes a lane.
	NewAlarm func(ring func()) *clock.Alarm
	// Secret returns the value of an environment variable that a model names.
	Secret func(name string) (string, error)
	// Conceal, unless nil, learns of the secrets that are written in a model, before an agent does.
	Conceal func(agents.Param)
	Clock   *clock.Clock
	Log     *slog.Logger
	// Cluster is nil on a single machine, and needs Persist otherwise.
	Cluster *Cluster
	// Watched stands in for Cluster on a node that runs no agents and has no Store. It only collects records there.
	Watched *Cluster
	// Inventory, unless nil, lists the state that is set aside, and all else that the node must keep.
	Inventory func() managers.Inventory
	// Files, unless nil, replaces the Files of every agent.
	Files *agents.Files
	// Observed says that someone may ask for attributes, which must then reach the store.
	Observed bool
	// Record, unless nil, takes the recording of the container's first run, which closes it.
	Record recording.Output
	// Cores is how many lanes can run at once. Zero means all cores.
	Cores int
	// Isolate, unless nil, overrides the choice of lanes: agents share one only if it returns the
	// same number for them.
	Isolate func(agent string) int
}

// A node is what the runs of a container share.
type node struct {
	Config
	homes       *home.Homes
	checkpoints *checkpoint.Keeper
	// outboxes is nil without a data folder.
	outboxes   *outboxes.Store
	tasks      *task.Queue
	properties observe.Properties
}

// A Container implements [managers.Container]. All methods are safe for concurrent use.
type Container struct {
	node    *node
	sweeper sweeper

	mu   sync.Mutex
	runs map[string]*run
	// grants are the latest leases of runs that have yet to reach this node.
	grants map[string]grant
	// speed is as last given to Measure.
	speed float64
	// record is the config's, until a run has taken it.
	record recording.Output
}

type grant struct {
	deployment *managers.Deployment
	until      time.Time
}

// New returns an empty container.
func New(config Config) *Container {
	if config.Cores == 0 {
		config.Cores = lane.Cores()
	}
	n := &node{
		Config: config, tasks: task.NewQueue(config.Node, config.Cores),
		homes: &home.Homes{Classes: config.Classes, Builds: config.Builds, Secret: config.Secret, Conceal: config.Conceal, Files: config.Files},
	}
	c := &Container{node: n, runs: map[string]*run{}, grants: map[string]grant{}, record: config.Record}
	keeping := checkpoint.Config{Node: n.Node, Store: n.Store, Persist: n.Persist, Log: n.Log}
	if n.Cluster != nil {
		keeping.Cluster = c.join()
	} else if n.DataDir != "" {
		n.outboxes = outboxes.New(n.Disk, n.DataDir, nil, n.Log)
	}
	if w := n.Watched; w != nil {
		keeping.Cluster = &checkpoint.Cluster{Mesh: w.Mesh, Peers: w.Peers, Led: w.Led}
	}
	n.checkpoints = checkpoint.New(keeping)
	return c
}

func (c *Container) run(id string) *run {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.runs[id]
}

func (c *Container) allRuns() []*run {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.runs))
}

// Apply implements [managers.Container].
func (c *Container) Apply(ctx context.Context, d *managers.Deployment) error {
	c.mu.Lock()
	r := c.runs[d.ID]
	if r == nil {
		r = newRun(c.node, d)
		c.runs[d.ID], r.file, c.record = r, c.record, nil
		if g, granted := c.grants[d.ID]; granted {
			r.leases.Renew(g.deployment, c.node.Node, g.until)
		}
	}
	c.mu.Unlock()
	if d.Failure != "" {
		r.end.Fail(errors.New(d.Failure), r.furthest())
		if r.info.Virtual { // what it waits for may never come
			r.end.Abandon()
		}
		return nil
	}
	r.keepBuilds(d)
	defer r.keepBuilds(d) // without those that it has replaced
	err := r.do(ctx, func() error { return r.apply(ctx, d) })
	if errors.Is(err, errEnded) && c.node.Cluster != nil && r.current().going {
		r.refuseLatecomers(d)
		return nil
	}
	return err
}

// Lease implements [managers.Container].
func (c *Container) Lease(d *managers.Deployment, until time.Time) {
	c.mu.Lock()
	maps.DeleteFunc(c.grants, func(_ string, g grant) bool { return time.Now().After(g.until) })
	r := c.runs[d.ID]
	if r == nil {
		c.grants[d.ID] = grant{d, until}
	}
	c.mu.Unlock()
	if r == nil {
		return
	}
	r.leases.Renew(d, c.node.Node, until)
	for _, driver := range r.current().drivers {
		if driver.Leased() {
			driver.Wake()
		}
	}
}

// Interrupt ends a run at the present instant and lets it drain for a while. A second call ends
// the draining.
func (c *Container) Interrupt(id string) {
	if r := c.run(id); r != nil {
		r.interrupt()
	}
}

// Wait implements [managers.Container].
func (c *Container) Wait(ctx context.Context, id string) error {
	r := c.run(id)
	if r == nil {
		return ErrNotHere
	}
	select {
	case <-r.ended:
		return r.end.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Remove implements [managers.Container].
func (c *Container) Remove(ctx context.Context, id string) error {
	n := c.node
	if r := c.run(id); r != nil {
		r.interrupt()
		if r.info.Virtual && n.Cluster != nil {
			r.end.Abandon() // the nodes have no common instant to drain to
		}
		select {
		case <-r.ended:
		case <-ctx.Done():
			return ctx.Err()
		}
		r.links.Part(ctx)
		r.boxes.DiscardAll()
		r.links.Close()
		c.mu.Lock()
		delete(c.runs, id)
		c.mu.Unlock()
		if n.Builds != nil {
			n.Builds.Keep(id, nil)
		}
	}
	err := n.forget(id)
	if n.outboxes == nil {
		return err
	}
	return errors.Join(err, c.rest())
}

func (c *Container) rest() error {
	if !c.Idle() {
		return nil
	}
	return c.node.Store.Rest()
}

// Close ends all runs and waits for them. Their checkpoints stay.
func (c *Container) Close() {
	c.mu.Lock()
	runs := c.runs
	c.runs = map[string]*run{}
	c.mu.Unlock()
	for _, r := range runs {
		if c.node.Cluster != nil {
			r.end.HandOver()
		}
		r.interrupt()
	}
	var ending sync.WaitGroup
	for _, r := range runs {
		ending.Go(func() {
			r.awaitEnd()
			r.links.Close()
		})
	}
	ending.Wait()
	c.node.checkpoints.Close()
	if c.node.outboxes != nil {
		c.node.outboxes.Close()
	}
}

// Started reports whether a run has got beyond initializing its agents.
func (c *Container) Started(id string) bool {
	r := c.run(id)
	return r != nil && r.current().going
}

// Idle reports whether the container has no run.
func (c *Container) Idle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.runs) == 0
}
