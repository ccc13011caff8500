package rebalance

import (
	"math"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// HoldTime is how long a taker keeps room for an agent that does not come.
const HoldTime = 10 * time.Second

// measureTime is how long it keeps room for one that has come, but is never measured.
const measureTime = time.Minute

// crowded is the share of its CPU below which other programs leave a node no room at all: what it
// still counts on, it would have to win from them.
const crowded = 1.0 / 3

type taker struct {
	reserved map[Key]reservation
	// spare holds the capacities of the last settleTime, so that a lull in other programs is not room.
	spare []reading
	// unsure is until when the measurements may lack agents that came without a reservation.
	unsure time.Time
}

type reservation struct {
	demand  contract.Demand
	until   time.Time
	arrived bool
}

type reading struct {
	at       time.Time
	capacity contract.Resources
}

func (b *Balancer) arrive(now time.Time, k Key) {
	r, expected := b.reserved[k]
	if !expected {
		b.unsure = now.Add(settleTime)
		return
	}
	r.arrived, r.until = true, now.Add(measureTime)
	b.reserved[k] = r
}

// remember notes the capacity, and lets a reservation run out once its agent is being measured.
func (b *Balancer) remember(now time.Time) {
	b.spare = slices.DeleteFunc(b.spare, func(r reading) bool { return now.Sub(r.at) > settleTime })
	b.spare = append(b.spare, reading{now, b.usage.Capacity})
	for k, r := range b.reserved {
		if settled := now.Add(settleTime); r.arrived && (!b.Owns(k) || b.demand(k).Rate > 0) && settled.Before(r.until) {
			r.until = settled
			b.reserved[k] = r
		}
	}
}

// Use returns the share of its capacity that the node would use with one more agent, in the resource
// where that is highest. It counts all that is reserved, and is infinite if the node cannot tell.
func (b *Balancer) Use(k Key, demand contract.Demand) (use float64) {
	if b.usage == nil {
		return math.Inf(1)
	}
	for _, r := range resources {
		if r.of(b.settings.Nominal) == 0 {
			continue
		}
		load, capacity := r.of(b.load)+r.need(demand), math.Inf(1)
		for other, held := range b.reserved {
			switch {
			case other == k:
			case held.arrived:
				load += max(r.need(held.demand)-r.need(b.demand(other)), 0)
			default:
				load += r.need(held.demand)
			}
		}
		for _, past := range b.spare {
			capacity = min(capacity, r.of(past.capacity))
		}
		use = max(use, load/max(capacity, 1))
	}
	return use
}

// Fits reports whether the node could take an agent, and keep its headroom.
func (b *Balancer) Fits(now time.Time, k Key, demand contract.Demand) bool {
	squeezed := slices.ContainsFunc(b.spare, func(r reading) bool { return r.capacity.CPU < crowded*b.settings.Nominal.CPU })
	return !squeezed && !now.Before(b.unsure) && b.Use(k, demand) <= low
}

// Reserve keeps room for an agent that fits, until the node's own measurements include it.
func (b *Balancer) Reserve(now time.Time, k Key, demand contract.Demand) {
	b.reserved[k] = reservation{demand: demand, until: now.Add(HoldTime)}
}

// Release gives up the room for an agent that will not come.
func (b *Balancer) Release(k Key) {
	if !b.reserved[k].arrived {
		delete(b.reserved, k)
	}
}
