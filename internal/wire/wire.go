// Package wire holds the primitives of the binary formats for samples, state and snapshots.
package wire

import (
	"encoding/binary"
	"errors"
	"math"
)

// ErrDamaged reports data that ends early or holds something impossible.
var ErrDamaged = errors.New("the data is damaged")

// AppendFloat adds the eight bytes of f.
func AppendFloat(b []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(b, math.Float64bits(f))
}

// AppendBool adds one byte.
func AppendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// AppendBytes adds the length of v, then v.
func AppendBytes[T string | []byte](b []byte, v T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(v))), v...)
}

// A Reader consumes Data. After the first error, it is empty and every method returns zero.
type Reader struct {
	Data []byte
	Err  error
}

// Fail marks the data as damaged.
func (r *Reader) Fail() { r.Data, r.Err = nil, ErrDamaged }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if len(r.Data) == 0 {
		r.Fail()
		return 0
	}
	b := r.Data[0]
	r.Data = r.Data[1:]
	return b
}

// Bool reads what AppendBool wrote.
func (r *Reader) Bool() bool { return r.Byte() != 0 }

// Uint reads an unsigned varint.
func (r *Reader) Uint() uint64 {
	if data := r.Data; len(data) > 0 && data[0] < 0x80 {
		r.Data = data[1:]
		return uint64(data[0])
	}
	v, n := binary.Uvarint(r.Data)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.Data = r.Data[n:]
	return v
}

// Int reads a signed varint.
func (r *Reader) Int() int64 {
	u := r.Uint()
	return int64(u>>1) ^ -int64(u&1)
}

// Fixed reads eight bytes as a little-endian number.
func (r *Reader) Fixed() uint64 {
	if len(r.Data) < 8 {
		r.Fail()
		return 0
	}
	v := binary.LittleEndian.Uint64(r.Data)
	r.Data = r.Data[8:]
	return v
}

// Float reads what AppendFloat wrote.
func (r *Reader) Float() float64 { return math.Float64frombits(r.Fixed()) }

// Count reads a number of elements, each of which takes at least one of the remaining bytes.
func (r *Reader) Count() int {
	n := r.Uint()
	if n > uint64(len(r.Data)) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bytes reads what AppendBytes wrote. The result shares memory with Data.
func (r *Reader) Bytes() []byte {
	n := r.Count()
	v := r.Data[:n:n]
	r.Data = r.Data[n:]
	return v
}

// Take reads n bytes that have no length before them. The result shares memory with Data.
func (r *Reader) Take(n uint64) []byte {
	if n > uint64(len(r.Data)) {
		r.Fail()
		return nil
	}
	v := r.Data[:n:n]
	r.Data = r.Data[n:]
	return v
}

// Text reads what AppendBytes wrote, as a string.
func (r *Reader) Text() string { return string(r.Bytes()) }
