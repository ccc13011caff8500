package keyed

import (
	"math"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/batch"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/instant"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

const (
	// defaultIdle is how long a key must have been silent to make room for another.
	defaultIdle = time.Hour
)

func (g *group) Begin(at instant.Instant) { g.Head.Queue.At = at }

func (g *group) Next() instant.Instant {
	next := instant.Min(g.Head.Queue.Next(), g.timers.first())
	if e := g.table.oldest; g.Idle > 0 && e != nil && e.seen+g.Head.Gaps < math.MaxInt64-g.Idle {
		next = instant.Min(next, instant.Instant{Time: int64(e.seen + g.Head.Gaps + g.Idle)})
	}
	return next
}

func (g *group) Step(t agents.Tick) error {
	g.setTime(t)
	if e := g.sole(); e != nil {
		g.stepSole(e)
	} else if err := g.stepAll(); err != nil {
		return err
	}
	if len(g.batch) > 0 {
		g.Outputs[0].SetText(string(g.batch))
		g.batch = g.batch[:0]
	}
	for e := g.table.oldest; g.Idle > 0 && e != nil && g.now-e.seen >= g.Idle; e = g.table.oldest {
		g.evict(e)
	}
	return g.takeFailures()
}

func (g *group) setTime(t agents.Tick) {
	if t.Resumed != 0 && g.table.size+g.others.size > 0 {
		g.Head.Gaps += max(t.Elapsed-g.tick.Elapsed-t.Dt, 0)
	}
	outer := port.Of(g.keys[0].port).Frame
	if outer != g.outer { // the group has joined another lane
		g.outer = outer
	}
	g.frame.Skew = outer.Skew
	t.UnixNano -= outer.Skew + outer.Shift
	g.tick, g.now = t, t.Elapsed-g.Head.Gaps
}

// stepAll steps the instances that have a sample or a timer, in key order. The first that writes does
// so in this instant, unless others are still waiting, and the rest in its later rounds.
func (g *group) stepAll() error {
	for k := range g.keys {
		g.receive(k)
	}
	if len(g.timers) > 0 || g.wakes.any.Load() {
		g.takeTimers()
	}
	g.takeLoss()
	if g.takePulses() || g.env.Ending() {
		for e := range g.table.all() {
			if e.agent != nil {
				g.makeDue(e)
			}
		}
	}
	if len(g.due) > 1 {
		slices.SortFunc(g.due, g.table.compare)
	}
	deferred, earlier := g.Head.Queue.TakeDue(), len(g.Head.Queue.Waiting)
	if g.written = len(deferred) > 0 || earlier > 0; g.written && len(deferred) == 0 {
		if err := g.Head.Queue.Pop(g.out, g.env); err != nil {
			return err
		}
	}
	if g.changedForces != nil {
		g.stepForced()
	}
	for i, e := range g.due {
		g.step(e)
		g.due[i] = nil
	}
	g.due = g.due[:0]
	for k := range g.keys {
		if key := &g.keys[k]; len(key.delayed) > 0 && key.instance != nil {
			g.hold(key.instance, key.delayed, 0)
		}
	}
	if len(deferred) == 0 {
		return nil
	}
	g.Head.Queue.Merge(earlier, deferred)
	return g.Head.Queue.Pop(g.out, g.env)
}

// receive gives what has come with key input k to that key's instance.
func (g *group) receive(k int) {
	key := &g.keys[k]
	key.instance = nil
	triggered := g.anyFresh(key.prompt) || g.keyTriggers && key.port.Fresh()
	if !triggered && !g.anyFresh(key.delayed) {
		return
	}
	if !key.port.Fresh() || !key.port.Has() { // the last key may be another device's
		g.env.Skip(1 - min(g.Shard, 1))
		g.releaseHeld(key)
		return
	}
	value := port.Of(key.port).Cell
	if len(g.Head.Leads) > 0 && g.alreadyRead(k, value) {
		if e := g.table.find(value); e != nil && e.seen == g.now { // see awaitsReplay
			g.touch(e)
		} else if other := g.findOther(value); other != nil && other.seen == g.now {
			g.touchOther(other)
		}
		return
	}
	e := g.instanceFor(value)
	if e == nil {
		return
	}
	switch g.touch(e); {
	case e.flags&stopped != 0:
		g.env.Drop(1)
	default:
		key.instance = e
		if triggered {
			g.hold(e, key.prompt, cell.Written)
			e.flags |= sampled
			g.makeDue(e)
		}
	}
}

// touch notes that a key has had a sample.
func (g *group) touch(e *instance) {
	g.Head.Uses++
	e.used, e.seen = g.Head.Uses, g.now
	if e.flags&listed == 0 {
		g.table.use(e)
	}
	g.changed(e)
}

func (g *group) anyFresh(inputs []*input) bool {
	for _, in := range inputs {
		if in.port.Fresh() {
			return true
		}
	}
	return false
}

// instanceFor returns nil for another shard's key, and for one that cannot have an instance. Only one shard counts that.
func (g *group) instanceFor(key *cell.Cell) *instance {
	if e := g.table.find(key); e != nil {
		return e
	}
	if other := g.findOther(key); other != nil {
		g.touchOther(other)
		return nil
	}
	if len(key.Text) > spec.MaxKeyBytes || math.IsNaN(key.Float) {
		g.env.Skip(1 - min(g.Shard, 1))
		return nil
	}
	switch room, own := g.makeRoom(), g.owns(key); {
	case room && own:
		return g.add(key)
	case room:
		g.touchOther(g.others.add(g.encode(key)))
	case own:
		g.Head.Refused++
		g.env.Drop(1)
	}
	return nil
}

// evict removes an instance, unless it has an alarm that an operator is yet to see. That one's silence begins anew.
func (g *group) evict(e *instance) {
	if alarmer, ok := e.agent.(spec.Alarmer); ok {
		if state := alarmer.Alarm().State; state != spec.Normal && state != spec.Acknowledged {
			e.used, e.seen = g.Head.Uses, g.now
			g.table.use(e)
			g.changed(e)
			return
		}
	}
	g.dismiss(e)
	g.timers.set(e, instant.Never)
	g.table.remove(e)
	g.Head.Evicted++
	g.changed(e)
	e.flags |= evicted | stopped
}

// hold stores the inputs that are fresh in an instance's slots. One without a value makes the key's own stale.
func (g *group) hold(e *instance, inputs []*input, fresh cell.Flags) {
	for _, in := range inputs {
		if in.port.Fresh() {
			s := &e.slots[in.slot]
			if in.port.Has() {
				s.store(port.Of(in.port).Cell)
				if g.outer.Date != 0 && port.Of(in.port).Cell.Flags&cell.Dated != 0 {
					s.setDate(g.outer.Date)
				}
				g.holdsForced = g.holdsForced || s.flags&cell.Forced != 0
			} else {
				s.time, s.flags = g.tick.UnixNano, s.flags|cell.Stale
			}
			s.flags |= fresh
		}
	}
}

func (g *group) makeDue(e *instance) {
	if e.flags&due == 0 {
		e.flags |= due
		g.due = append(g.due, e)
	}
}

// takeTimers makes the instances due that have asked for this instant.
func (g *group) takeTimers() {
	at := g.Head.Queue.At
	for len(g.timers) > 0 && !at.Before(g.timers[0].timer) {
		e := g.timers[0]
		g.timers.set(e, instant.Never)
		g.makeDue(e)
	}
	if isRound := g.run.Rounds && at.Index%instant.Rounds != 0; isRound || !g.wakes.any.Load() {
		return
	}
	g.wakes.Lock()
	woken := g.wakes.list
	g.wakes.list = nil
	g.wakes.any.Store(false)
	g.wakes.Unlock()
	for _, e := range woken {
		if e.woken.Load() && e.agent != nil {
			g.makeDue(e)
		}
	}
}

// load puts an instance's values in the cells, and returns what its inputs mean for a step.
func (g *group) load(e *instance) (missing, quality cell.Flags) {
	g.frame.Stamp++
	g.frame.Good = false
	dated := g.setDate(e.flags&sampled != 0)
	g.loadAttributes(e)
	for i := range g.inputs {
		in, fresh := &g.inputs[i], false
		c := in.source
		switch in.Source {
		case spec.Held:
			s := &e.slots[in.slot]
			s.load(c)
			fresh, s.flags = s.flags&cell.Written != 0, s.flags&^cell.Written
			c.Flags |= port.Of(in.port).Cell.Flags & cell.Lost
			if c.Flags&cell.Missing != 0 { // which tells a task that the last result is another key's
				c.Flags |= port.Of(in.port).Cell.Flags & cell.Cleared
			}
		case spec.Shared:
			*c, fresh = *port.Of(in.port).Cell, in.port.Fresh()
		case spec.OwnKey:
			*c, fresh = g.table.key(e), !in.delayed && e.flags&sampled != 0
			c.Time = g.tick.UnixNano - int64(g.now-e.seen)
		}
		c.Stamp = 0
		if fresh {
			c.Stamp, c.Flags = g.frame.Stamp, c.Flags&^cell.Dated|dated
		}
		if in.view != nil {
			in.view.Refresh(g.tick.UnixNano-int64(g.tick.Elapsed), g.tick.UnixNano)
			c = &in.view.Cell
		}
		missing |= c.Flags & in.needs
		if c.Flags&in.taints != 0 {
			quality = cell.Stale
		}
	}
	e.flags &^= sampled
	return missing, quality
}

// setDate gives an instance's step the own time of the group's, if any, unless it is only for a timer.
// It returns the flag for the step's fresh inputs.
func (g *group) setDate(sampled bool) cell.Flags {
	if !sampled || g.outer.Date == 0 {
		g.frame.Date, g.frame.Shift = 0, 0
		return 0
	}
	g.frame.Date, g.frame.Shift = g.outer.Date, g.outer.Shift
	return cell.Dated
}

func (g *group) loadAttributes(e *instance) {
	g.blank = false
	for i, cells := 0, g.prototype.Cells; i < len(cells); i++ {
		e.slots[g.firstAttribute+i].load(&cells[i])
	}
}

func (g *group) step(e *instance) {
	e.flags &^= due
	if e.agent == nil {
		g.start(e)
	}
	if e.agent == nil || e.flags&stopped != 0 {
		return
	}
	g.changed(e)
	if e.woken.Load() {
		e.woken.Store(false)
	}
	if missing, quality := g.load(e); missing == 0 {
		g.stepLoaded(e, quality)
	}
}

// stepLoaded steps the instance whose values are in the cells, and stores what it writes.
func (g *group) stepLoaded(e *instance, quality cell.Flags) {
	if g.policy.Restart && g.stateful && !g.renewRestore(e) {
		return
	}
	tick := g.tick
	tick.UnixNano += g.frame.Skew + g.frame.Shift
	g.date = g.frame.Date
	tick.Dt = g.now - e.last
	if e.flags&stepped == 0 {
		tick.Dt = 0
	}
	e.last, e.flags = g.now, e.flags|stepped
	g.Head.Steps++
	if g.flushes && e.flags&unflushed == 0 {
		e.flags, g.unflushed = e.flags|unflushed, append(g.unflushed, e)
	}
	if err := guardedStep(e.agent, tick); err != nil {
		g.failStep(e, err)
	} else if !g.blank || !g.settleSole(e) {
		g.settle(e, quality)
	}
}

// settle stores what an instance's step has written, and passes it on.
func (g *group) settle(e *instance, quality cell.Flags) {
	g.blank = false
	wrote := false
	for i := range g.prototype.Cells {
		if c := &g.prototype.Cells[i]; c.Flags&cell.Written != 0 {
			c.Commit(g.frame.Stamp, g.tick.UnixNano, quality)
			g.inUse = max(g.inUse, i+1)
			s := &e.slots[g.firstAttribute+i]
			s.store(c)
			if g.date != 0 {
				s.setDate(g.date)
			}
			if c.Kind == cell.Floats {
				c.Floats = s.bulk.floats
			}
			wrote = true
		} else if c.Flags&cell.Clearing != 0 {
			e.slots[g.firstAttribute+i].flags |= cell.Stale
		}
	}
	if wrote && (len(g.Head.Leads) == 0 || !g.alreadyMerged(e)) {
		g.emit(e)
	}
}

// guardedStep is [host.Guard] for the hot path, where even asking for a panic counts.
func guardedStep(agent agents.Agent, tick agents.Tick) (err error) {
	returned := false
	defer func() {
		if !returned {
			err = host.Panicked(recover())
		}
	}()
	err = agent.Step(tick)
	returned = true
	return err
}

// renewRestore saves an instance's state before its first step in each checkpoint interval, or before
// every step if the policy says so. It reports whether the instance is still well.
func (g *group) renewRestore(e *instance) bool {
	undoes := g.policy.Undo && !g.saves && len(e.restore) <= host.MaxUndo
	if interval := max(g.run.Checkpoint, 1); e.flags&stepped == 0 || !undoes && g.now/interval == e.last/interval {
		return true
	}
	state, err := g.prototype.AppendState(g.item[:0], e.agent)
	if err != nil {
		g.fail(e, err)
		return false
	}
	g.item, e.restore = state, e.kept.Append(append(e.restore[:0], state...))
	return true
}

// emit passes on what an instance has just written.
func (g *group) emit(e *instance) {
	cells := g.prototype.Cells
	if g.forces != nil {
		g.mask(e, cells)
	}
	if g.Shards > 0 || g.written {
		g.item = batch.AppendItem(g.item[:0], new(g.table.key(e)), g.date, cells, g.frame.Stamp)
		if g.Shards > 0 {
			g.batch = wire.AppendBytes(g.batch, g.item)
		} else {
			g.Head.Queue.Push(g.item)
		}
		return
	}
	for i := range cells {
		if cells[i].Stamp == g.frame.Stamp {
			batch.Set(g.out[i], &cells[i])
		}
	}
	if g.date != 0 {
		g.env.SetTime(time.Unix(0, g.date))
	}
	g.emitKey(e)
}

func (g *group) emitKey(e *instance) {
	key := g.out[len(g.out)-1]
	setBits(key, e.bits)
	if key.Kind == cell.String {
		key.Text = e.text
	}
	key.Flags, g.written = cell.Written|cell.Rated, true
}
