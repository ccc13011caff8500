package container

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/driver"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// cutTime is how long a cut waits for a busy lane, before it takes that lane's last snapshots.
const cutTime = 3 * time.Second

// A Cut takes the records of a run's agents on this node for a backup, while they go on stepping.
// Its methods are those of a backup's part, and are called one at a time.
type Cut struct {
	run     *run
	version uint64
	// unpin lets the streams forget samples again, and unpinOutboxes the outboxes their entries.
	unpin, unpinOutboxes func()
	records              map[string]storage.Bundle
}

// OpenCut has the streams of a run keep every sample, until the cut is settled or ctx ends. The cut fails
// unless the run follows the given version of its deployment.
func (c *Container) OpenCut(ctx context.Context, id string, version uint64) (*Cut, error) {
	cut := &Cut{run: c.run(id), version: version, records: map[string]storage.Bundle{}}
	if cut.run == nil {
		return nil, errors.New("a model has yet to start")
	}
	cut.unpinOutboxes = c.pinOutboxes(ctx)
	return cut, cut.do(ctx, func(*arrangement) error {
		var pins []*link.Reader
		for _, stream := range cut.run.links.Streams() {
			pins = append(pins, stream.Attach(link.Options{Replays: true, Notify: func(bool) {}}))
		}
		cut.unpin = sync.OnceFunc(func() {
			for _, pin := range pins {
				pin.Detach()
			}
		})
		context.AfterFunc(ctx, cut.unpin)
		return nil
	})
}

func (c *Cut) do(ctx context.Context, work func(*arrangement) error) error {
	return c.run.do(ctx, func() error {
		now := c.run.current()
		if !now.going || now.Partial || now.Version != c.version {
			return fmt.Errorf("model %q is being changed", c.run.info.Model)
		}
		return work(now)
	})
}

// Take has the lanes of some agents, or of all for none, take snapshots at a time, and describes their records.
func (c *Cut) Take(ctx context.Context, at int64, agents []string) (standings []checkpoint.Standing, err error) {
	r := c.run
	err = c.do(ctx, func(now *arrangement) error {
		lanes := now.drivers
		if len(agents) > 0 {
			wanted := map[*driver.Driver]bool{}
			for _, agent := range agents {
				d, _ := now.find(agent)
				wanted[d] = true
			}
			lanes = slices.DeleteFunc(slices.Clone(lanes), func(d *driver.Driver) bool { return !wanted[d] })
		}
		driver.SaveAt(lanes, at, min(time.Duration(at-r.node.Clock.Now()), cutTime), cutTime)
		// These snapshots may not fit together, so the node secures an ordinary checkpoint in their place.
		r.save(true)
		defer r.checkpoint()
		for _, d := range lanes {
			for _, m := range d.Members {
				rec, err := r.checkpoints.Stored(m.Agent, m.Slot)
				if errors.Is(err, storage.ErrNotFound) {
					continue
				} else if err != nil {
					return err
				}
				s, err := checkpoint.StandingOf(rec)
				if err != nil {
					return fmt.Errorf("the checkpoint of agent %q: %w", m.Name, err)
				}
				seat, _ := now.Seat(m.Name)
				s.Lane = int(seat.Lane)
				standings, c.records[m.Name] = append(standings, s), rec
			}
		}
		return nil
	})
	return standings, err
}

// Settle lets the streams forget samples again.
func (c *Cut) Settle() error {
	c.unpin()
	return nil
}

// Records passes on the latest record that was taken of each agent. Until it is called, the node's outboxes keep all entries.
func (c *Cut) Records(each func(storage.Bundle) error) error {
	c.unpinOutboxes()
	for _, agent := range slices.Sorted(maps.Keys(c.records)) {
		if err := each(c.records[agent]); err != nil {
			return err
		}
	}
	return nil
}

// Deposit is [checkpoint.Keeper.Deposit].
func (c *Container) Deposit(ctx context.Context, run string, records []storage.Bundle) error {
	return c.node.checkpoints.Deposit(ctx, run, records)
}

// Reserve is [checkpoint.Keeper.Reserve].
func (c *Container) Reserve(ctx context.Context, runs []string) error {
	return c.node.checkpoints.Reserve(ctx, runs)
}
