// Package driver drives one lane. A [Driver] is the goroutine that starts the lane's agents, moves samples between
// the lane and its links, waits for news or for the next tick, and rebuilds the lane if it is lost.
package driver

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/clock"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/boxes"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/ending"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/home"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/layout"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/lease"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/observe"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/events"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/historian"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/lapses"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/recording"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/task"
)

// Services are what the drivers of one run share.
type Services struct {
	Run *host.Run
	// Replays says that links keep samples until a checkpoint covers them.
	Replays     bool
	Clock       *clock.Clock
	NewAlarm    func(ring func()) *clock.Alarm
	Log         *slog.Logger
	Homes       *home.Homes
	End         *ending.Ending
	Leases      *lease.Table
	Checkpoints *checkpoint.Run
	Boxes       *boxes.Boxes
	Lapses      *lapses.Log
	Reporter    *events.Reporter
	// Recorder is nil if nobody can ask for attributes.
	Recorder *observe.Recorder
	// Historian is nil if the run has no history.
	Historian *historian.Historian
	// Recording is nil unless new lanes are to be recorded. Only the caller of New may use it.
	Recording *recording.Recorder
	// OpenStage runs the tasks of an agent that has some.
	OpenStage func(a *spec.Agent, tasks task.Agent) (*task.Stage, error)
	// Exited is raised when a driver has ended, Crowded when a link wants a checkpoint, and Slow when an
	// instance has become [Instance.Slow].
	Exited, Crowded, Slow wakeup.Signal

	Former FormerAttributes

	drivers atomic.Uint64
}

// A Member is one agent of a lane, as it was when the lane was planned. [Driver.Amend] may have changed its parameters since.
type Member struct {
	Agent *spec.Agent
	Slot  *managers.Slot
	*Instance
}

// A Driver drives one lane. Open, Launch, Retire, Route, Hold, Operate and Amend are called one at a time, and the other
// methods at any time.
type Driver struct {
	// Members must not be changed.
	Members []Member
	// Depth is as in [layout.Lane].
	Depth int

	services *Services
	reader   ending.Reader
	home     home.Home
	// finite says that the lane has finite sources, guarded that it has members with a timeout, and
	// clocked that it has ticks, which deserve a precise timer.
	finite, guarded, clocked bool
	leased, launched         bool
	start                    int64

	// recorder is nil unless the lane is recorded, and tape is that of the lane that is open.
	recorder *recording.Recorder
	tape     *recording.Tape

	plan    lane.Plan
	imports []inlet
	// records are the checkpoints that the lane is next opened from.
	records []*checkpoint.Record
	losses  losses
	// trial is that of the change for which the lane has yet to start a plugin's agents, or zero.
	trial managers.Trial
	// stalled is as in the lane's latest response.
	stalled bool
	// tap is nil unless the lane is being recorded, and captured is when its last exchange began.
	tap      *historian.Tap
	captured int64
	// historyKeys holds the members' [layout.Layout.HistoryKey].
	historyKeys map[int]int

	wake wakeup.Signal
	gate wakeGate
	// partner is nil, or the drive of a lane that reads this one, and whose turn this driver may borrow.
	partner atomic.Pointer[exchange]
	// eager says that the lane wants to hear of any news, not only of what triggers it.
	eager atomic.Bool
	// exchanges is odd during an exchange, and seen is what [Driver.Inspect] saw last.
	exchanges atomic.Uint64
	// waiting is as [Driver.Waiting] reports.
	waiting atomic.Bool
	seen    sighting
	// ready is closed once the lane has first tried to open, and done when the driver has ended.
	ready, done chan struct{}
	openErr     error

	mu      sync.Mutex
	host    lane.Host
	runner  lane.Runner
	outlets map[int]*link.Stream
	held    []bool
	// operations holds the lists of the members that have any.
	operations map[int][]spec.Operation
	orders     orders
	// replies are where the answers to the mail go, by ID, and mailed is the latest ID.
	replies       map[uint64]chan<- agents.Message
	mailed        uint64
	asked, passed lane.Instant
	latest        snapshots
	// newParts says that the lane was opened with a shard or a merger that had no record.
	newParts bool
	// secured is the time of the latest snapshots that would survive the loss of the node.
	secured int64
	// amending is nil unless [Driver.Amend] is waiting, and amended holds the members that it has changed.
	amending *amendment
	amended  map[int]Member
	// keys holds the logs of the keyed members.
	keys map[int]*checkpoint.KeyLog
	// These are closed when the lane next answers such a request.
	reported, saved, metered, settled chan struct{}
}

// An inlet is the link behind one of a lane's imports.
type inlet struct {
	checkpoint.Import
	// layout is that of the attributes which the lane expects.
	layout uint32
	full   bool
	// lost and mark are as in the latest flow.
	lost bool
	mark lane.Instant
	// watch is nil unless joins depend on it.
	watch *lapseWatch
}

// orders are what the lane is to be told at the next exchange.
type orders struct {
	commands                    []lane.Command
	mail                        []lane.Mail
	report, save, measure, halt bool
	rerouted                    bool
	// saveAt, unless zero, is the time for [SaveAt].
	saveAt int64
	// places finds the commands in their list.
	places map[subject]int
}

// New plans lane n of a layout from its agents' checkpoints. Instance returns an agent's instance.
func New(services *Services, l *layout.Layout, n int, instance func(agent string) *Instance) (*Driver, error) {
	planned := l.Lanes[n]
	d := &Driver{
		Members: make([]Member, len(planned.Agents)), Depth: planned.Depth, held: make([]bool, len(planned.Agents)),
		services: services, reader: ending.Reader{Lane: services.drivers.Add(1)}, leased: l.Leased(planned.Agents[0]),
		wake: wakeup.New(), ready: make(chan struct{}), done: make(chan struct{}), asked: lane.MinInstant, passed: lane.MinInstant,
		outlets: map[int]*link.Stream{}, replies: map[uint64]chan<- agents.Message{}, operations: map[int][]spec.Operation{},
		amended: map[int]Member{}, historyKeys: map[int]int{}, recorder: services.Recording,
	}
	for member, i := range planned.Agents {
		a := &l.Model.Agents[i]
		d.Members[member], d.held[member] = Member{Agent: a, Slot: &l.Slots[i], Instance: instance(a.Name)}, l.Slots[i].Held
		if operations := l.OperationsOf(i); operations != nil {
			d.operations[member] = operations
		}
		if key, keyed := l.HistoryKey(i); keyed {
			d.historyKeys[member] = key
		}
		d.finite = d.finite || a.Shape.Traits.Has(agents.Finite)
		d.clocked = d.clocked || a.Shape.Period > 0
	}
	d.home = services.Homes.Of(d.Members[0].Agent)
	if l.Trial.Request != "" && slices.ContainsFunc(d.Members, func(m Member) bool { return m.Agent.Custom }) {
		d.trial = l.Trial
	}
	if err := d.load(); err != nil {
		return nil, err
	}
	from := make([]*lane.Snapshot, len(d.records))
	for member, rec := range d.records {
		if rec != nil {
			from[member] = rec.Snapshot
		}
	}
	var links []layout.Link
	d.plan, links = l.Wire(n, from, services.Clock.Now(), func(j lapses.Join, read lane.Instant) bool { return services.Lapses.Of(j, read) != nil })
	d.guarded = slices.ContainsFunc(d.plan.Members, func(m lane.Member) bool { return m.Timeout > 0 })
	for _, planned := range links {
		in := inlet{Import: checkpoint.Import{Link: planned}, layout: lane.Layout(d.plan.Imports[len(d.imports)].Attributes)}
		if planned.Joins != nil {
			in.watch = &lapseWatch{trail: lapses.NewTrail(l.Node(), planned.Joins)}
		}
		d.imports = append(d.imports, in)
	}
	return d, nil
}

// Attach connects a new lane's imports to their producers' streams.
func (d *Driver) Attach(stream func(agent string) *link.Stream) {
	for i := range d.imports {
		triggers := d.imports[i].Triggers
		d.imports[i].Reader = stream(d.imports[i].From).Attach(link.Options{Paces: true, Replays: d.services.Replays, Notify: func(pressing bool) {
			if triggers || pressing || d.eager.Load() {
				d.Wake()
			}
		}})
	}
}

// Detach disconnects the imports of a lane that has been retired.
func (d *Driver) Detach() {
	for i := range d.imports {
		d.imports[i].Reader.Detach()
	}
}

// Producers yields the agents that the lane reads through links.
func (d *Driver) Producers(yield func(agent string) bool) {
	for i := range d.imports {
		if !yield(d.imports[i].From) {
			return
		}
	}
}

// Unacknowledged returns the samples in a member's checkpoint that its readers may still need, before the lane has opened.
func (d *Driver) Unacknowledged(member int) []lane.Chunk {
	if rec := d.records[member]; rec != nil {
		return transcodeSaved(rec.Chunks, rec.Snapshot.Attributes, d.Members[member].Agent.Shape.Attributes)
	}
	return nil
}

// Reader returns how the run's ending knows the lane, and whether it has finite sources.
func (d *Driver) Reader() (ending.Reader, bool) { return d.reader, d.finite }

// Leased reports whether the lane's agents need a lease.
func (d *Driver) Leased() bool { return d.leased }

// Slowness ranks lanes by how long one of their steps might take.
func (d *Driver) Slowness() int {
	switch {
	case len(d.Members) == 1 && (d.guarded || d.Members[0].Agent.Shape.Traits.Has(agents.Blocking)):
		return 2
	case d.guarded:
		return 1
	}
	return 0
}

// Launch sets the lane going, in a run that started at the given time.
func (d *Driver) Launch(start int64) {
	d.start, d.launched = start, true
	d.services.Reporter.Begin(start)
	go d.live()
}

// Launched reports whether Launch has been called.
func (d *Driver) Launched() bool { return d.launched }

// Opened waits until a launched lane has started its agents, and returns what went wrong.
func (d *Driver) Opened(ctx context.Context) error {
	if !d.launched {
		return nil
	}
	select {
	case <-d.ready:
		return d.openErr
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Exited reports whether the driver has ended.
func (d *Driver) Exited() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

// Retire halts the lane between two instants, with snapshots of its agents, which stay alive.
func (d *Driver) Retire() {
	if d.launched {
		d.order(func(o *orders) { o.halt = true })
		<-d.done
	}
	d.release()
}

func (d *Driver) halting() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.orders.halt
}

// Passed returns the latest instant that the lane has begun.
func (d *Driver) Passed() lane.Instant {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.passed
}

// Pid returns the id of the plugin's process that the lane is in, or zero.
func (d *Driver) Pid() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	if p, ok := d.host.(home.Process); ok {
		return p.Pid()
	}
	return 0
}

// NoteOverruns shows the losses of a lane that is too stalled to report them.
func (d *Driver) NoteOverruns() {
	for i := range d.imports {
		in := &d.imports[i]
		if overrun := uint64(in.Reader.Overrun()); overrun > 0 && in.Triggers && !d.services.Run.Virtual && !d.Exited() {
			d.Members[in.Member].Status.Overrun(overrun)
		}
	}
}
