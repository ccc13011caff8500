package container

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/lane"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// Get returns the attributes of an agent that have a value, from the store.
func (c *Container) Get(ctx context.Context, id, name string) ([]lane.Reading, error) {
	r := c.run(id)
	if r == nil {
		return nil, ErrNotHere
	}
	d, member := r.laneOf(name)
	if d == nil {
		return nil, ErrNotHere
	}
	if r.going.Load() && ctx.Err() == nil {
		awaitAll([]<-chan struct{}{d.requestReport()}, reportTime)
	}
	r.scribe.write()
	data, err := c.Store.Attributes(id, name)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	readings, err := lane.DecodeReadings(data)
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range readings {
		readings[i].Lost = readings[i].Lost || d.agents[member].status.State == lane.Failed
	}
	return slices.DeleteFunc(readings, func(r lane.Reading) bool { return r.Value.Type == agents.Unknown }), err
}

// An Update is the news of one watched agent.
type Update struct {
	Agent   string
	Samples []lane.Sample
	// Gap says that the watcher was too slow, and has missed samples before these.
	Gap bool
}

// Watch sends the present values of some agents and then every sample, as the store's history
// has them, until ctx or the run ends or send fails. A slow watcher holds up nothing.
// It returns [ErrNotHere] if one of the agents is not, or no longer, on this node.
func (c *Container) Watch(ctx context.Context, id string, names []string, send func([]Update) error) error {
	r := c.run(id)
	if r == nil {
		return ErrNotHere
	}
	cursors := make([]cursor, len(names))
	for i, name := range names {
		_, next, err := c.Store.History(id, name, math.MaxUint64)
		if err != nil {
			return err
		}
		cursors[i] = cursor{name: name, next: next, last: lane.Dawn}
	}
	err := r.do(ctx, func() error { return r.watch(cursors) })
	if errors.Is(err, errEnded) {
		return nil
	} else if err != nil {
		return err
	}
	defer r.unwatch(cursors)
	for ended := false; ; {
		changed := c.Store.Changed()
		updates, err := r.news(cursors)
		if len(updates) > 0 {
			err = errors.Join(send(updates), err)
		}
		if err != nil || ended {
			return err
		}
		select {
		case <-changed:
		case <-r.ended:
			ended = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// A cursor is a watcher's place in one agent's history.
type cursor struct {
	name  string
	agent *agent
	next  uint64
	last  lane.Instant
	lost  bool
}

func (r *run) watch(cursors []cursor) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range cursors {
		if cursors[i].agent = r.agents[cursors[i].name]; cursors[i].agent == nil || cursors[i].agent.driver == nil {
			return ErrNotHere
		}
	}
	for _, c := range cursors {
		r.scribe.watch(c.agent)
	}
	return nil
}

func (r *run) unwatch(cursors []cursor) {
	_ = r.do(context.Background(), func() error { // an ended run has nothing to undo
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, c := range cursors {
			r.scribe.unwatch(c.agent)
		}
		return nil
	})
}

func (r *run) news(cursors []cursor) (updates []Update, gone error) {
	for i := range cursors {
		c := &cursors[i]
		r.mu.Lock()
		attributes := c.agent.spec.Shape.Attributes
		if c.agent.driver == nil {
			gone = ErrNotHere
		}
		r.mu.Unlock()
		records, next, err := r.c.Store.History(r.info.ID, c.name, c.next)
		if err != nil {
			return updates, err
		}
		update := Update{Agent: c.name, Gap: next > c.next+uint64(len(records))}
		for _, data := range records {
			if binary.LittleEndian.Uint32(data) != lane.Layout(attributes) {
				continue
			}
			samples, err := lane.DecodeSamples(data[4:], attributes)
			if err != nil {
				return updates, err
			}
			update.Samples = append(update.Samples, slices.DeleteFunc(samples, c.known)...)
		}
		if c.next = next; len(update.Samples) > 0 {
			updates = append(updates, update)
		}
	}
	return updates, gone
}

// known reports whether a sample tells the watcher nothing new, and otherwise moves on to it.
func (c *cursor) known(s lane.Sample) bool {
	if len(s.Readings) == 0 || s.At.Before(c.last) || s.At == c.last && s.Readings[0].Lost == c.lost {
		return true
	}
	c.last, c.lost = s.At, s.Readings[0].Lost
	return false
}
