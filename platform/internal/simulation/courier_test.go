package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/events"
)

// A depot is the slow peer of all couriers. It has a parcel before it says so.
type depot struct {
	mu      sync.Mutex
	closed  bool
	parcels []string
}

func (d *depot) Send(ctx context.Context, batch []agents.Packet) (int, error) {
	if err := d.take(batch); err != nil {
		return 0, err
	}
	select {
	case <-time.After(900 * time.Millisecond):
		return len(batch), nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (d *depot) take(batch []agents.Packet) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return errors.New("it is closed")
	}
	for _, p := range batch {
		d.parcels = append(d.parcels, string(p.Data))
	}
	return nil
}

func (d *depot) setClosed(closed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = closed
}

// A courier sends the number of each of its steps, once it has waited for a time. All nodes here share one process, so
// one that does not wait takes over its predecessor's queue itself, and not what their state says of that.
type courier struct {
	Wait  time.Duration `param:"wait" default:"0s"`
	Steps int           `state:"steps"`

	depot *depot
	env   agents.Env
	ready time.Time
	queue agents.Queue
}

func (c *courier) Start(env agents.Env) error {
	c.env, c.ready = env, time.Now().Add(c.Wait)
	return nil
}

func (c *courier) Step(t agents.Tick) (err error) {
	if time.Now().Before(c.ready) {
		return nil
	}
	if c.queue == nil {
		if c.queue, err = agents.OpenQueue(c.env, c.depot, agents.QueueOptions{}); err != nil {
			return err
		}
	}
	c.Steps++
	c.queue.Put(t, "", fmt.Append(nil, c.Steps))
	return nil
}

func TestASenderThatIsRenamedAndMovedRepeatsNothing(t *testing.T) {
	scenario(t, schedule{seed: 16, nodes: 3}, func(c *cluster) {
		for i := range 4 {
			c.deploy(submission("m", fmt.Sprintf(`<agent name="n%d" was="n%d" class="courier" period="100" container=%q>
			  <parameter name="wait">12s</parameter></agent>`, i+1, i, c.hosts[i%3].name)))
			time.Sleep(16*time.Second + time.Duration(i)*300*time.Millisecond)
		}
		c.depot.mu.Lock()
		defer c.depot.mu.Unlock()
		for i, parcel := range c.depot.parcels {
			if parcel != fmt.Sprint(i+1) {
				c.failf("courier", "parcel %d is %s", i+1, parcel)
				return
			}
		}
		if len(c.depot.parcels) < 100 {
			c.failf("courier", "only %d parcels have come", len(c.depot.parcels))
		}
	})
}

func TestAnOutageEndsOnTheNodeThatItsAgentHasGoneTo(t *testing.T) {
	scenario(t, schedule{seed: 17, nodes: 3}, func(c *cluster) {
		c.deploy(submission("m", `<agent name="n" class="courier" period="100"/>`))
		p, a, b := c.first(), c.hosts[0], c.hosts[1]
		move := func(to *host) {
			p.move(p.ctx, "m", "n", to)
			time.Sleep(4 * time.Second)
		}
		var want []managers.EventKind
		for _, meanwhile := range []func(){
			func() { move(a); move(b) },
			func() { // it is over just as the agent arrives
				b.kill()
				c.depot.setClosed(false)
				time.Sleep(15 * time.Second)
			},
		} {
			move(b)
			c.depot.setClosed(true)
			time.Sleep(4 * time.Second)
			meanwhile()
			c.depot.setClosed(false)
			time.Sleep(5 * time.Second)
			want = append(want, managers.EventOutage, managers.EventOutageEnd)
			var got []managers.EventKind
			for _, e := range p.Events().List(p.ctx, events.Query{Kinds: want}).Events {
				got = append(got, e.Kind)
			}
			if !slices.Equal(got, want) {
				c.failf("events", "got %v, want %v", got, want)
			}
		}
	})
}
