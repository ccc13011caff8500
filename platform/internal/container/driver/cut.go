package driver

import "time"

// SaveAt is [Ask] with [Driver.Save], for snapshots that lanes on several nodes take together. A lane takes them in its first
// exchange from a time on, which comes after the delay.
func SaveAt(drivers []*Driver, at int64, delay, limit time.Duration) {
	answers := make(map[*Driver]<-chan struct{}, len(drivers))
	for _, d := range drivers {
		answers[d] = d.request(&d.saved, func(o *orders) { o.saveAt = at })
	}
	time.Sleep(delay)
	Ask(drivers, func(d *Driver) <-chan struct{} {
		d.order(func(o *orders) { o.saveAt = min(o.saveAt, 1) }) // it is due now, even if the clock has been set back
		return answers[d]
	}, limit)
}

// takeCut orders the snapshots that [SaveAt] has asked for, if they are due. Samples that would cause a step then wait for
// the next exchange, since their producers may have taken theirs already. The driver's lock must be held.
func (x *exchange) takeCut() (due bool) {
	o := &x.orders
	if due = o.saveAt != 0 && o.saveAt <= x.services.Clock.Now(); due {
		o.save, o.saveAt = true, 0
	}
	return due
}
