package driver

import (
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/boxes"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
)

// Wake makes the driver exchange with its lane. It implements [link.Producer].
func (d *Driver) Wake() {
	if !d.gate.hold() {
		d.wake.Raise()
	}
}

// Ask implements [link.Producer]. The watermark of a live source is the present, so an exchange
// moves it on, here or in the lanes upstream.
func (d *Driver) Ask(at lane.Instant) {
	d.mu.Lock()
	known := !d.asked.Before(at)
	d.asked = lane.Max(d.asked, at)
	d.mu.Unlock()
	if !known {
		d.Wake()
	}
}

func (d *Driver) order(change func(*orders)) {
	d.mu.Lock()
	change(&d.orders)
	d.mu.Unlock()
	d.Wake()
}

// A subject is what a command is about: whether a member is held, whether it is exported, or its operations.
type subject struct {
	member            int
	exports, operates bool
}

// command replaces any earlier command with the same subject, which bounds the list.
func (o *orders) command(verb lane.Verb, member int, operations ...spec.Operation) {
	about := subject{member, verb >= lane.Export, verb == lane.Operate}
	place, listed := o.places[about]
	if !listed {
		if o.places == nil {
			o.places = map[subject]int{}
		}
		place, o.commands = len(o.commands), append(o.commands, lane.Command{})
		o.places[about] = place
	}
	o.commands[place] = lane.Command{Verb: verb, Member: member, Operations: operations}
}

// Route sends a member's samples to a stream or, for nil, nowhere. Naming the same stream again makes
// the lane repeat the member's present values, for the sake of new readers.
func (d *Driver) Route(member int, stream *link.Stream) {
	d.order(func(o *orders) {
		verb := lane.Export
		d.outlets[member], o.rerouted = stream, true
		if stream == nil {
			delete(d.outlets, member)
			verb = lane.Unexport
		}
		if d.launched || d.runner != nil {
			o.command(verb, member)
		}
	})
}

// Hold holds or resumes a member.
func (d *Driver) Hold(member int, held bool) {
	d.order(func(o *orders) {
		d.held[member] = held
		if held {
			o.command(lane.Hold, member)
		} else {
			o.command(lane.Release, member)
		}
	})
}

// Report asks for the members' status and attributes. The channel is closed when the lane has answered.
func (d *Driver) Report() <-chan struct{} {
	return d.request(&d.reported, func(o *orders) { o.report = true })
}

// Save is like Report, for new [Driver.Snapshots].
func (d *Driver) Save() <-chan struct{} {
	return d.request(&d.saved, func(o *orders) { o.save = true })
}

// Measure is like Report, for a round of measurement.
func (d *Driver) Measure() <-chan struct{} {
	return d.request(&d.metered, func(o *orders) { o.measure = true })
}

// Settle has the lane's queues begin no further batch, so Retire must follow. The channel is closed when none is under way.
func (d *Driver) Settle() <-chan struct{} { return d.request(&d.settled, func(*orders) {}) }

func (d *Driver) request(answer *chan struct{}, ask func(*orders)) (answered <-chan struct{}) {
	d.order(func(o *orders) {
		if *answer == nil {
			*answer = make(chan struct{})
		}
		answered = *answer
		if d.runner == nil {
			notify(answer)
		}
		ask(o)
	})
	return answered
}

func notify(answer *chan struct{}) {
	if *answer != nil {
		close(*answer)
		*answer = nil
	}
}

// Ask makes one request of several lanes, and waits for their answers, but no longer than the limit.
func Ask(drivers []*Driver, request func(*Driver) <-chan struct{}, limit time.Duration) {
	answers := make([]<-chan struct{}, len(drivers))
	for i, d := range drivers {
		answers[i] = request(d)
	}
	expired := time.NewTimer(limit)
	defer expired.Stop()
	for _, answer := range answers {
		select {
		case <-answer:
		case <-expired.C:
			return
		}
	}
}

// snapshots are those that a lane took at one time. They wait in the driver for the next checkpoint.
type snapshots struct {
	time     int64
	members  [][]byte
	outboxes []boxes.Mark
	// owes is as in [lane.Response].
	owes bool
}

// keep notes a set of snapshots, and the changes of keys that go with them. The driver's lock must be held.
func (d *Driver) keep(now int64, resp *lane.Response) {
	d.latest = snapshots{time: now, members: resp.Snapshots, owes: resp.Owes, outboxes: d.services.Boxes.Marks(func(yield func(*spec.Agent, *managers.Slot) bool) {
		for _, m := range d.Members {
			if !yield(m.Agent, m.Slot) {
				return
			}
		}
	})}
	for _, c := range resp.Changes {
		if log := d.keys[c.Member]; log != nil {
			log.Add(c.Data)
		}
	}
}

// Snapshots returns the lane's latest, and how far they have come in its outboxes. It reports whether there are any.
func (d *Driver) Snapshots() (checkpoint.Lane, []boxes.Mark, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	l := checkpoint.Lane{Time: d.latest.time, Members: make([]checkpoint.Member, len(d.latest.members))}
	for i, snapshot := range d.latest.members {
		l.Members[i] = checkpoint.Member{Name: d.Members[i].Agent.Name, Slot: d.member(i).Slot, Snapshot: snapshot, Stream: d.outlets[i]}
		if log := d.keys[i]; log != nil {
			l.Members[i].Keys = log.Mark()
		}
	}
	for i := range d.imports {
		l.Imports = append(l.Imports, d.imports[i].Import)
	}
	return l, d.latest.outboxes, d.latest.members != nil
}

// LacksParts reports whether the lane has shards, or their merger, of which there is no snapshot yet. It then gives those
// before its first step. A checkpoint with only some parts of an agent could not be shared out among another number of shards.
func (d *Driver) LacksParts() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.newParts && d.latest.members == nil
}

func isPart(a *spec.Agent) bool {
	return a.Role == spec.Merger && a.Tasks == nil || a.Keyed != nil && a.Keyed.Shards > 0
}

// Owes reports whether a source waits for the lane's latest snapshots to be secured, to acknowledge their messages.
// Closing it first would make its peer repeat those.
func (d *Driver) Owes() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.latest.owes
}

// Secured tells the lane that its snapshots of the given time would survive the loss of the node, so that
// its sources can acknowledge what those hold, and its queues can send it.
func (d *Driver) Secured(at int64) {
	d.mu.Lock()
	d.secured = at
	h, owes := d.host, d.latest.owes && d.latest.time == at
	d.mu.Unlock()
	if owes && d.Exited() {
		d.tellAgents(h)
	} else if slices.ContainsFunc(d.Members, func(m Member) bool { return m.Agent.Shape.Traits.Has(agents.Live | agents.Exclusive) }) {
		d.Wake()
	}
}
