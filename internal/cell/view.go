package cell

// A View is an input's own cell, for one that is delayed, converted or has options.
type View struct {
	Cell Cell
	Of   *Cell
	// Initial and Fallback may be nil, and MaxAge zero.
	Initial, Fallback *Cell
	MaxAge            int64
	// Plain says that the two cells are of one kind, and that MaxAge is zero.
	Plain bool
}

// Follow is the short way of Refresh for a good scalar that needs no conversion, and cannot grow too old. It reports whether that was so.
func (v *View) Follow() bool {
	return v.Plain && v.Of.Flags == 0 && v.Cell.CopyScalar(v.Of)
}

// Refresh brings the view up to date for a step at the given time of a run.
func (v *View) Refresh(start, now int64) {
	c, value := &v.Cell, v.Of
	flags, time := value.Flags&(Missing|Stale|Lost|Cleared|Dated), value.Time
	if flags&Missing != 0 {
		time = start
		switch {
		case v.Initial != nil:
			value, flags = v.Initial, flags&^Missing
		case v.Fallback != nil:
			value, flags = v.Fallback, flags&^Missing|Fallback
		}
	}
	if value.Flags&Forced != 0 {
		time = now
	}
	if v.MaxAge > 0 && now-time > v.MaxAge {
		flags |= Stale
	}
	if v.Fallback != nil && flags&(Stale|Lost) != 0 {
		value, flags = v.Fallback, flags|Fallback
	}
	c.Stamp, c.Time, c.Flags = v.Of.Stamp, time, flags
	if c.Kind == Float {
		c.Float = value.Number()
		return
	}
	c.Int, c.Bool, c.Text, c.Floats = value.Int, value.Bool, value.Text, value.Floats
}
