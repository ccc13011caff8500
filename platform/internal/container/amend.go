package container

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/driver"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/layout"
)

// amend is the short way to a deployment that only gives one agent other parameters, as a `set` does. The layout stays, and
// the agent restarts within its lane. If it is not done, nothing has changed.
func (r *run) amend(d *managers.Deployment) (done bool, err error) {
	old := r.current()
	if !old.going || r.end.Interrupted() {
		return false, nil
	}
	i, amended := old.Amended(d)
	if !amended || d.Model.Record != old.Model.Record {
		return false, nil
	}
	a, replayable := &d.Model.Agents[i], false
	if driver, member := old.find(a.Name); driver != nil {
		if done, replayable, err = driver.Amend(member, a, &d.Slots[i]); !done {
			return false, nil
		}
	}
	if old.Source == nil || !old.Source.Equal(d.Source) { // and not just a setting
		r.record(d)
	}
	l := old.With(d)
	r.keepLanes(l)
	for _, in := range a.Inputs { // on another node, it may have got a new lane
		if producer := d.Model.Agents[in.Agent].Name; !l.Here(i) && r.exported[producer] {
			r.export(producer)
		}
	}
	r.launch(nil)
	if replayable {
		r.checkpoint()
	}
	return true, err
}

// steer is the short way to a deployment that only holds, resumes or operates agents. It reports whether d is such a one.
func (r *run) steer(d *managers.Deployment) bool {
	old := r.current()
	unlaunched := func(d *driver.Driver) bool { return !d.Launched() }
	if !old.going || r.end.Interrupted() || !old.Steered(d) || slices.ContainsFunc(old.drivers, unlaunched) {
		return false
	}
	r.record(d)
	next := old.With(d)
	for n, planned := range old.Lanes {
		for member, i := range planned.Agents {
			steerMember(old.drivers[n], member, old.Layout, i, next, i)
		}
	}
	r.keepLanes(next)
	r.launch(nil)
	return true
}

// steerMember hands a lane that goes on the new operations and hold of a member, which is agent i in the old layout and j in the next.
func steerMember(d *driver.Driver, member int, old *layout.Layout, i int, next *layout.Layout, j int) {
	if operations := next.OperationsOf(j); !slices.Equal(operations, old.OperationsOf(i)) {
		d.Operate(member, operations)
	}
	if held := next.Slots[j].Held; held != old.Slots[i].Held {
		d.Hold(member, held)
	}
}

// keepLanes makes a layout with the same lanes the run's. A call of launch must follow.
func (r *run) keepLanes(l *layout.Layout) {
	// Links carry the version of the deployment, and the others would keep the old model in memory.
	r.links.StopReceivers()
	r.publish(func(a *arrangement) { a.Layout = l })
	r.boxes.Arrange(l)
	r.recorder.Arrange(l)
	r.exposer.Arrange(l, r.links.Stream)
	r.links.Arrange(l)
}
