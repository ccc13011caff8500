package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/driver"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/ending"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/layout"
)

// apply brings the run in line with a deployment.
func (r *run) apply(ctx context.Context, d *managers.Deployment) (err error) {
	old := r.current()
	switch same := old.Layout != nil && slices.Equal(old.Slots, d.Slots); {
	case old.Layout == nil:
		err = r.resume()
	case d.Version < old.Version || d.Version == old.Version && same:
		return nil
	case old.going && r.info.Virtual:
		return errors.New("a run in virtual time cannot be changed, because its results depend on the model alone")
	case same && !old.Started && old.Model == d.Model:
		r.publish(func(a *arrangement) { a.Layout = old.With(d) })
		r.links.Arrange(r.current().Layout)
		r.launch(old.drivers)
		return nil
	case r.steer(d):
		return nil
	default:
		if done, err := r.amend(d); done {
			return err
		}
	}
	if err == nil {
		r.checkpoints.Follow(d, r.node.inventory().Asides)
		err = r.admit(ctx, d)
	}
	if err == nil && !d.Started { // giving up loses nothing
		err = r.takeLosses()
	}
	if errors.Is(err, checkpoint.ErrOutdated) {
		return nil
	}
	if err == nil {
		d, partial := r.withoutClaimed(d)
		err = r.arrange(ctx, d, partial)
	}
	r.publish(func(a *arrangement) { a.starting = nil })
	if err != nil && !r.current().going {
		r.end.Fail(err, lane.MinInstant)
	}
	if lost := r.takeLosses(); lost != nil {
		err = errors.Join(err, fmt.Errorf("agents start afresh, because %w", lost))
	}
	return err
}

// resume picks up where the run's latest checkpoint on this node left off, if there is one.
func (r *run) resume() error {
	progress, found, err := r.checkpoints.Resume()
	if !found {
		return err
	}
	r.end.Announce(ending.Reader{}, progress.Reach, false)
	if !r.info.Virtual { // the system's date may have been set back since, but the instants of a run only rise
		r.node.Clock.Reach(progress.Time, 0)
	}
	return nil
}

// refuseLatecomers fails a run that has ended on this node, if a deployment brings it agents that have yet to finish.
func (r *run) refuseLatecomers(d *managers.Deployment) {
	for i, slot := range d.Slots {
		name := d.Model.Agents[i].Name
		_, known := r.current().Index[name]
		if driver, _ := r.current().find(name); slot.Node == r.node.Node && driver == nil && (!known || !r.complete) {
			r.end.RecordError(fmt.Errorf("agent %q could not finish: it came to node %s after the run had ended there", name, r.node.Node))
		}
	}
}

// isolateSlow gives a lane of its own to each agent that has turned out to need one.
func (r *run) isolateSlow(ctx context.Context) {
	if r.end.Interrupted() {
		return
	}
	if err := r.arrange(ctx, r.current().Deployment, r.current().Partial); err != nil {
		r.log.Error("give a slow agent its own lane", "error", err)
	}
}

// A plan says how to get from the present arrangement to a new layout.
type plan struct {
	layout *layout.Layout
	// diff is zero for the first layout.
	diff spec.Difference
	// drivers has one element for each of the layout's lanes: the driver that goes on as it, or nil.
	drivers []*driver.Driver
	// retired are the other drivers, with the slowest to halt first, so that quick lanes do not wait for them.
	retired []*driver.Driver
}

// plan changes nothing.
func (r *run) plan(d *managers.Deployment, partial bool) (*plan, error) {
	n, old := r.node, r.current()
	var unusable error
	p := &plan{layout: layout.New(d, layout.Node{Name: n.Node, Cores: n.Cores, Clustered: n.Cluster != nil, Class: n.homes.ClassesOf(d.Model), Isolate: n.Isolate},
		func(a *spec.Agent) bool {
			_, err := n.homes.Params(a)
			unusable = cmp.Or(unusable, err)
			return err != nil || r.instances[a.Name] != nil && r.instances[a.Name].Slow()
		})}
	if unusable != nil && !d.Started {
		return nil, unusable
	}
	p.layout.Partial, p.drivers = partial, make([]*driver.Driver, len(p.layout.Lanes))
	if old.Layout == nil {
		return p, nil
	}
	p.diff, p.retired = spec.Diff(old.Model, d.Model), slices.Clone(old.drivers)
	for n, kept := range p.layout.Keep(old.Layout, p.diff) {
		if kept >= 0 && old.drivers[kept].Launched() && r.records(d) == r.records(old.Deployment) {
			p.drivers[n], p.retired[kept] = old.drivers[kept], nil
		}
	}
	p.retired = slices.DeleteFunc(p.retired, func(d *driver.Driver) bool { return d == nil })
	slices.SortStableFunc(p.retired, func(a, b *driver.Driver) int { return cmp.Compare(b.Slowness(), a.Slowness()) })
	return p, nil
}

// arrange plans, and then acts. Lanes whose agents are untouched keep running. The others halt between two
// instants, and new lanes take over their agents.
func (r *run) arrange(ctx context.Context, d *managers.Deployment, partial bool) error {
	old := r.current()
	p, err := r.plan(d, partial)
	if err != nil {
		return err
	}
	driver.Ask(r.leavingSenders(p), (*driver.Driver).Settle, settleTime)
	for _, retired := range p.retired {
		retired.Retire()
		if retired.Launched() && r.end.Interrupted() {
			return errEnded
		}
	}
	if secure := r.save(partial || p.setsAside()); slices.ContainsFunc(p.retired, (*driver.Driver).Owes) {
		secure()
	} else {
		defer secure() // the disk and other nodes can wait until the lanes are going again
	}
	if old.Layout != nil {
		r.services.Former.Note(old.Model, d.Model, p.diff)
		r.passVerdicts(old, p)
	}
	r.record(d)
	fresh, err := r.newDrivers(p)
	if err != nil {
		r.end.Fail(err, lane.MinInstant)
		return err
	}
	r.links.StopReceivers()
	moved, removed := r.adopt(p, fresh)
	// No agent steps until all are initialized, and sinks are the last to be touched. A node that
	// comes back to a running model starts what it can.
	for i := 0; i < len(fresh) && !d.Started; i++ {
		if err := fresh[i].Open(ctx); err != nil {
			return err
		}
	}
	r.launch(fresh)
	r.dismiss(old, p, moved, removed)
	var errs []error
	for _, started := range fresh {
		errs = append(errs, started.Opened(ctx))
	}
	return errors.Join(errs...)
}

// leavingSenders returns the lanes of the exclusive agents that move away or are renamed. Their successors would repeat a
// batch that is in their last snapshots.
func (r *run) leavingSenders(p *plan) (lanes []*driver.Driver) {
	leaves := func(m driver.Member) bool {
		i, exists := p.layout.Index[m.Name]
		return (exists && !p.layout.Here(i) || !exists && r.checkpoints.Renamed(m.Name)) && m.Agent.Shape.Traits.Has(agents.Exclusive)
	}
	for _, d := range p.retired {
		if d.Launched() && slices.ContainsFunc(d.Members, leaves) {
			lanes = append(lanes, d)
		}
	}
	return lanes
}

// passVerdicts tells the agents that stay on this node what the update does to them. Those that are changed
// are between two lanes.
func (r *run) passVerdicts(old *arrangement, p *plan) {
	for n, planned := range p.layout.Lanes {
		for member, i := range planned.Agents {
			change, slot := p.diff.Agents[i], &p.layout.Slots[i]
			if change.Verdict == spec.Added || !old.Here(change.Old) {
				continue
			}
			if p.drivers[n] != nil {
				steerMember(p.drivers[n], member, old.Layout, change.Old, p.layout, i)
			}
			switch was := &old.Slots[change.Old]; {
			case was.Born != slot.Born:
				r.instances[p.layout.Model.Agents[i].Name].Change(spec.Reset)
			case change.Verdict != spec.Same || was.Since != slot.Since:
				r.instances[p.layout.Model.Agents[i].Name].Change(change.Verdict)
			}
		}
	}
}

// newDrivers fills in the plan's drivers, and returns the new ones.
func (r *run) newDrivers(p *plan) (fresh []*driver.Driver, err error) {
	for n := range p.drivers {
		if p.drivers[n] != nil {
			continue
		}
		p.drivers[n], err = driver.New(r.services, p.layout, n, func(agent string) *driver.Instance {
			if r.instances[agent] == nil {
				r.instances[agent] = &driver.Instance{Name: agent}
			}
			return r.instances[agent]
		})
		if err != nil {
			return nil, err
		}
		fresh = append(fresh, p.drivers[n])
	}
	return fresh, nil
}

// adopt makes the plan's layout the run's, and connects its streams. It returns the agents that have moved
// away, and those that have left the model, which are both still alive here.
func (r *run) adopt(p *plan, fresh []*driver.Driver) (moved, removed []*driver.Instance) {
	l, leaving := p.layout, map[string]bool{}
	for name, instance := range r.instances {
		if _, here := l.Seat(name); here {
			continue
		}
		if _, exists := l.Index[name]; exists || p.handsOver(name) || r.checkpoints.Renamed(name) {
			moved, leaving[name] = append(moved, instance), true
		} else {
			removed = append(removed, instance)
		}
	}
	r.dropReplacedStreams(p)
	for _, d := range fresh {
		d.Attach(r.links.Stream)
	}
	r.publish(func(a *arrangement) { a.Layout, a.drivers, a.leaving = l, p.drivers, leaving })
	r.boxes.Arrange(l)
	r.recorder.Arrange(l)
	r.links.DismissGuests(l)
	if cluster := r.node.Cluster; cluster != nil && !r.info.Virtual {
		r.links.Expect(l, cluster.Deployments())
	}
	r.linked = r.links.Arrange(l)
	for _, d := range p.drivers {
		for producer := range d.Producers {
			r.linked[producer] = true
		}
	}
	for name, stream := range r.links.Streams() {
		// Unless a stream has outlived its agent's last lane here, it starts from the agent's record.
		if d, member := r.current().find(name); d != nil && !d.Launched() && !r.exported[name] {
			stream.Clear()
			stream.Publish(d.Unacknowledged(member), lane.MinInstant)
		}
	}
	r.exposer.Arrange(l, r.links.Stream)
	for name := range r.links.Streams() {
		r.export(name)
	}
	for _, d := range p.retired {
		d.Detach()
	}
	return moved, removed
}

// export tells an agent's lane whether to feed its stream, and drops a stream that nothing reads. Saying so again
// makes the lane repeat the agent's present values, for the sake of new readers.
func (r *run) export(agent string) {
	now := r.current()
	d, member := now.find(agent)
	wanted := r.linked[agent] || r.links.HasGuests(agent) || r.exposer.Follows(agent) || r.recorder.Watches(agent)
	switch {
	case wanted && d != nil:
		stream := r.links.Stream(agent)
		stream.Connect(d, now.Patient(now.Index[agent]))
		if !r.exported[agent] {
			stream.SetLost(false)
		}
		d.Route(member, stream)
		r.exported[agent] = true
		return
	case d != nil && r.exported[agent]:
		d.Route(member, nil)
	}
	delete(r.exported, agent)
	if !wanted {
		r.links.Drop(agent)
	}
}

// expireWatches stops recording the agents that nobody watches any more.
func (r *run) expireWatches() {
	for _, agent := range r.recorder.Expire() {
		if !r.linked[agent] {
			r.export(agent)
		}
	}
}

// launch sets new lanes and the links going, if the deployment has started.
func (r *run) launch(fresh []*driver.Driver) {
	now := r.current()
	if !now.Started {
		return
	}
	r.publish(func(a *arrangement) { a.going = true })
	finite, read := map[ending.Reader]bool{}, map[string]bool{}
	for _, d := range now.drivers {
		if reader, has := d.Reader(); has {
			finite[reader] = !d.Launched()
		}
		for producer := range d.Producers {
			read[producer] = read[producer] || !d.Launched()
		}
	}
	r.end.Configure(now.Layout, finite)
	r.links.Subscribe(now.Layout, read)
	for _, d := range fresh {
		d.Launch(now.Start)
	}
	r.links.Announce()
}

// dismiss closes the agents that have moved away or left the model, and forgets the latter's values. Their
// records stay for as long as they are set aside.
func (r *run) dismiss(old *arrangement, p *plan, moved, removed []*driver.Instance) {
	r.services.Stop(moved, true)
	r.boxes.Tidy(p.layout)
	r.publish(func(a *arrangement) { a.leaving = nil })
	r.services.Stop(removed, false)
	for _, instance := range slices.Concat(moved, removed) {
		delete(r.instances, instance.Name)
	}
	var errs []error
	for _, i := range p.diff.Removed {
		errs = append(errs, r.recorder.Forget(old.Model.Agents[i].Name))
	}
	if err := errors.Join(errs...); err != nil {
		r.log.Error("forget removed agents", "error", err)
	}
}
