package modbus

import (
	"math"
	"strconv"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// A table is one of a device's four address spaces.
type table string

const (
	coil     table = "coil"
	discrete table = "discrete"
	holding  table = "holding"
	input    table = "input"
)

func (t table) bits() bool { return t == coil || t == discrete }

// A format is the way in which a number fills one or two words. A bit counts as a word.
type format struct {
	name     string
	words    int
	min, max float64
}

var (
	bitFormat     = format{"bit", 1, 0, 1}
	float32Format = format{"float32", 2, -math.MaxFloat32, math.MaxFloat32}
	// The first of the formats is the default.
	formats = []format{
		{"uint16", 1, 0, math.MaxUint16},
		{"int16", 1, math.MinInt16, math.MaxInt16},
		{"uint32", 2, 0, math.MaxUint32},
		{"int32", 2, math.MinInt32, math.MaxInt32},
		float32Format,
	}
)

// A register is one named value of a device. Its value is its raw number times scale, plus offset.
type register struct {
	name          string
	table         table
	address       int
	format        format
	lowFirst      bool
	scale, offset float64
	safe          *float64
}

func (r *register) end() int { return r.address + r.format.words }

func (r *register) String() string { return string(r.table) + " " + strconv.Itoa(r.address) }

func (r *register) attributeType() agents.Type {
	switch {
	case r.table.bits():
		return agents.Bool
	case r.format != float32Format && r.scale == 1 && r.offset == 0:
		return agents.Int
	}
	return agents.Float
}

func (r *register) decode(words []uint16) float64 {
	bits := uint32(words[0])
	if r.format.words == 2 {
		if bits = bits<<16 | uint32(words[1]); r.lowFirst {
			bits = bits<<16 | bits>>16
		}
	}
	raw := float64(bits)
	switch {
	case r.format == float32Format:
		// The shortest decimal makes 21.3 of what would be 21.299999237060547.
		var text [32]byte
		raw, _ = strconv.ParseFloat(string(strconv.AppendFloat(text[:0], float64(math.Float32frombits(bits)), 'g', -1, 32)), 64)
	case raw > r.format.max:
		raw += 2 * r.format.min
	}
	// Likewise, 3/10 is 0.3 where 3*0.1 is not.
	if divisor := 1 / r.scale; divisor == math.Trunc(divisor) {
		return raw/divisor + r.offset
	}
	return float64(raw*r.scale) + r.offset
}

// encode returns the words for the nearest value that the register can hold, and whether value,
// which must not be NaN, is within its range. A bit is set for any value but zero.
func (r *register) encode(value float64) (words [2]uint16, fits bool) {
	if r.table.bits() {
		return [2]uint16{bitWord(value != 0)}, true
	}
	raw := (value - r.offset) / r.scale
	if r.format != float32Format {
		raw = math.Round(raw)
	}
	limited := min(max(raw, r.format.min), r.format.max)
	bits := math.Float32bits(float32(limited))
	if r.format != float32Format {
		bits = uint32(int64(limited))
	}
	if r.format.words == 1 || r.lowFirst {
		return [2]uint16{uint16(bits), uint16(bits >> 16)}, limited == raw
	}
	return [2]uint16{uint16(bits >> 16), uint16(bits)}, limited == raw
}

func bitWord(set bool) uint16 {
	if set {
		return 1
	}
	return 0
}
