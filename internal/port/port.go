// Package port holds the rules by which an agent's inputs see cells.
package port

import (
	"hash/crc32"
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// Of returns the port behind an input or an attribute, each of which is just that in memory.
func Of[T agents.Input | agents.Output](field *T) *cell.Port {
	return (*cell.Port)(unsafe.Pointer(field))
}

// OfField is [Of] for a struct's field, which may also be an In or an Out.
func OfField(field reflect.Value) *cell.Port { return (*cell.Port)(field.Addr().UnsafePointer()) }

// Age returns how long before a step an input was written. It takes a fraction of the time that [agents.Input.Time] does.
func Age(in *agents.Input, t agents.Tick) time.Duration {
	p := Of(in)
	return time.Duration(t.UnixNano - p.Frame.Skew - p.Frame.Shift - p.Cell.Time)
}

// AllGood reports whether the step under way is known to have only good inputs. If not, they may still all be good.
func AllGood(inputs []agents.Input) bool { return len(inputs) == 0 || Of(&inputs[0]).Frame.Good }

// Rules returns the flags of an input that keep its agent from stepping, and those that make what
// the agent writes stale.
func Rules(b *agents.Binding, traits agents.Traits, hasFallback bool) (needs, taints cell.Flags) {
	if !b.Optional && !traits.Has(agents.Sink) {
		needs = cell.Missing
	}
	if !b.Tolerant && !b.Delayed && !hasFallback {
		taints = cell.Stale | cell.Lost
	}
	return needs, taints
}

// NewView returns an input's view of a cell. Initial and fallback may be nil.
func NewView(of *cell.Cell, b *agents.Binding, initial, fallback *agents.Value, maxAge time.Duration) *cell.View {
	v := &cell.View{Cell: cell.Cell{Kind: uint8(b.Type), Flags: cell.Missing}, Of: of, MaxAge: int64(maxAge)}
	v.Plain = maxAge == 0 && of.Kind == v.Cell.Kind
	if maxAge > 0 {
		v.Cell.MaxAge = uint32(min((maxAge-1)/time.Millisecond+1, math.MaxUint32))
	}
	if initial != nil {
		v.Initial = new(CellOf(initial))
	} else if b.Delayed {
		v.Initial = &cell.Cell{Kind: v.Cell.Kind}
	}
	if fallback != nil {
		v.Fallback = new(CellOf(fallback))
	}
	return v
}

// ValueOf shares a vector's memory with c.
func ValueOf(c *cell.Cell) agents.Value {
	return agents.Value{Type: agents.Type(c.Kind), Float: c.Float, Int: c.Int, Bool: c.Bool, Text: c.Text, Floats: c.Floats}
}

// CellOf shares a vector's memory with v.
func CellOf(v *agents.Value) cell.Cell {
	return cell.Cell{Kind: uint8(v.Type), Float: v.Float, Int: v.Int, Bool: v.Bool, Text: v.Text, Floats: v.Floats}
}

// Cells returns the cells that attributes write.
func Cells(outputs []agents.Output) []*cell.Cell {
	cells := make([]*cell.Cell, len(outputs))
	for i := range outputs {
		cells[i] = Of(&outputs[i]).Cell
	}
	return cells
}

// Layout returns a hash of the names and types of attributes.
func Layout(attributes []agents.Attribute) uint32 {
	var b []byte
	for _, a := range attributes {
		b = append(wire.AppendBytes(b, a.Name), byte(a.Type))
	}
	return crc32.ChecksumIEEE(b)
}
