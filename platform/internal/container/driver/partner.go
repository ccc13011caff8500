package driver

import (
	"sync/atomic"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
)

// In a feedback loop, two drivers wake each other at every instant, and each time Go wakes a thread too. So in virtual
// time a plugin's lane is the partner of its producers: a driver that is about to sleep borrows its partner's turn, and
// makes that exchange itself. It does so only as far as it need not wait. All else is left to the partner's own
// goroutine, so a plugin that is slow, hangs or dies holds up no other lane.

// A wakeGate holds back a driver's wakes while its turn is borrowed.
type wakeGate struct{ state atomic.Uint32 }

const (
	gateOpen uint32 = iota
	gateShut
	gateShutAndWoken
)

// shut also forgets any wake so far.
func (g *wakeGate) shut() { g.state.Store(gateShut) }

// hold notes a wake, unless the gate is open.
func (g *wakeGate) hold() (held bool) {
	for {
		state := g.state.Load()
		if state == gateOpen {
			return false
		}
		if g.state.CompareAndSwap(state, gateShutAndWoken) {
			return true
		}
	}
}

func (g *wakeGate) woken() bool { return g.state.Load() == gateShutAndWoken }

func (g *wakeGate) open() (woken bool) { return g.state.Swap(gateOpen) == gateShutAndWoken }

// becomePartner offers the lane's turns to its producers, if it could be part of a loop.
func (x *exchange) becomePartner(runner lane.Runner) {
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
			producer.partner.Store(x)
		}
	}
}

// borrowTurn returns the driver's partner if that is idle and its lane is ready, and otherwise nil.
// The caller must then call the partner's useTurn.
func (d *Driver) borrowTurn() *exchange {
	p := d.partner.Load()
	if p == nil || !p.turn.TryLock() {
		return nil
	}
	if !p.idle || !p.quick.Ready() {
		p.turn.Unlock()
		return nil
	}
	p.gate.shut()
	return p
}

// useTurn makes an exchange, if the lane has been woken and the borrower has time. Then it gives the turn back.
func (x *exchange) useTurn(hasTime bool) {
	if hasTime && x.gate.woken() {
		x.gate.shut()
		x.waiting.Store(false)
		x.begin()
		if done, err := x.quick.TryExchange(&x.req, &x.resp); done {
			x.finish(err)
		}
		x.waiting.Store(x.idle && !x.resp.Sending)
	}
	if x.gate.open() || !x.idle {
		x.wake.Raise()
	}
	x.turn.Unlock()
}
