package agents

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

// Data lists the Go types of the five types of attribute.
type Data interface {
	float64 | int64 | bool | string | []float64
}

// An In is an input of a fixed type.
type In[T Data] struct {
	_ [0]T
	Input
}

// Get returns the input's value, or zero if it has none. A slice belongs to the platform: do not
// change it, or keep it beyond the step.
func (in *In[T]) Get() T { return *(*T)(in.port.Value) }

// An Input is an input of any type. A []Input field is in the order of [Shape.Inputs].
type Input struct{ port cell.Port }

// Has reports whether the input has a value.
func (in *Input) Has() bool { return in.port.Cell.Flags&cell.Missing == 0 }

// Fresh reports whether the input was written in this instant. A delayed input never is.
func (in *Input) Fresh() bool { return in.port.Cell.Stamp == in.port.Frame.Stamp }

// Stale reports whether the value is of stale quality, its producer is lost, or it is older than
// the input's max-age.
func (in *Input) Stale() bool { return in.port.Cell.Flags&(cell.Stale|cell.Lost) != 0 }

// Valid reports whether the input has a value to act on: a good one, or its fallback.
func (in *Input) Valid() bool {
	flags := in.port.Cell.Flags
	return flags&(cell.Missing|cell.Stale|cell.Lost) == 0 || flags&cell.Fallback != 0
}

// HasOwnTime reports whether the input is fresh, and its sample has a time of its own, such as a
// device's. [Tick.Time] is then that time.
func (in *Input) HasOwnTime() bool { return in.Fresh() && in.port.Cell.Flags&cell.Dated != 0 }

// Time returns when the value was written. For an initial value it is the start of the run. It is
// counted back from [Tick.Time], so the two give the value's age on the clock, whatever the date is.
func (in *Input) Time() time.Time {
	return time.Unix(0, in.port.Cell.Time+in.port.Frame.Skew+in.port.Frame.Shift).UTC()
}

// Type returns the input's type.
func (in *Input) Type() Type { return Type(in.port.Cell.Kind) }

// Float returns the value of a float, int or bool input as a float.
func (in *Input) Float() float64 { return in.port.Cell.Number() }

// Int returns the value of an int input.
func (in *Input) Int() int64 { return in.port.Cell.Int }

// Bool returns the value of a bool input.
func (in *Input) Bool() bool { return in.port.Cell.Bool }

// Text returns the value of a string input.
func (in *Input) Text() string { return in.port.Cell.Text }

// Floats returns the value of a floats input, on the terms of [In.Get].
func (in *Input) Floats() []float64 { return in.port.Cell.Floats }

// Value returns the value with its type.
func (in *Input) Value() Value { return valueOf(in.port.Cell) }

// An Out is an attribute of a fixed type.
type Out[T Data] struct {
	_ [0]T
	Output
}

// Set writes the attribute. A slice is copied when the step ends.
func (out *Out[T]) Set(v T) {
	*(*T)(out.port.Value) = v
	out.port.Cell.Flags |= cell.Written
}

// Get returns the value last written, or zero.
func (out *Out[T]) Get() T { return *(*T)(out.port.Value) }

// An Output is an attribute of any type. A []Output field is in the order in which
// [Shape.AddAttribute] declared them. Use the setter of the attribute's type.
type Output struct{ port cell.Port }

// Type returns the attribute's type.
func (out *Output) Type() Type { return Type(out.port.Cell.Kind) }

// SetFloat writes a float attribute.
func (out *Output) SetFloat(v float64) { out.write().Float = v }

// SetInt writes an int attribute.
func (out *Output) SetInt(v int64) { out.write().Int = v }

// SetBool writes a bool attribute.
func (out *Output) SetBool(v bool) { out.write().Bool = v }

// SetText writes a string attribute.
func (out *Output) SetText(v string) { out.write().Text = v }

// SetFloats writes a floats attribute. The slice is copied when the step ends.
func (out *Output) SetFloats(v []float64) { out.write().Floats = v }

// SetValue writes a value of the attribute's type.
func (out *Output) SetValue(v Value) {
	c := out.write()
	c.Float, c.Int, c.Bool, c.Text, c.Floats = v.Float, v.Int, v.Bool, v.Text, v.Floats
}

// SetStale chooses the quality of the value just written, which otherwise follows the inputs.
func (out *Output) SetStale(stale bool) {
	c := out.port.Cell
	if c.Flags&cell.Written == 0 {
		return
	}
	c.Flags = c.Flags&^cell.Stale | cell.Rated
	if stale {
		c.Flags |= cell.Stale
	}
}

// Invalidate says that the attribute's source has no good value now. It writes the present value
// again, as stale. If there is none, readers get a stale sample without a value.
func (out *Output) Invalidate() {
	c := out.port.Cell
	if c.Flags&cell.Written != 0 || c.Flags&(cell.Missing|cell.Clearing) == 0 {
		c.Flags |= cell.Written | cell.Rated | cell.Stale
	} else {
		c.Flags |= cell.Clearing | cell.Rated
	}
}

// Clear takes the attribute's value away, as when it belongs to another device than the rest of the
// sample. That triggers no step. Agents without state that read the attribute lose their results
// too, and a keyed reader keeps the value that each key had. It is for sources: in an agent with a
// key or tasks, readers do not learn of it.
func (out *Output) Clear() {
	c := out.port.Cell
	c.Flags = c.Flags&^(cell.Written|cell.Rated) | cell.Clearing
}

func (out *Output) write() *cell.Cell {
	c := out.port.Cell
	c.Flags |= cell.Written
	return c
}

func valueOf(c *cell.Cell) Value {
	return Value{Type: Type(c.Kind), Float: c.Float, Int: c.Int, Bool: c.Bool, Text: c.Text, Floats: c.Floats}
}
