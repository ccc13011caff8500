package keyed

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/instant"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// A changeLog lists the instances that the next checkpoint must hold.
type changeLog struct {
	// kept is false while that checkpoint has to hold them all.
	kept bool
	list []*instance
	// gone lists the keys that have left the census. Its others have changed if they were used after uses.
	gone []string
	uses uint64
	// meanSize is that of the instances in the last changes.
	meanSize int
}

func (g *group) changed(e *instance) {
	if !g.changes.kept || e.flags&dirty != 0 {
		return
	}
	e.flags |= dirty
	// In a flood of keys, evicted ones must not pile up.
	if g.changes.list = append(g.changes.list, e); len(g.changes.list) > 2*g.Max {
		g.changes.kept, g.changes.list = false, nil
	}
}

func (g *group) Changes() []byte {
	list, whole := g.changes.list, !g.changes.kept
	if whole {
		list = slices.Collect(g.table.all())
	}
	b := beginChanges(make([]byte, 0, 64*len(list)+2), whole)
	var key, data, state []byte
	for _, e := range list {
		data = data[:0]
		if e.flags&evicted == 0 {
			state = g.appendState(state[:0], e)
			data = g.appendInstance(data, e, state)
		}
		if len(data) > 0 || e.flags&stored != 0 {
			value := g.table.key(e)
			key = cell.AppendValue(key[:0], &value)
			b = appendChange(b, key, data)
		}
		e.flags = e.flags&^dirty | stored
	}
	meanSize := g.changes.meanSize
	if len(list) > 0 {
		meanSize = len(b) / len(list)
	}
	b = g.appendOthers(b, whole)
	clear(g.changes.list)
	g.changes = changeLog{kept: true, list: g.changes.list[:0], uses: g.Head.Uses, meanSize: meanSize}
	if !whole && len(b) == changesHeader {
		return nil
	}
	return b
}

// appendState adds an instance's state or, if that cannot be had, the one that it would restart from.
func (g *group) appendState(b []byte, e *instance) []byte {
	if e.agent != nil {
		if g.saves {
			g.load(e)
		}
		state, err := g.prototype.AppendState(b, e.agent)
		if err == nil {
			return e.kept.Append(state)
		}
		g.fail(e, err)
	}
	return append(b, e.restore...)
}

func (g *group) appendInstance(b []byte, e *instance, state []byte) []byte {
	saved := e.flags & savedFlags
	if e.woken.Load() {
		saved |= awake
	}
	b = appendUse(b, saved, e.used, e.seen)
	b = wire.AppendBool(binary.AppendVarint(b, int64(e.seen-e.last)), e.place != 0)
	if e.place != 0 {
		b = instant.Append(b, e.timer)
	}
	b = wire.AppendBytes(b, state)
	var previous int64
	for i := range e.slots {
		c := cell.Cell{Kind: g.slots[i].Kind}
		e.slots[i].load(&c)
		b = appendSlot(b, &c, &previous)
	}
	for i := range e.slots { // earlier releases pass over this end
		if s := &e.slots[i]; s.flags&cell.Dated != 0 {
			b = binary.AppendVarint(binary.AppendUvarint(b, uint64(i)), s.date()-s.time)
		}
	}
	return b
}

// appendUse adds the beginning of an instance, which is all of a ghost.
func appendUse(b []byte, saved flags, used uint64, seen time.Duration) []byte {
	return binary.AppendVarint(binary.AppendUvarint(append(b, byte(saved)), used), int64(seen))
}

func readUse(r *wire.Reader) (saved flags, used uint64, seen time.Duration) {
	return flags(r.Byte()), r.Uint(), time.Duration(r.Int())
}

// appendSlot adds a value. Its time is saved as the difference from previous, which it then replaces.
func appendSlot(b []byte, c *cell.Cell, previous *int64) []byte {
	if c.Flags&cell.Missing != 0 {
		return append(b, byte(cell.Missing))
	}
	b = binary.AppendVarint(append(b, byte(c.Flags)), c.Time-*previous)
	*previous = c.Time
	return cell.AppendValue(b, c)
}

func readSlot(r *wire.Reader, kind uint8, previous *int64) cell.Cell {
	c := cell.Cell{Kind: kind, Flags: cell.Flags(r.Byte())}
	if c.Flags&cell.Missing == 0 {
		*previous += r.Int()
		c.Time = *previous
		cell.ReadValue(r, &c)
	}
	return c
}

// restore brings back the instances of the checkpoint, unless the key is now of another type.
func (g *group) restore() error {
	was := g.Head
	g.Head.Key, g.Head.Slots = agents.Type(g.table.kind), g.slots
	if was.Key == agents.Unknown {
		g.Head.Queue.At = instant.MinInstant
	}
	g.tick.Elapsed = time.Duration(max(g.Head.Queue.At.Time, 0))
	if was.Key != g.Head.Key || len(g.saved) == 0 {
		return nil
	}
	merged, err := Merge(g.saved...)
	if err != nil {
		return err
	}
	places := make([]int, len(was.Slots))
	for i, slot := range was.Slots {
		places[i] = slices.Index(g.slots, slot)
	}
	var all []*instance
	for encoded, data := range eachChange(merged) {
		key, r := cell.Cell{Kind: g.table.kind}, wire.Reader{Data: encoded}
		cell.ReadValue(&r, &key)
		if r.Err != nil || len(data) == 0 || g.table.find(&key) != nil {
			continue
		}
		if !g.owns(&key) {
			other, r := g.others.add(g.encode(&key)), wire.Reader{Data: data}
			if _, other.used, other.seen = readUse(&r); r.Err != nil {
				return r.Err
			}
			continue
		}
		e := g.add(&key)
		all = append(all, e)
		if !g.readInstance(e, data, was.Slots, places) {
			return wire.ErrDamaged
		}
	}
	slices.SortFunc(all, g.table.compareUse)
	for _, e := range all {
		if !g.awaitsReplay(e) {
			g.table.use(e)
		}
		if timer := e.timer; e.flags&down == 0 {
			if g.start(e); g.revive && e.agent != nil {
				g.prototype.Revive(e.agent, e.restore)
				g.timers.set(e, timer)
				e.woken.Store(false)
			}
		}
		if e.flags&awake != 0 && e.agent != nil {
			e.Wake()
		}
		e.flags &^= awake
	}
	return nil
}

// readInstance reports whether the data was sound. Places says where each saved slot is now, if anywhere.
func (g *group) readInstance(e *instance, data []byte, types []slotType, places []int) bool {
	r := &wire.Reader{Data: data}
	var saved flags
	if saved, e.used, e.seen = readUse(r); saved&ghost != 0 { // the key has come from another shard
		e.flags |= down
		return r.Err == nil
	}
	e.flags, e.last = e.flags|saved&(savedFlags|awake), e.seen-time.Duration(r.Int())
	if r.Bool() {
		g.timers.set(e, instant.Read(r))
	}
	e.restore = slices.Clone(r.Bytes())
	var previous int64
	for i, slot := range types {
		c := readSlot(r, slot.Kind, &previous)
		if places[i] >= 0 {
			if e.slots[places[i]].store(&c); c.Flags&cell.Missing == 0 {
				g.inUse = max(g.inUse, places[i]-g.firstAttribute+1)
			}
			g.holdsForced = g.holdsForced || c.Flags&cell.Forced != 0
		}
	}
	for len(r.Data) > 0 {
		if i, shift := r.Uint(), r.Int(); i < uint64(len(places)) && places[i] >= 0 {
			s := &e.slots[places[i]]
			s.setDate(s.time + shift)
		}
	}
	return r.Err == nil
}
