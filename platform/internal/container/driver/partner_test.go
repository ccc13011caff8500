package driver

import (
	"errors"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/clock"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/ending"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
)

const loopLength = 2000

// A counter is a lane that answers each watermark with the next, up to loopLength.
type counter struct {
	lane.Runner
	mark int64
}

func (c *counter) Exchange(req *lane.Request, resp *lane.Response) error {
	*resp = lane.Response{Due: lane.Never.Time, Reported: req.Report}
	for _, flow := range req.Flows {
		if next := max(flow.Mark.Time, 0) + 1; next > c.mark && next <= loopLength {
			c.mark, resp.Flows = next, []lane.Flow{{Mark: lane.Instant{Time: next}}}
		}
	}
	if req.Pause {
		return errHalted
	}
	return nil
}

// A remoteCounter is quick at random. Near the end of the loop it hangs, until it is given an error.
type remoteCounter struct {
	counter
	random *rand.Rand
	fate   chan error
	quick  int
	tried  bool
}

func (c *remoteCounter) hangs(req *lane.Request) bool {
	return len(req.Flows) > 0 && req.Flows[0].Mark.Time >= loopLength-10
}

func (c *remoteCounter) Ready() bool { return c.random.IntN(10) > 0 }

func (c *remoteCounter) TryExchange(req *lane.Request, resp *lane.Response) (bool, error) {
	if c.tried {
		return true, errors.New("an exchange was tried twice")
	}
	if c.hangs(req) || c.random.IntN(10) == 0 {
		c.tried = true
		return false, nil
	}
	c.quick++
	return true, c.counter.Exchange(req, resp)
}

func (c *remoteCounter) Exchange(req *lane.Request, resp *lane.Response) error {
	c.tried = false
	if c.hangs(req) {
		return <-c.fate
	}
	return c.counter.Exchange(req, resp)
}

// loopOfDrivers returns two drivers that read each other.
func loopOfDrivers() (drivers [2]*Driver) {
	run := &host.Run{Virtual: true}
	services := &Services{Run: run, Clock: clock.New(time.Now(), 0), NewAlarm: clock.NewPortableAlarm, End: ending.New(ending.Config{Run: run})}
	streams := [2]*link.Stream{link.NewStream(), link.NewStream()}
	for i := range drivers {
		d := &Driver{
			Members: []Member{{Agent: new(spec.Agent), Instance: new(Instance)}}, services: services, wake: wakeup.New(),
			imports: make([]inlet, 1), outlets: map[int]*link.Stream{0: streams[i]}, asked: lane.MinInstant,
		}
		d.imports[0].Triggers = true
		d.Attach(func(string) *link.Stream { return streams[1-i] })
		streams[i].Connect(d, true)
		drivers[i] = d
	}
	return drivers
}

func TestADriverTakesItsPartnersTurnsButNeverWaitsForIt(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			drivers := loopOfDrivers()
			remote := &remoteCounter{random: rand.New(rand.NewPCG(seed, 0)), fate: make(chan error)}
			var results [2]chan error
			for i, runner := range []lane.Runner{new(counter), remote} {
				results[i] = make(chan error, 1)
				go func() { results[i] <- drivers[i].drive(runner) }()
			}
			synctest.Wait()
			if remote.mark < loopLength-12 || remote.quick == 0 {
				t.Errorf("the loop stands at %d, after %d borrowed turns", remote.mark, remote.quick)
			}
			drivers[0].order(func(o *orders) { o.halt = true })
			if err := <-results[0]; !errors.Is(err, errHalted) {
				t.Errorf("the producer ended with %v", err)
			}
			killed := errors.New("killed")
			remote.fate <- killed
			if err := <-results[1]; !errors.Is(err, killed) {
				t.Errorf("the partner ended with %v", err)
			}
		})
	}
}
