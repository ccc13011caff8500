package driver

import (
	"sync/atomic"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
)

// In a feedback loop, two drivers wake each other at every instant. Each time, Go wakes a thread too, which costs more
// than the exchange. So in virtual time a plugin's lane is the follower of its producers: a driver that is about to sleep
// stands in for its follower's goroutine, and makes that exchange itself. It does so only as far as it need not wait. All
// else is left to the follower's own goroutine, so a plugin that is slow, hangs or dies holds up no other lane.

// A claim holds back a driver's wakes while another driver may stand in for it.
type claim struct{ state atomic.Uint32 }

const (
	unclaimed uint32 = iota
	claimed
	claimedAndWoken
)

// begin also forgets any wake so far.
func (c *claim) begin() { c.state.Store(claimed) }

// deferWake reports whether the holder of a claim will see to a wake.
func (c *claim) deferWake() bool {
	for {
		state := c.state.Load()
		if state == unclaimed {
			return false
		}
		if c.state.CompareAndSwap(state, claimedAndWoken) {
			return true
		}
	}
}

func (c *claim) woken() bool { return c.state.Load() == claimedAndWoken }

func (c *claim) end() (woken bool) { return c.state.Swap(unclaimed) == claimedAndWoken }

// follow makes the lane its producers' follower, if it could be part of a loop.
func (x *exchange) follow(runner lane.Runner) {
	x.mu.Lock()
	read := len(x.outlets) > 0
	x.mu.Unlock()
	quick, ok := runner.(lane.QuickRunner)
	if !ok || !read || !x.services.Run.Virtual {
		return
	}
	x.quick = quick
	for i := range x.imports {
		if producer, ok := x.imports[i].Reader.Producer().(*Driver); ok {
			producer.follower.Store(x)
		}
	}
}

// claimFollower returns nil unless the driver has a follower that sleeps, and whose lane is ready.
// Otherwise the caller has its turn, and must call standIn.
func (d *Driver) claimFollower() *exchange {
	f := d.follower.Load()
	if f == nil || !f.turn.TryLock() {
		return nil
	}
	if !f.idle || !f.quick.Ready() {
		f.turn.Unlock()
		return nil
	}
	f.claim.begin()
	return f
}

// standIn makes a claimed follower's exchange, if it has been woken and the caller has time. Then it ends the claim.
func (x *exchange) standIn(hasTime bool) {
	if hasTime && x.claim.woken() {
		x.claim.begin()
		x.waiting.Store(false)
		x.begin()
		if done, err := x.quick.TryExchange(&x.req, &x.resp); done {
			x.finish(err)
		}
		x.waiting.Store(x.idle && !x.resp.Sending)
	}
	if x.claim.end() || !x.idle {
		x.wake.Raise()
	}
	x.turn.Unlock()
}
