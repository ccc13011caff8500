package keyed

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// Nearly every instant brings one known key with a good value for each input, and nothing else.
// This file has the short way for those, with the same effect as stepAll.

// allowsSole reports whether the group's inputs are simple enough for the short way.
func (g *group) allowsSole() bool {
	for i := range g.inputs {
		if in := &g.inputs[i]; in.Source != spec.Held || in.view != nil {
			return false
		}
	}
	return len(g.keys) == 1 || !slices.ContainsFunc(g.keys, func(key keyInput) bool { return len(key.prompt) == 0 })
}

// sole returns the instance if this is such an instant, and otherwise nil.
func (g *group) sole() *instance {
	if !g.simple || len(g.Head.Queue.Waiting)+len(g.Head.Queue.Deferred)+len(g.Head.Leads) > 0 ||
		g.wakes.any.Load() || !g.Head.Queue.At.Before(g.timers.first()) {
		return nil
	}
	for i := range g.inputs {
		if in := g.inputs[i].port; !in.Fresh() || port.Of(in).Cell.Flags&^cell.Dated != 0 {
			return nil
		}
	}
	var e *instance
	for k := range g.keys {
		switch key := g.keys[k].port; {
		case !key.Fresh() || !key.Has():
			return nil
		case k == 0:
			if e = g.table.find(port.Of(key).Cell); e == nil || e.agent == nil || e.flags&stopped != 0 {
				return nil
			}
		case !e.has(port.Of(key).Cell):
			return nil
		}
	}
	return e
}

func (g *group) stepSole(e *instance) {
	g.Head.Uses += uint64(len(g.keys) - 1)
	g.touch(e)
	g.lostInputs = 0
	g.frame.Stamp++
	var dated cell.Flags
	if g.outer.Date|g.frame.Date != 0 {
		dated = g.setDate(true)
	}
	g.frame.Good = dated == 0
	for i := range g.inputs {
		in := &g.inputs[i]
		s, from, to := &e.slots[in.slot], port.Of(in.port).Cell, in.source
		if to.CopyScalar(from) {
			s.bits, s.time, s.flags = bitsOf(from), from.Time, 0
		} else {
			s.store(from)
			s.load(to)
		}
		if dated&from.Flags != 0 {
			s.setDate(g.outer.Date)
		}
		to.Stamp, to.Flags = g.frame.Stamp, dated
	}
	cells, slots := g.prototype.Cells, e.slots[g.firstAttribute:]
	if g.blank {
		cells = cells[:g.inUse]
	}
	for i := range cells {
		slots[i].load(&cells[i])
	}
	g.blank, g.written = true, false
	g.stepLoaded(e, 0)
}

// settleSole is settle for the short way, if the step has written only good scalars to attributes that are in use.
// It reports whether that was so.
func (g *group) settleSole(e *instance) bool {
	cells := g.prototype.Cells[:g.inUse]
	if g.Shards > 0 || g.forces != nil || g.date != 0 || !cell.Untouched(g.prototype.Cells, g.inUse) {
		return false
	}
	for i := range cells {
		if c := &cells[i]; c.Flags&(cell.Written|cell.Clearing) != 0 && (c.Flags&^(cell.Rated|cell.Missing) != cell.Written || c.Kind > cell.Bool) {
			return false
		}
	}
	slots, out, now, wrote := e.slots[g.firstAttribute:][:len(cells)], g.out[:len(cells)], g.tick.UnixNano, false
	for i := range cells {
		if c := &cells[i]; c.Flags&cell.Written != 0 {
			s, o := &slots[i], out[i]
			s.bits, s.time, s.flags = bitsOf(c), now, 0
			o.Float, o.Int, o.Bool, o.Flags, wrote = c.Float, c.Int, c.Bool, cell.Written|cell.Rated, true
		}
	}
	if wrote {
		g.emitKey(e)
	}
	return true
}
