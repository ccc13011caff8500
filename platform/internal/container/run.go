package container

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/boxes"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/driver"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/ending"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/layout"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/lease"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/links"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/observe"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/events"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/lapses"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/recording"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/task"
)

const (
	// snapshotTime is how long a checkpoint waits for busy lanes. It uses their last snapshots instead.
	snapshotTime = 100 * time.Millisecond
	// openingTime is how long it waits for the snapshots that shards give before their first step.
	openingTime = 2 * time.Second
	// reportTime is how long a reader waits for a busy lane, before it takes older values.
	reportTime = 200 * time.Millisecond
	// troubleInterval is the longest time between the reports from which events are made.
	troubleInterval = time.Second
	// settleTime is how long a move waits for a peer to confirm a batch, while all lanes step on.
	settleTime = 2 * time.Second
	// crowdedInterval is the least time before a checkpoint that links ask for to free their samples.
	crowdedInterval = 50 * time.Millisecond
)

// errEnded refuses a change to a run that is over.
var errEnded = errors.New("the run has ended")

// A run is this node's part of one deployed model. It has no lock: its loop makes every change, and publishes
// the result as an arrangement.
type run struct {
	node *node
	info host.Run
	log  *slog.Logger

	end         *ending.Ending
	leases      *lease.Table
	links       *links.Links
	boxes       *boxes.Boxes
	checkpoints *checkpoint.Run
	recorder    *observe.Recorder
	exposer     *observe.Exposer
	services    *driver.Services

	// file is nil unless the run is recorded to one, and ring is the output otherwise.
	file      recording.Output
	ring      *recording.Ring
	recording atomic.Pointer[recording.Recorder]

	jobs      chan func()
	ended     chan struct{}
	published atomic.Pointer[arrangement]
	// finished is the latest version of the deployment whose agents here have all come to the end. Complete says,
	// once the run has ended, that all unpinned agents on other nodes had too.
	finished atomic.Uint64
	complete bool

	// Only the loop uses these, which are by agent. Linked holds the agents that a lane reads through their
	// streams, on whichever node, and exported those whose lanes here feed their streams.
	instances        map[string]*driver.Instance
	linked, exported map[string]bool
	// lost names the heirs that have found no state, until that has been told.
	lost []string
}

// An arrangement is a layout with the drivers of its lanes. It is never changed.
type arrangement struct {
	// Layout is nil before the first deployment.
	*layout.Layout
	drivers []*driver.Driver
	// going says that the run has got beyond initializing its agents.
	going bool
	// leaving holds the agents that have a new owner, and have yet to be closed here.
	leaving map[string]bool
	// starting holds the epochs of the agents that have been fetched, and have no driver yet.
	starting map[string]uint64
	// replaced is closed when there is a later arrangement.
	replaced chan struct{}
}

// find returns an agent's driver and its place in it, or nil if it is not on this node.
func (a *arrangement) find(agent string) (*driver.Driver, int) {
	if a.Layout != nil {
		if seat, here := a.Seat(agent); here {
			return a.drivers[seat.Lane], int(seat.Member)
		}
	}
	return nil, 0
}

func newRun(n *node, d *managers.Deployment) *run {
	m := d.Model
	r := &run{
		node: n, log: n.Log.With("model", m.Name), leases: new(lease.Table), exposer: observe.NewExposer(),
		jobs: make(chan func()), ended: make(chan struct{}), instances: map[string]*driver.Instance{}, exported: map[string]bool{},
		info: host.Run{
			ID: d.ID, Model: m.Name, Seed: m.Seed, Origin: m.Origin, Virtual: m.Virtual,
			Durable: n.Persist != nil && (n.Cluster == nil || !m.Virtual), Checkpoint: m.Checkpoint,
			Resumes: n.Persist != nil && n.Cluster == nil,
		},
	}
	s := &driver.Services{
		Run: &r.info, Replays: !m.Virtual || r.info.Durable, Clock: n.Clock, NewAlarm: n.NewAlarm, Log: r.log, Homes: n.homes, Leases: r.leases,
		OpenStage: func(a *spec.Agent, tasks task.Agent) (*task.Stage, error) { return n.openStage(r.info, a, tasks) },
		Exited:    wakeup.New(), Crowded: wakeup.New(), Slow: wakeup.New(),
	}
	for i := range m.Agents {
		r.info.Rounds = r.info.Rounds || m.Virtual && m.Agents[i].Keyed != nil
		s.Replays = s.Replays || m.Agents[i].OnFailure != spec.Escalate && !n.homes.Builtin(&m.Agents[i])
	}
	r.end = ending.New(ending.Config{Run: &r.info, Now: n.Clock.Now, Moved: r.wakeAll, Announced: func() { r.links.Announce() }})
	s.Lapses = lapses.NewLog(m.Checkpoint)
	r.links = links.New(&r.info, n.linkNetwork(), r.end, s.Lapses, s.Crowded.Raise, s.Former.Editions)
	r.boxes = boxes.New(boxes.Config{Run: &r.info, Store: n.outboxes, Clustered: n.Cluster != nil, Leases: r.leases, Now: n.Clock.Now, Crowded: s.Crowded.Raise, Log: r.log})
	r.checkpoints, r.recorder = n.checkpoints.Open(&r.info, r.log), observe.NewRecorder(&r.info, n.Store, n.Clock, r.log)
	r.info.Outboxes, r.services, s.End, s.Checkpoints, s.Boxes = r.boxes, s, r.end, r.checkpoints, r.boxes
	s.Reporter = events.NewReporter(n.Events, &r.info, n.Clock)
	r.info.Observer = s.Reporter
	if !m.Virtual {
		s.Historian = n.Historian
	}
	if n.Observed {
		s.Recorder = r.recorder
	}
	r.published.Store(&arrangement{replaced: make(chan struct{})})
	go r.loop()
	return r
}

func (r *run) current() *arrangement { return r.published.Load() }

// publish replaces the arrangement with a changed copy.
func (r *run) publish(change func(*arrangement)) {
	next := *r.current()
	next.replaced = make(chan struct{})
	change(&next)
	close(r.published.Swap(&next).replaced)
}

// do has the loop call work, and returns its result.
func (r *run) do(ctx context.Context, work func() error) error {
	result := make(chan error, 1)
	select {
	case r.jobs <- func() { result <- work() }:
		return <-result
	case <-r.ended:
		return errors.Join(errEnded, r.end.Err())
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *run) loop() {
	ctx, cancel := context.WithCancel(context.Background())
	var helpers sync.WaitGroup
	helpers.Go(func() { r.supervise(ctx) })
	helpers.Go(func() { r.exposer.Serve(ctx, r.info.Model, &r.node.properties) })
	if r.node.Observed {
		helpers.Go(func() { r.recorder.Serve(ctx) })
	}
	if r.node.Observed || !r.info.Virtual {
		helpers.Go(func() { r.keepReporting(ctx) })
	}
	for more := true; more; more = r.awaitOthers(ctx) {
		r.serve(ctx)
		r.finish()
	}
	r.boxes.Close()
	r.reportEnd()
	r.endRecording()
	cancel()
	helpers.Wait()
	r.end.Close()
	close(r.ended)
}

// serve does the loop's jobs and takes checkpoints, until the run is over on this node.
func (r *run) serve(ctx context.Context) {
	due := time.NewTimer(r.info.Checkpoint)
	defer due.Stop()
	var saved time.Time
	for !r.over() {
		select {
		case job := <-r.jobs:
			job()
		case <-r.services.Exited:
		case <-r.services.Slow:
			r.isolateSlow(ctx)
		case <-r.services.Crowded:
			if !r.checkpoints.Failed() && time.Since(saved) > crowdedInterval {
				r.checkpoint()
				saved = time.Now()
			}
		case <-due.C:
			r.checkpoint()
			saved = time.Now()
			due.Reset(untilDue(r.node.Clock.Now(), r.tidy()))
		}
	}
}

// reportEnd records how a run on a single machine has ended. In a cluster, the leader does.
func (r *run) reportEnd() {
	if r.node.Cluster != nil || !r.current().going {
		return
	}
	e := managers.Event{Kind: managers.EventEnd, Text: "finished"}
	if err := r.end.Err(); err != nil {
		e.Text = "failed: " + err.Error()
	} else if r.end.Interrupted() {
		e.Text = "stopped"
	}
	r.services.Reporter.Record(e)
}

// tidy lets go of guests and watches that have stayed away, and returns the interval of checkpoints.
func (r *run) tidy() time.Duration {
	now := r.current()
	if now.Layout == nil {
		return r.info.Checkpoint
	}
	r.links.DismissGuests(now.Layout)
	r.expireWatches()
	return now.Model.Checkpoint
}

// untilDue returns the time until the next checkpoint, which is at least half an interval. Runs fall due at the
// same moments, between ticks, so that they share one write to the disk.
func untilDue(now int64, interval time.Duration) time.Duration {
	return interval*3/2 - time.Duration(uint64(now)%uint64(interval))
}

// over reports whether every lane has come to the end, or the run was given up before it started.
func (r *run) over() bool {
	now := r.current()
	if !now.going {
		return r.end.Interrupted()
	}
	for _, d := range now.drivers {
		if !d.Exited() {
			return false
		}
	}
	return r.end.Reached()
}

// finish saves where the run ended, and closes the agents that no lane has closed.
func (r *run) finish() {
	// After a failure, the checkpoint from before it is the one to resume from.
	if r.info.Durable && r.end.Err() == nil {
		r.boxes.AwaitRelease()
		r.save(true)()
	}
	r.boxes.AwaitRelease()
	for _, d := range r.current().drivers {
		d.Retire()
	}
	r.services.Stop(slices.Collect(maps.Values(r.instances)), false)
}

// checkpoint asks the lanes for snapshots, and secures them. It asks readers before their producers, so that no
// reader's snapshot is ahead of theirs.
func (r *run) checkpoint() {
	if !r.saves() {
		return
	}
	opening := slices.DeleteFunc(slices.Clone(r.current().drivers), func(d *driver.Driver) bool { return !d.LacksParts() })
	driver.Ask(opening, (*driver.Driver).Save, openingTime)
	for lanes := r.current().drivers; len(lanes) > 0; {
		first := slices.IndexFunc(lanes, func(d *driver.Driver) bool { return d.Depth == lanes[len(lanes)-1].Depth })
		driver.Ask(lanes[first:], (*driver.Driver).Save, snapshotTime)
		lanes = lanes[:first]
	}
	r.save(false)()
}

func (r *run) saves() bool {
	return r.current().going && r.services.Replays && (r.end.Err() == nil || !r.info.Virtual)
}

// save puts the lanes' latest snapshots in the store. The function that it returns puts them on disk and on other
// nodes, and lets go of the samples and messages that they cover.
func (r *run) save(last bool) (secure func()) {
	var lanes []checkpoint.Lane
	var marks []boxes.Mark
	var drivers []*driver.Driver
	for _, d := range r.current().drivers {
		if snapshots, more, taken := d.Snapshots(); taken && r.saves() {
			lanes, marks, drivers = append(lanes, snapshots), append(marks, more...), append(drivers, d)
		}
	}
	pending := r.checkpoints.Save(lanes, checkpoint.Progress{Time: r.node.Clock.Now(), Reach: r.end.Reach()}, last)
	return func() {
		if pending == nil {
			return
		}
		if r.services.Historian != nil {
			r.services.Historian.WriteLate()
		}
		if onDisk := r.checkpoints.Secure(pending); onDisk != nil {
			r.links.Acknowledge()
			r.boxes.Release(marks, onDisk)
			for i, d := range drivers {
				d.Secured(lanes[i].Time)
			}
		}
	}
}

// supervise ends the calls that outlast their timeouts, until ctx ends.
func (r *run) supervise(ctx context.Context) {
	for ticks := time.Tick(driver.InspectInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		drivers := r.current().drivers
		for _, d := range drivers {
			d.Inspect(ctx)
		}
		if len(drivers) == 0 || r.end.Abandoned() { // no driver would tell the loop of the end
			r.services.Exited.Raise()
		}
	}
}

// keepReporting keeps the agents' status recent, for a reader who finds a lane busy, and for the events.
func (r *run) keepReporting(ctx context.Context) {
	interval := max(r.info.Checkpoint, observe.HistoryInterval)
	step := min(interval, troubleInterval)
	for ticks, passed := time.Tick(step), step; ; passed += step {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		drivers := r.reviewTroubles()
		if r.node.Observed && passed >= interval {
			drivers, passed = r.current().drivers, 0
		}
		r.report(ctx, drivers)
	}
}

// reviewTroubles forgets those of the agents that have left. It returns the lanes whose reports may hold an event: those
// with an agent that has yet to recover, and those in a plugin, which tell of outages in no other way.
func (r *run) reviewTroubles() []*driver.Driver {
	now, troubled := r.current(), map[*driver.Driver]bool{}
	for _, agent := range r.services.Reporter.Review() {
		if d, _ := now.find(agent); d != nil {
			troubled[d] = true
		} else if _, starting := now.starting[agent]; now.going && !starting {
			r.services.Reporter.Forget(agent)
		}
	}
	return slices.DeleteFunc(slices.Clone(now.drivers), func(d *driver.Driver) bool { return !troubled[d] && d.Pid() == 0 })
}

// report brings the status and the attributes of some lanes' agents up to date.
func (r *run) report(ctx context.Context, drivers []*driver.Driver) {
	if r.current().going && ctx.Err() == nil {
		driver.Ask(drivers, (*driver.Driver).Report, reportTime)
	}
}

func (r *run) wakeAll() {
	for _, d := range r.current().drivers {
		d.Wake()
	}
	r.services.Exited.Raise()
}

func (r *run) interrupt() {
	r.end.Interrupt(r.furthest())
	r.services.Exited.Raise()
}

// furthest returns the latest instant that any lane has begun.
func (r *run) furthest() lane.Instant {
	furthest := lane.MinInstant
	for _, d := range r.current().drivers {
		furthest = lane.Max(furthest, d.Passed())
	}
	return furthest
}
