package simulation

import (
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/clock"
)

// followTime is how long the manual gives nodes to follow a corrected date.
const followTime = 10 * time.Second

// deployCalendar checks that an agent on each node is told the date that most hosts have.
func deployCalendar(c *cluster) workload {
	var calendars []string
	for _, h := range c.machines() {
		calendars = append(calendars, fmt.Sprintf(`<agent name="on-%[1]s" class="witness" period="1s" container=%[1]q/>`, h.name))
	}
	c.deploy(submission("calendar", calendars...))
	random := c.newRandom()
	return workload{movesDates: true, check: func() {
		c.await("dates", func() error { return c.checkDates(c.hosts[0]) })
		// The date of all hosts but one is corrected, and at last that one's too.
		correction, last := pick(random, dateErrors[1:]), pick(random, c.hosts)
		c.notef("all dates but that of %s move by %v", last.name, correction)
		var majority *host
		for _, h := range c.hosts {
			if h != last {
				majority = h
				h.dateError.Store(int64(correction))
			}
		}
		c.awaitWithin(followTime, "dates", func() error { return c.checkDates(majority) })
		last.dateError.Store(int64(correction))
	}}
}

// checkDates compares the latest step on each node with the date of a host.
func (c *cluster) checkDates(right *host) error {
	for _, h := range c.machines() {
		steps := c.steps.since("on-"+h.name, time.Now().Add(-2*time.Second))
		if len(steps) == 0 {
			return fmt.Errorf("the calendar on node %s does not step", h.name)
		}
		last := steps[len(steps)-1]
		if off := last.date.Sub(right.date().Add(-time.Since(last.at))); off.Abs() > clock.Agreement {
			return fmt.Errorf("the date on node %s is off by %v", h.name, off)
		}
	}
	return nil
}
