// Package cell holds the memory that agents share with the lane that steps them.
package cell

import "unsafe"

// Flags describe the value in a Cell. Stored formats hold their low byte.
type Flags uint16

const (
	// Missing means that the cell has no value.
	Missing Flags = 1 << iota
	// Stale means that the value was written with stale quality.
	Stale
	// Lost means that the producer has failed or cannot be reached.
	Lost
	// Fallback means that the value stands in for a stale one.
	Fallback
	// Written is set by the agent during a step, and cleared when the lane commits the step.
	Written
	// Forced means that an operator's good value stands in for the agent's own. It does not age.
	Forced
	// Cleared accompanies Missing when the value was taken away. With Stale, that was a sample of its own.
	Cleared
	// Dated means that the value's sample has a time of its own, which the lane keeps for the instant.
	Dated
	// Clearing is to Cleared what Written is to a value. With Rated, it asks for a stale sample.
	Clearing
	// Rated accompanies Written when the agent has chosen the quality itself.
	Rated
)

// The kinds of value, numbered like agents.Type.
const (
	Float = iota + 1
	Int
	Bool
	String
	Floats
)

// A Cell holds the latest value of one attribute, in the field that Kind selects.
// The fields that a float needs come first, to share a cache line.
type Cell struct {
	Float float64
	Stamp uint64 // the Frame.Stamp of the instant that wrote it
	Time  int64  // nanoseconds on the run's clock
	Flags Flags
	Kind  uint8
	Bool  bool
	// MaxAge is that of the [View] whose cell this is, in milliseconds and rounded up, or zero.
	MaxAge uint32

	Int    int64
	Text   string
	Floats []float64
}

// Copy takes over the value, time and quality of src. It shares no memory with src afterwards.
func (c *Cell) Copy(src *Cell) {
	if c.CopyScalar(src) {
		return
	}
	c.Stamp, c.Time, c.Flags = src.Stamp, src.Time, src.Flags
	if c.Text = src.Text; c.Kind == Floats {
		c.Floats = append(c.Floats[:0], src.Floats...)
	}
}

// CopyScalar is Copy for a float, int or bool. It reports whether the cell is one.
func (c *Cell) CopyScalar(src *Cell) bool {
	if c.Kind > Bool {
		return false
	}
	c.Float, c.Int, c.Bool, c.Stamp, c.Time, c.Flags = src.Float, src.Int, src.Bool, src.Stamp, src.Time, src.Flags
	return true
}

// WrittenGood reports whether a step has written the cell again, and it was good and stays so.
func (c *Cell) WrittenGood() bool { return c.Flags&^Rated == Written }

// Commit dates a value that was just written. It takes the given quality, Stale or zero, unless
// the agent has rated it.
func (c *Cell) Commit(stamp uint64, time int64, quality Flags) {
	if c.Flags&Rated != 0 {
		quality = c.Flags & (Stale | Forced)
	}
	c.Stamp, c.Time, c.Flags = stamp, time, quality
}

// clearedStamp marks the stamp of a cell that was cleared without a sample, so that it is not fresh.
const clearedStamp = 1 << 63

// Clear takes the value away. If stale, that is a sample, and otherwise the cell is not fresh.
func (c *Cell) Clear(stamp uint64, time int64, stale bool) {
	*c = Cell{Kind: c.Kind, Stamp: stamp | clearedStamp, Time: time, Flags: c.Flags&Lost | Missing | Cleared}
	if stale {
		c.Stamp, c.Flags = stamp, c.Flags|Stale
	}
}

// ChangedAt reports whether the cell was written or cleared in the instant with the given stamp.
func (c *Cell) ChangedAt(stamp uint64) bool { return (c.Stamp^stamp)<<1 == 0 }

// ClearedAt reports whether the cell was cleared in the instant with the given stamp.
func (c *Cell) ClearedAt(stamp uint64) bool {
	return c.Flags&Cleared != 0 && c.ChangedAt(stamp)
}

// Settle completes what a step has done to the cell, if anything: see Commit and Clear.
func (c *Cell) Settle(stamp uint64, time int64, quality Flags) {
	switch {
	case c.Flags&Written != 0:
		c.Commit(stamp, time, quality)
	case c.Flags&Clearing != 0:
		c.Clear(stamp, time, c.Flags&Rated != 0)
	}
}

// Untouched reports whether a step has left nothing to settle in the cells from an index on.
func Untouched(cells []Cell, from int) bool {
	// Stepping by offsets takes half the time of indexing, which multiplies.
	const size = int(unsafe.Sizeof(Cell{}))
	var flags Flags
	for first, at := unsafe.Pointer(unsafe.SliceData(cells)), len(cells)*size-size; at >= from*size; at -= size {
		flags |= (*Cell)(unsafe.Add(first, at)).Flags
	}
	return flags&(Written|Clearing) == 0
}

// Number returns a float, int or bool as a float.
func (c *Cell) Number() float64 {
	switch {
	case c.Kind == Float:
		return c.Float
	case c.Kind == Int:
		return float64(c.Int)
	case c.Bool:
		return 1
	}
	return 0
}

// A Frame numbers the instants of one lane. Zero is never the number of an instant.
type Frame struct {
	Stamp uint64
	// Skew turns a time on the run's clock, which cells have, into a date.
	Skew int64
	// Date is the own time of the step under way, or zero. Shift is then how far that is from the clock's date.
	Date, Shift int64
	// Good says that no input of the step under way has a flag. While it is false, any may.
	Good bool
}

// A Port is an agent's view of a Cell.
type Port struct {
	Value unsafe.Pointer // the field of Cell that holds the value
	Cell  *Cell
	Frame *Frame
}

// NewPort returns a view of c.
func NewPort(c *Cell, frame *Frame) Port {
	p := Port{Value: unsafe.Pointer(&c.Float), Cell: c, Frame: frame}
	switch c.Kind {
	case Int:
		p.Value = unsafe.Pointer(&c.Int)
	case Bool:
		p.Value = unsafe.Pointer(&c.Bool)
	case String:
		p.Value = unsafe.Pointer(&c.Text)
	case Floats:
		p.Value = unsafe.Pointer(&c.Floats)
	}
	return p
}
