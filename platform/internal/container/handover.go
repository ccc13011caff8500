package container

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/driver"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/lease"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/lapses"
)

// heirTime bounds how long an agent that has been moved steps on until its new owner asks for it.
const heirTime = 50 * time.Millisecond

// partingWait is how long the lanes of a node that shuts down may wait for their last inputs.
const partingWait = 500 * time.Millisecond

// runsBefore reports whether an agent is alive on this node at an earlier epoch than the given one.
func (a *arrangement) runsBefore(agent string, epoch uint64) bool {
	d, member := a.find(agent)
	starts, starting := a.starting[agent]
	return a.leaving[agent] || starting && starts < epoch || d != nil && d.Members[member].Slot.Epoch < epoch
}

// admit fetches the state of the agents that a deployment brings to this node. It first lets go of
// those that it takes away, because their new owner may be waiting for them in the same way. The parts of an
// agent whose number of shards changes leave and arrive too, even on a single machine.
func (r *run) admit(ctx context.Context, d *managers.Deployment) error {
	if r.node.Cluster != nil && r.info.Virtual {
		return nil
	}
	old, staying, clustered := r.current(), 0, r.node.Cluster != nil
	var arriving []int
	for i, slot := range d.Slots {
		if slot.Node != r.node.Node {
			continue
		}
		name := d.Model.Agents[i].Name
		switch driver, member := old.find(name); {
		case driver != nil && driver.Members[member].Slot.Epoch == slot.Epoch:
			staying++
			if clustered && d.Leased(i) { // it may just have become exclusive
				r.leases.Settle(name, slot.Epoch, time.Time{})
			}
		case slot.Epoch != slot.Born || slot.Inherited != 0 || clustered && d.Leased(i) || old.Layout == nil && (d.Started || !clustered):
			arriving = append(arriving, i)
		}
	}
	if len(arriving) == 0 {
		r.awaitHeirs(ctx, d)
		return nil
	}
	if staying < len(r.instances) && old.going {
		without := *d
		without.Slots = slices.Clone(d.Slots)
		for _, i := range arriving {
			without.Slots[i].Node = ""
		}
		if err := r.arrange(ctx, &without, true); errors.Is(err, errEnded) {
			return err
		}
	}
	// Shards learn from their merger's record whether they have one to fetch. An agent without any learns it from its own.
	split, unsplit := keyedAmong(d.Model, arriving)
	inherit := func(from func(context.Context, *managers.Deployment, []int) (checkpoint.Inheritance, error), heirs []int) error {
		began := time.Now()
		result, err := from(ctx, d, heirs)
		r.inherited(d, arriving, result, began)
		return err
	}
	if !clustered {
		if err := inherit(r.checkpoints.Inherit, arriving); err != nil {
			return err
		}
		return r.reshard(ctx, d, slices.Concat(split, unsplit))
	}
	if err := inherit(r.checkpoints.InheritSplit, split); err != nil {
		return err
	}
	if err := r.reshard(ctx, d, split); err != nil {
		return err
	}
	if err := r.fetch(ctx, d, arriving); err != nil {
		return err
	}
	if err := inherit(r.checkpoints.Inherit, arriving); err != nil {
		return err
	}
	return r.reshard(ctx, d, unsplit)
}

// keyedAmong returns the keyed agents of which some part is listed: those with shards, and those without.
func keyedAmong(m *spec.Model, parts []int) (split, unsplit []int) {
	for _, i := range parts {
		switch holder := m.KeyHolder(i); {
		case holder == nil:
		case holder.Keyed.Shards == 0:
			unsplit = append(unsplit, i)
		case m.Agents[i].Role == spec.Merger:
			split = append(split, i)
		default:
			split = append(split, i-holder.Keyed.Shard+holder.Keyed.Shards)
		}
	}
	return slices.Compact(split), unsplit
}

// reshard hands over the keys of those agents whose records were made for another number of shards.
func (r *run) reshard(ctx context.Context, d *managers.Deployment, keyed []int) error {
	for _, i := range keyed {
		if err := r.checkpoints.Reshard(ctx, d, i); err != nil {
			return err
		}
	}
	return nil
}

// handsOver reports whether an agent that leaves the model is a shard whose keys go to other shards.
func (p *plan) handsOver(name string) bool {
	agent, _, _ := strings.Cut(name, spec.PartSeparator)
	i, stays := p.layout.Index[agent]
	return stays && p.diff.Agents[i].Resharded
}

// fetch gets the records of arriving agents from the other nodes, and works out from when the exclusive ones may act.
func (r *run) fetch(ctx context.Context, d *managers.Deployment, arriving []int) error {
	epochs, inherit, began := map[string]uint64{}, false, time.Now()
	for _, i := range arriving {
		epochs[d.Model.Agents[i].Name] = d.Slots[i].Epoch
		inherit = inherit || d.Slots[i].Prior != 0 && d.Model.Agents[i].Container == ""
	}
	handover, err := r.checkpoints.Fetch(ctx, d, epochs, inherit)
	if err != nil {
		return err
	}
	r.services.Lapses.Merge(handover.Trails)
	r.publish(func(a *arrangement) { a.starting = epochs })
	for _, i := range arriving {
		name, slot := d.Model.Agents[i].Name, d.Slots[i]
		if !d.Leased(i) {
			continue
		}
		var from time.Time
		if !handover.Everyone || slot.Prior != 0 {
			from = began.Add(managers.Fence)
		}
		for _, release := range handover.Released[name] {
			if release.Epoch == slot.Prior {
				from = time.Now().Add(release.Fence)
			}
		}
		r.leases.Settle(name, slot.Epoch, from)
	}
	return nil
}

// withoutClaimed leaves out the arriving agents that a later owner has asked for meanwhile. It goes on from the same
// record, so it would miss any sample that they took here from their own lane.
func (r *run) withoutClaimed(d *managers.Deployment) (without *managers.Deployment, partial bool) {
	starting := r.current().starting
	if len(starting) == 0 {
		return d, false
	}
	without = new(*d)
	without.Slots = slices.Clone(d.Slots)
	for i := range d.Slots {
		name := d.Model.Agents[i].Name
		if epoch, arrives := starting[name]; arrives && r.checkpoints.Claimed(name) > epoch {
			without.Slots[i].Node, partial = "", true
		}
	}
	return without, partial
}

// awaitHeirs lets the agents that a deployment takes from this node step on until their new owners
// are ready to fetch them. So their pause does not depend on which node hears of the move first.
func (r *run) awaitHeirs(ctx context.Context, d *managers.Deployment) {
	ctx, cancel := context.WithTimeout(ctx, heirTime)
	defer cancel()
	for i, slot := range d.Slots {
		if slot.Node == "" || slot.Node == r.node.Node {
			continue
		}
		name := d.Model.Agents[i].Name
		if driver, member := r.current().find(name); driver != nil && driver.Members[member].Slot.Epoch == slot.Prior {
			r.checkpoints.AwaitClaim(ctx, name, slot.Epoch)
		}
	}
}

// release returns once this node runs none of some agents at an earlier epoch than the given one, with the
// leases that it has given up.
func (c *Container) release(ctx context.Context, id string, epochs map[string]uint64) (map[string]lease.Release, error) {
	r, released := c.run(id), map[string]lease.Release{}
	for r != nil {
		now, running := r.current(), false
		for agent, epoch := range epochs {
			if now.runsBefore(agent, epoch) {
				running = true
			} else if release, revoked := r.leases.Revoke(agent, epoch); revoked { // it may have been about to start
				released[agent] = release
			}
		}
		if now != r.current() { // and it may have started before its lease was revoked
			clear(released)
			continue
		}
		if !running {
			break
		}
		select {
		case <-now.replaced:
		case <-r.ended:
			return released, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return released, nil
}

// awaitEnd returns once a run has ended. On a node that leaves its cluster, it does not let the lanes wait long for other
// nodes, which may be gone. Their last checkpoint has their place in each input.
func (r *run) awaitEnd() {
	busy := func(d *driver.Driver) bool { return !d.Exited() && !d.Waiting() }
	for {
		select {
		case <-r.ended:
			return
		case <-time.After(partingWait):
		}
		if drivers := r.current().drivers; r.end.HandingOver() && slices.ContainsFunc(drivers, (*driver.Driver).Waiting) && !slices.ContainsFunc(drivers, busy) {
			r.end.Abandon()
		}
	}
}

// trails returns the lapses of some agents that this node knows of.
func (c *Container) trails(id string, epochs map[string]uint64) []lapses.Trail {
	r := c.run(id)
	if r == nil {
		return nil
	}
	return r.services.Lapses.About(func(agent string) bool { return epochs[agent] != 0 })
}
