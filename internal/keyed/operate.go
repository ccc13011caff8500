package keyed

import (
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// lookUp returns the instance whose key is the given text, or nil if this group has none.
func (g *group) lookUp(text string) *instance {
	value, err := agents.ParseValue(agents.Type(g.table.kind), text)
	if err != nil {
		return nil
	}
	return g.table.find(new(port.CellOf(&value)))
}

// Operate implements [spec.Operable].
func (g *group) Operate(o spec.Operation) {
	e := g.lookUp(o.Key)
	if e == nil {
		return
	}
	if agent, ok := e.agent.(spec.Operable); ok {
		agent.Operate(o)
		g.changed(e)
		g.makeDue(e)
		g.wakes.any.Store(true) // which rules out the short way
	}
}

func (g *group) SetParams(params []agents.Param) error {
	g.prototype.Spec.Params, g.shared = params, nil
	for _, e := range g.table.sorted() {
		if e.agent == nil {
			continue
		}
		if e.restore = g.appendState(nil, e); e.agent != nil {
			g.dismiss(e)
			g.start(e)
			g.changed(e)
		}
	}
	return g.takeFailures()
}

// AlarmChanged implements [spec.AlarmListener].
func (e *instance) AlarmChanged(change spec.AlarmChange) {
	if listener, ok := e.group.env.(spec.AlarmListener); ok {
		change.Key = e.keyText()
		listener.AlarmChanged(change)
	}
}

func (g *group) Force(forces, changed []spec.Operation) {
	attributes := g.prototype.Spec.Shape.Attributes
	g.forces, g.changedForces = port.Forces(forces, attributes), port.Forces(changed, attributes)
	if g.changedForces != nil {
		g.wakes.any.Store(true)
	}
}

func (e *instance) under(f *port.Force) bool { return !f.Keyed || f.Key == e.keyText() }

// mask replaces the values in an instance's cells with those that are forced.
func (g *group) mask(e *instance, cells []cell.Cell) {
	for i := range g.forces {
		if f := &g.forces[i]; e.under(f) {
			f.Apply(&cells[f.Index])
		}
	}
}

// stepForced steps the due instances in an instant in which forces begin or end. Every instance that those
// concern repeats its attributes, since readers hold a value for each key.
func (g *group) stepForced() {
	for _, e := range g.table.sorted() {
		stepped := e.flags&due != 0
		if stepped {
			g.step(e)
		}
		g.repeat(e, stepped)
	}
	clear(g.due)
	g.due, g.changedForces = g.due[:0], nil
}

// repeat writes the attributes whose forces have changed, but for those that the instance's step has just written.
func (g *group) repeat(e *instance, stepped bool) {
	g.frame.Stamp++
	g.loadAttributes(e)
	g.date = 0
	wrote := false
	for i := range g.changedForces {
		f := &g.changedForces[i]
		c := &g.prototype.Cells[f.Index]
		if !e.under(f) || stepped && c.Flags&cell.Missing == 0 && c.Time == g.tick.UnixNano {
			continue
		}
		if c.Flags&cell.Missing != 0 { // a key's value cannot be taken away
			c.Flags = cell.Stale
		}
		c.Stamp, wrote = g.frame.Stamp, true
	}
	if wrote {
		g.emit(e)
	}
}

// releaseHeld lets the forced values that instances hold age again. A source of many devices' readings
// ends its force with one sample, which has no key.
func (g *group) releaseHeld(key *keyInput) {
	if !g.holdsForced {
		return
	}
	g.holdsForced = false
	for e := range g.table.all() {
		for _, in := range slices.Concat(key.prompt, key.delayed) {
			if s := &e.slots[in.slot]; s.flags&cell.Forced != 0 && in.port.Fresh() && port.Of(in.port).Cell.Flags&cell.Forced == 0 {
				s.flags &^= cell.Forced
				g.changed(e)
			}
		}
		g.holdsForced = g.holdsForced || slices.ContainsFunc(e.slots, func(s slot) bool { return s.flags&cell.Forced != 0 })
	}
}
