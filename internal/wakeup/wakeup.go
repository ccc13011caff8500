// Package wakeup tells a goroutine that there is work for it, or lets it sleep until its time has come.
package wakeup

// A Signal wakes the one goroutine that receives from it. It is never lost and never piles up:
// all that were raised since the last receive count as one.
type Signal chan struct{}

// New returns a signal that has not been raised.
func New() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
