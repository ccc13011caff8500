package observe

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/layout"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/link"
)

// watchBatch is about how many samples a watcher is sent at a time.
const watchBatch = 512

// ErrNotHere reports a run or an agent that this node does not have.
var ErrNotHere = errors.New("it is not running on this node")

// An Update is the news of one watched agent.
type Update struct {
	Agent   string
	Samples []lane.Sample
	// Gap says that the watcher has missed samples before these, or may have.
	Gap bool
}

// A Watcher follows some agents through their history in the store, so a slow one holds up nothing.
type Watcher struct {
	recorder *Recorder
	history  bool
	cursors  []cursor
}

// A cursor is a watcher's place in one agent's history.
type cursor struct {
	name  string
	watch *watch
	// attributes are the latest that the agent had on this node.
	attributes []agents.Attribute
	next       uint64
	last       lane.Instant
	// lost is as in the last sample, and gap says that records were evicted since.
	lost, gap bool
}

// Watch starts recording some agents, whose lanes must then repeat their present values. With history, the
// watcher begins with all that the store still has. Stream opens an agent's stream.
func (r *Recorder) Watch(l *layout.Layout, names []string, history bool, stream func(agent string) *link.Stream) (*Watcher, error) {
	w := &Watcher{recorder: r, history: history, cursors: make([]cursor, len(names))}
	for i, name := range names {
		if _, here := l.Seat(name); !here {
			return nil, ErrNotHere
		}
		w.cursors[i] = cursor{name: name, last: lane.MinInstant}
		if !history {
			var err error
			if _, w.cursors[i].next, err = r.store.History(r.run.ID, name, math.MaxUint64, 1); err != nil {
				return nil, err
			}
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, name := range names {
		if r.watches[name] == nil {
			reader := stream(name).Attach(link.Options{Notify: func(bool) {}})
			reader.Rewind(lane.Never)
			r.watches[name] = &watch{reader: reader, rank: l.Index[name], agent: &l.Model.Agents[l.Index[name]]}
		}
		w.cursors[i].watch = r.watches[name]
		w.cursors[i].watch.watchers++
	}
	r.watched.Raise()
	return w, nil
}

// Close lets the recording expire, at once or, if the watcher asked for history, after a while.
func (w *Watcher) Close() {
	w.recorder.mu.Lock()
	defer w.recorder.mu.Unlock()
	for _, c := range w.cursors {
		c.watch.watchers--
		if w.history {
			c.watch.until = time.Now().Add(lingerWatch)
		}
	}
}

// Follow sends every sample until ctx ends, ended is closed or send fails. It returns [ErrNotHere] once
// one of the agents has left the node.
func (w *Watcher) Follow(ctx context.Context, ended <-chan struct{}, send func([]Update) error) (err error) {
	for last := false; ; {
		changed := w.recorder.store.Changed()
		for more := true; more; {
			if more, err = w.relay(send); err != nil || ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			}
		}
		if last {
			return nil
		}
		select {
		case <-changed:
		case <-ended:
			last = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// relay sends the next record of each agent, in small batches, so that a watcher that has fallen
// behind costs no memory. It reports whether there was any.
func (w *Watcher) relay(send func([]Update) error) (more bool, err error) {
	var updates []Update
	var gone error
	for i, samples := 0, 0; i < len(w.cursors); i++ {
		update, found, err := w.next(&w.cursors[i])
		if errors.Is(err, ErrNotHere) {
			gone = err
		} else if err != nil {
			return false, err
		}
		more = more || found
		if len(update.Samples) > 0 {
			updates, samples = append(updates, update), samples+len(update.Samples)
		}
		if samples >= watchBatch || i == len(w.cursors)-1 && samples > 0 {
			if err := send(updates); err != nil {
				return false, err
			}
			updates, samples = nil, 0
		}
	}
	return more, gone
}

// next moves a cursor past one record, if there is one, and returns what is new in it.
func (w *Watcher) next(c *cursor) (update Update, found bool, err error) {
	r := w.recorder
	r.mu.Lock()
	agent := c.watch.agent
	r.mu.Unlock()
	if agent != nil {
		c.attributes = agent.Shape.Attributes
	}
	records, next, err := r.store.History(r.run.ID, c.name, c.next, 1)
	if err != nil {
		return update, false, err
	}
	c.gap, c.next = c.gap || next > c.next+uint64(len(records)), next
	switch {
	case len(records) == 0 && agent == nil:
		return update, false, ErrNotHere
	case len(records) == 0:
		return update, false, nil
	case len(records[0]) == len(gapRecord):
		c.gap = true
	case binary.LittleEndian.Uint32(records[0]) == lane.Layout(c.attributes):
		all, err := lane.DecodeSamples(records[0][4:], c.attributes)
		if err != nil {
			return update, false, err
		}
		if len(all) > 0 && all[0].At == c.last { // it has taken no step meanwhile
			c.gap = false
		}
		update = Update{Agent: c.name, Samples: slices.DeleteFunc(all, c.known), Gap: c.gap}
		for _, s := range update.Samples {
			c.gap = false
			r.Date(s.Readings)
		}
	}
	return update, true, nil
}

// known reports whether a sample tells the watcher nothing new, and otherwise moves on to it.
func (c *cursor) known(s lane.Sample) bool {
	if len(s.Readings) == 0 || s.At.Before(c.last) || s.At == c.last && s.Readings[0].Lost == c.lost {
		return true
	}
	c.last, c.lost = s.At, s.Readings[0].Lost
	return false
}
