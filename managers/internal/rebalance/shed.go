package rebalance

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

const (
	// An agent that needs less than the tiny share of its node never moves. One that needs less than
	// the large share moves only if shedding can end the overload.
	tiny  = 0.01
	large = 0.05
	// A load that exceeds its peak by the ratio rising has not found its level, and gets climbTime more.
	rising    = 1.05
	climbTime = 2 * time.Second
	// alike is the ratio within which two needs count as the same.
	alike = 1.25
	// After a refusal, such an agent is not offered for a pause that doubles between these bounds.
	firstPause, longestPause = 4 * time.Second, time.Minute
)

// An Offer is an agent that the node would like to give away, and why.
type Offer struct {
	Agent
	Demand contract.Demand
	// Resource is the one that is overloaded, and Use its load as a share of its capacity.
	Resource string
	Use      float64
}

type shedder struct {
	overloads [sheddable]overload
	// shedding says that the last offer was taken, so that the node goes on down to the low share.
	shedding bool
	refusals []refusal
	pause    time.Duration
}

// An overload is zero while there is none.
type overload struct {
	since time.Time
	peak  float64
	// climbing says that the last measurement was a new peak, and dipped that it fell just short of an
	// overload, which once is put down to noise.
	climbing, dipped bool
}

type refusal struct {
	Offer
	until time.Time
}

// watch follows each resource's overload.
func (b *Balancer) watch(now time.Time) {
	limit, calm := high, true
	if b.shedding {
		limit = low
	}
	for i, r := range resources[:sheddable] {
		o, load, capacity := &b.overloads[i], r.of(b.load), r.of(b.usage.Capacity)
		switch {
		case r.of(b.settings.Nominal) > 0 && load > limit*capacity:
			if o.since.IsZero() {
				o.since = now
			}
			o.climbing, o.dipped, o.peak = load > rising*o.peak, false, max(o.peak, load)
		case !o.since.IsZero() && !o.dipped && load > low*capacity:
			o.dipped = true
		default:
			*o = overload{}
		}
		calm = calm && o.since.IsZero()
	}
	if calm {
		b.shedder = shedder{}
	}
	b.refusals = slices.DeleteFunc(b.refusals, func(r refusal) bool { return now.After(r.until) })
}

// Offer returns the agent to find a taker for, if any. The caller reports the outcome with
// [Balancer.Taken] or [Balancer.Refused] before it asks again.
func (b *Balancer) Offer(now time.Time) (Offer, bool) {
	for i, r := range resources[:sheddable] {
		// A cost that is still climbing would be offered for less than it turns out to be.
		o, wait := b.overloads[i], b.settings.Lasting
		if o.climbing {
			wait += climbTime
		}
		if !o.since.IsZero() && !o.dipped && now.Sub(o.since) >= wait {
			if offer, found := b.choose(now, r); found {
				return offer, true
			}
		}
	}
	b.shedding = false
	return Offer{}, false
}

// Taken notes that an offered agent has moved.
func (b *Balancer) Taken(o Offer) {
	b.shedding, b.pause = true, 0
	delete(b.owned, o.Key)
}

// Refused notes that an offered agent stays.
func (b *Balancer) Refused(now time.Time, o Offer) {
	b.pause = min(max(2*b.pause, firstPause), longestPause)
	b.refusals = append(b.refusals, refusal{o, now.Add(b.pause)})
}

// choose returns the smallest agent whose leaving relieves the node or, failing that, the largest.
// Among those of about that size, it takes the one that cuts the fewest inputs.
func (b *Balancer) choose(now time.Time, r resource) (Offer, bool) {
	load, capacity, nominal := r.of(b.load), r.of(b.usage.Capacity), r.of(b.settings.Nominal)
	var offers []Offer
	left := load
	for _, a := range b.owned {
		offer := Offer{Agent: a.Agent, Demand: b.demand(a.Key), Resource: r.name, Use: load / max(capacity, 1)}
		cooling := a.Immigrant && now.Sub(a.since) < b.settings.CoolDown
		if need := r.need(offer.Demand); a.Movable && !cooling && need >= tiny*nominal && !b.hopeless(offer) {
			offers, left = append(offers, offer), left-need
		}
	}
	if left > high*capacity {
		offers = slices.DeleteFunc(offers, func(o Offer) bool { return r.need(o.Demand) < large*nominal })
	}
	if len(offers) == 0 {
		return Offer{}, false
	}
	excess, smallest, largest := load-low*capacity, math.Inf(1), 0.0
	for _, o := range offers {
		need := r.need(o.Demand)
		if largest = max(largest, need); need >= excess {
			smallest = min(smallest, need)
		}
	}
	from, to, order := smallest, smallest*alike, 1
	if largest < excess {
		from, to, order = largest/alike, largest, -1
	}
	offers = slices.DeleteFunc(offers, func(o Offer) bool { return r.need(o.Demand) < from || r.need(o.Demand) > to })
	return slices.MinFunc(offers, func(x, y Offer) int {
		return cmp.Or(x.Cut-y.Cut, order*cmp.Compare(r.need(x.Demand), r.need(y.Demand)), cmp.Compare(x.Run, y.Run), cmp.Compare(x.Name, y.Name))
	}), true
}

// hopeless reports whether the agent, or one of its kind that needs about as little, has just found no taker.
func (b *Balancer) hopeless(o Offer) bool {
	return slices.ContainsFunc(b.refusals, func(r refusal) bool {
		return r.Key == o.Key || r.Class == o.Class && r.Where == o.Where &&
			o.Demand.Load()*alike >= r.Demand.Load() && o.Demand.Memory*alike >= r.Demand.Memory
	})
}
