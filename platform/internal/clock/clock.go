// Package clock tells the time of a real-time run, and wakes goroutines precisely.
package clock

import (
	"sync/atomic"
	"time"
)

// A Clock reads the wall clock once and follows the monotonic clock from there, so a change of
// the system's date neither stalls a run nor makes it rush.
type Clock struct {
	began time.Time
	base  atomic.Int64
}

// New returns a clock that starts at the given date.
func New(date time.Time) *Clock {
	c := &Clock{began: time.Now()}
	c.base.Store(date.UnixNano())
	return c
}

// Now returns the time in Unix nanoseconds.
func (c *Clock) Now() int64 { return c.base.Load() + int64(time.Since(c.began)) }

// Shift moves the clock by d.
func (c *Clock) Shift(d time.Duration) { c.base.Add(int64(d)) }
