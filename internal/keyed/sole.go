package keyed

import (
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
	return len(g.keys) == 1
}

// sole returns the instance if this is such an instant, and otherwise nil. It changes nothing.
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
	if key := g.keys[0].port; key.Fresh() && key.Has() {
		if e := g.table.find(port.Of(key).Cell); e != nil && e.agent != nil && e.flags&stopped == 0 {
			return e
		}
	}
	return nil
}

func (g *group) stepSole(e *instance) {
	g.touch(e)
	g.lostInputs = 0
	g.frame.Stamp++
	var dated cell.Flags
	if g.outer.Date|g.frame.Date != 0 {
		dated = g.setDate(true)
	}
	for i := range g.inputs {
		in := &g.inputs[i]
		s := &e.slots[in.slot]
		s.store(port.Of(in.port).Cell)
		if dated != 0 && port.Of(in.port).Cell.Flags&cell.Dated != 0 {
			s.setDate(g.outer.Date)
		}
		s.load(in.source)
		in.source.Stamp, in.source.Flags = g.frame.Stamp, dated
	}
	g.loadAttributes(e)
	g.written = false
	g.stepLoaded(e, 0)
}
