package cell

import (
	"encoding/binary"

	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// AppendValue adds the binary form of a cell's value to b.
func AppendValue(b []byte, c *Cell) []byte {
	switch c.Kind {
	case Float:
		b = wire.AppendFloat(b, c.Float)
	case Int:
		b = binary.AppendVarint(b, c.Int)
	case Bool:
		b = wire.AppendBool(b, c.Bool)
	case String:
		b = wire.AppendBytes(b, c.Text)
	case Floats:
		b = binary.AppendUvarint(b, uint64(len(c.Floats)))
		for _, f := range c.Floats {
			b = wire.AppendFloat(b, f)
		}
	}
	return b
}

// ReadValue reads a value of the cell's kind into it.
func ReadValue(r *wire.Reader, c *Cell) {
	switch c.Kind {
	case 0:
	case Float:
		c.Float = r.Float()
	case Int:
		c.Int = r.Int()
	case Bool:
		c.Bool = r.Bool()
	case String:
		if text := r.Bytes(); string(text) != c.Text {
			c.Text = string(text)
		}
	case Floats:
		c.Floats = c.Floats[:0]
		for n := r.Count(); n > 0 && r.Err == nil; n-- {
			c.Floats = append(c.Floats, r.Float())
		}
	default:
		r.Fail()
	}
}

// ValueSize returns how many bytes the value of some kind takes with which b begins. For a damaged one, that is all of b.
func ValueSize(b []byte, kind uint8) int {
	switch kind {
	case Float:
		return min(8, len(b))
	case Bool:
		return min(1, len(b))
	}
	n, size := binary.Uvarint(b)
	switch {
	case size <= 0 || kind != Int && n > uint64(len(b)):
		return len(b)
	case kind == String:
		return min(size+int(n), len(b))
	case kind == Floats:
		return min(size+8*int(n), len(b))
	}
	return size
}
