// Package boxes gives the agents of one run their outboxes on one node, and closes those
// as the agents come and go.
package boxes

import (
	"errors"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/layout"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/lease"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes"
)

// Config holds what a run's boxes need.
type Config struct {
	Run *host.Run
	// Store is nil on a node without a data folder.
	Store     *outboxes.Store
	Clustered bool
	Leases    *lease.Table
	Now       func() int64
	// Crowded asks for a checkpoint, so that entries can be released. It must not block.
	Crowded func()
	Log     *slog.Logger
}

// Boxes implements [host.Outboxes]. It is safe for concurrent use.
type Boxes struct {
	Config
	// releasing is held by the goroutine of [Boxes.Release].
	releasing sync.Mutex

	mu     sync.Mutex
	layout *layout.Layout
	// heirs names the agents that have an origin, by the name in that.
	heirs  func() map[string][]string
	open   map[outboxes.Key]ownedBox
	closed bool
}

// An ownedBox was opened at an epoch of its agent.
type ownedBox struct {
	*outboxes.Box
	epoch uint64
}

// New returns the boxes of a run that has no agents yet.
func New(config Config) *Boxes { return &Boxes{Config: config, open: map[outboxes.Key]ownedBox{}} }

// Arrange tells which agents there are. Call it before they start.
func (b *Boxes) Arrange(l *layout.Layout) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.layout, b.heirs = l, sync.OnceValue(func() map[string][]string {
		heirs := map[string][]string{}
		for i := range l.Slots {
			if _, first, _ := l.Slots[i].Origin.Split(); first != "" {
				heirs[first] = append(heirs[first], l.Model.Agents[i].Name)
			}
		}
		return heirs
	})
}

func (b *Boxes) keyOf(a *spec.Agent, slot *managers.Slot) outboxes.Key {
	if slot.Origin != "" {
		return keyFor(slot.Origin, a.Class, b.Clustered)
	}
	key := outboxes.Key{Run: b.Run.ID, Agent: a.Name, Class: a.Class}
	if b.Clustered { // on a single node, an origin tells agents of one name apart
		key.Born = slot.Born
	}
	return key
}

// take removes and returns the boxes that match.
func (b *Boxes) take(matches func(outboxes.Key) bool) (taken []ownedBox) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, box := range b.open {
		if matches(key) {
			taken = append(taken, box)
			delete(b.open, key)
		}
	}
	return taken
}

// A keeper implements [outbox.Keeper] and [outbox.Identity].
type keeper struct {
	boxes *Boxes
	model *spec.Model
	agent *spec.Agent
	key   outboxes.Key
	slot  *managers.Slot
}

// Keeper implements [host.Outboxes].
func (b *Boxes) Keeper(agent string) outbox.Keeper {
	if k := b.keeper(agent); k != nil && b.Store != nil && !b.Run.Virtual {
		return k
	}
	return nil
}

// Knows reports whether an outbox belongs to one of the model's agents, on whichever node.
func (b *Boxes) Knows(key outboxes.Key) bool {
	owns := func(k *keeper) bool { return k != nil && (key == k.key || key == k.key.Backlog()) }
	if owns(b.keeper(key.Agent)) {
		return true
	}
	b.mu.Lock()
	heirs := b.heirs
	b.mu.Unlock()
	return heirs != nil && slices.ContainsFunc(heirs()[key.Agent], func(heir string) bool { return owns(b.keeper(heir)) })
}

func (b *Boxes) keeper(agent string) *keeper {
	b.mu.Lock()
	l := b.layout
	b.mu.Unlock()
	if l == nil {
		return nil
	}
	i, known := l.Index[agent]
	if !known {
		return nil
	}
	a, slot := &l.Model.Agents[i], &l.Slots[i]
	return &keeper{boxes: b, model: l.Model, agent: a, key: b.keyOf(a, slot), slot: slot}
}

func (k *keeper) ID() string { return k.key.ID() }

func (k *keeper) Shares(param string) bool {
	own := k.agent.Param(param)
	for i := range k.model.Agents {
		if other := &k.model.Agents[i]; other != k.agent && own != (agents.Param{}) && slices.Contains(other.Params, own) {
			return true
		}
	}
	return false
}

func (k *keeper) Backlog(from outbox.Cursor) (outbox.Box, error) {
	return k.open(k.key.Backlog(), from, false)
}

func (k *keeper) Open(from outbox.Cursor) (outbox.Intake, error) { return k.open(k.key, from, false) }

func (k *keeper) Follow(from outbox.Cursor) (outbox.Intake, error) { return k.open(k.key, from, true) }

// confirmed asks the present layout, since an agent can be pinned or unpinned while its outbox is open.
func (k *keeper) confirmed() time.Time {
	b := k.boxes
	b.mu.Lock()
	l := b.layout
	b.mu.Unlock()
	if i, known := l.Index[k.agent.Name]; known && l.Contested(i) {
		return b.Leases.Confirmed(k.agent.Name, k.slot.Epoch)
	}
	return time.Now().Add(time.Hour) // it will have no successor, so it has none to wait for
}

func (k *keeper) open(key outboxes.Key, from outbox.Cursor, source bool) (outbox.Intake, error) {
	b := k.boxes
	b.mu.Lock()
	old, known := b.open[key]
	b.mu.Unlock()
	if known && old.epoch == k.slot.Epoch && (old.Source || !source) {
		old.Rewind(from)
		return old.Box, nil
	} else if known { // another node may have owned it since
		old.Close()
	}
	owner := outboxes.Owner{Source: source, Now: b.Now, Crowded: b.Crowded}
	if b.Clustered {
		owner.Epoch, owner.Prior, owner.Confirmed = k.slot.Epoch, k.slot.Prior, k.confirmed
	}
	box, err := b.Store.Open(key, from, owner)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	closed := b.closed
	if !closed {
		b.open[key] = ownedBox{box, k.slot.Epoch}
	}
	b.mu.Unlock()
	if closed {
		box.Close()
		return nil, errors.New("the run has ended")
	}
	return box, nil
}

func (k *keeper) Discard() {
	k.boxes.discard(func(key outboxes.Key) bool { return key == k.key })
	if err := k.boxes.Store.Remove(k.key); err != nil {
		k.boxes.Log.Error("remove an outbox", "agent", k.agent.Name, "error", err)
	}
}

// DiscardAll closes the boxes of a run that is being removed, and has their feeders forget.
func (b *Boxes) DiscardAll() { b.discard(func(outboxes.Key) bool { return true }) }

// discard closes boxes whose agents have no successor.
func (b *Boxes) discard(matches func(outboxes.Key) bool) {
	var closing sync.WaitGroup
	for _, box := range b.take(matches) {
		closing.Go(func() {
			box.Close()
			if box.Feeder() == nil {
				return
			}
			if err := box.Feeder().Forget(); err != nil {
				b.Log.Warn("a removed agent could not clean up after itself", "error", err)
			}
		})
	}
	closing.Wait()
}

// Tidy closes the boxes of agents that have moved, and of those that are gone, whose entries stay while they are set aside.
func (b *Boxes) Tidy(l *layout.Layout) {
	if b.Store == nil {
		return
	}
	here := sync.OnceValue(func() map[outboxes.Key]bool {
		here := make(map[outboxes.Key]bool, len(l.Slots))
		for i := range l.Slots {
			key := b.keyOf(&l.Model.Agents[i], &l.Slots[i])
			here[key], here[key.Backlog()] = l.Here(i), l.Here(i)
		}
		return here
	})
	b.discard(func(key outboxes.Key) bool {
		_, exists := here()[key]
		return !exists
	})
	for _, box := range b.take(func(key outboxes.Key) bool { return !here()[key] }) {
		box.Close()
	}
}

// Close ends the boxes with their run. They stay known, in case it is then removed.
func (b *Boxes) Close() {
	b.mu.Lock()
	b.closed = true
	open := slices.Collect(maps.Values(b.open))
	b.mu.Unlock()
	var closing sync.WaitGroup
	for _, box := range open {
		closing.Go(box.Close)
	}
	closing.Wait()
}

// A Mark is how far a snapshot has come in its agent's outbox.
type Mark struct {
	box    *outboxes.Box
	cursor outbox.Cursor
}

// Marks returns those of the snapshots that have just been taken of some agents.
func (b *Boxes) Marks(agents iter.Seq2[*spec.Agent, *managers.Slot]) (marks []Mark) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.open) == 0 {
		return nil
	}
	for a, slot := range agents {
		key := b.keyOf(a, slot)
		for _, key := range []outboxes.Key{key, key.Backlog()} {
			if box, ok := b.open[key]; ok {
				marks = append(marks, Mark{box.Box, box.Mark()})
			}
		}
	}
	return marks
}

// Release lets go of what a checkpoint covers, once onDisk has returned nil. It does nothing while
// the disk holds up an earlier release, since the next checkpoint will cover as much.
func (b *Boxes) Release(marks []Mark, onDisk func() error) {
	if len(marks) == 0 || !b.releasing.TryLock() {
		return
	}
	go func() {
		defer b.releasing.Unlock()
		if onDisk() == nil {
			for _, m := range marks {
				m.box.Release(m.cursor)
			}
		}
	}()
}

// AwaitRelease waits for a release that is under way.
func (b *Boxes) AwaitRelease() {
	b.releasing.Lock()
	defer b.releasing.Unlock()
}
