package container

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

// A lease lets one epoch of an agent step between two times on the monotonic clock.
type lease struct {
	epoch       uint64
	from, until time.Time
	// settled says that from is known, and revoked that a later owner was told of the lease's end.
	settled, revoked bool
}

// Lease implements [managers.Container].
func (c *Container) Lease(d *managers.Deployment, until time.Time) {
	r := c.run(d.ID)
	if r == nil {
		return // the next renewal will find it
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, slot := range d.Slots {
		if name := d.Model.Agents[i].Name; slot.Node == c.Node && d.Leased(i) {
			r.leaseOf(name, slot.Epoch).until = until
			if a := r.agents[name]; a != nil && a.driver != nil {
				a.driver.Wake()
			}
		}
	}
}

// leaseOf returns the lease for an agent's epoch, which at first allows nothing. The run's lock
// must be held.
func (r *run) leaseOf(agent string, epoch uint64) *lease {
	if l := r.leases[agent]; l == nil || l.epoch < epoch {
		r.leases[agent] = &lease{epoch: epoch}
	} else if l.epoch > epoch {
		return new(lease)
	}
	return r.leases[agent]
}

// left returns how much longer the agent may step. Before its predecessor's lease has run out
// that is no time, and a later renewal wakes its lane.
func (l *lease) left() time.Duration {
	if now := time.Now(); l.settled && !l.revoked && now.After(l.from) && now.Before(l.until) {
		return l.until.Sub(now)
	}
	return 0
}

// leaseLeft is for the lane of a leased agent, which has it to itself.
func (d *driver) leaseLeft() time.Duration {
	d.run.mu.Lock()
	defer d.run.mu.Unlock()
	return d.run.leaseOf(d.spec(0).Name, d.layout.deployment.Slots[d.part.agents[0]].Epoch).left()
}
