package modbus

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/actuator"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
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

func (t table) readFunction() byte {
	return map[table]byte{coil: readCoils, discrete: readDiscretes, holding: readHoldings, input: readInputs}[t]
}

// An encoding is the way in which a value fills its words. A coil or a discrete input counts as an unsigned word.
type encoding int

const (
	unsigned encoding = iota
	signed
	floating
	text
)

// A format is a type that a model can give a register.
type format struct {
	encoding encoding
	words    int
}

var formats = map[string]format{
	"uint16": {unsigned, 1}, "uint32": {unsigned, 2}, "uint64": {unsigned, 4},
	"int16": {signed, 1}, "int32": {signed, 2}, "int64": {signed, 4},
	"float32": {floating, 2}, "float64": {floating, 4},
	"text": {text, 0},
}

const (
	noBit = -1
	// maxExponent is that of the largest power of ten that a float holds exactly.
	maxExponent = 22
)

// A register is one named value of a device. A number's value is its raw number times scale and
// times ten to the power of its factor, plus offset.
type register struct {
	name    string
	table   table
	address int
	format
	lowWordFirst, lowByteFirst bool
	bit                        int
	scale, offset              float64
	factorName                 string
	factor                     *register
	safe                       agents.Value // of type Unknown if there is none
}

func (r *register) end() int { return r.address + r.words }

// span returns the addresses that one request must read for the register and its factor.
func (r *register) span() (start, end int) {
	if r.factor == nil {
		return r.address, r.end()
	}
	return min(r.address, r.factor.address), max(r.end(), r.factor.end())
}

func (r *register) String() string { return string(r.table) + " " + strconv.Itoa(r.address) }

func (r *register) scaled() bool { return r.scale != 1 || r.offset != 0 || r.factorName != "" }

func (r *register) attributeType() agents.Type {
	switch {
	case r.table.bits() || r.bit != noBit:
		return agents.Bool
	case r.encoding == text:
		return agents.String
	case r.encoding != floating && !r.scaled():
		return agents.Int
	}
	return agents.Float
}

// reorder turns the device's order of words and bytes into the highest first, or back.
func (r *register) reorder(words []uint16) []uint16 {
	words = slices.Clone(words)
	if r.lowWordFirst && r.encoding != text {
		slices.Reverse(words)
	}
	if r.lowByteFirst {
		for i, word := range words {
			words[i] = bits.ReverseBytes16(word)
		}
	}
	return words
}

// decode returns the register's value, given words from the address start that cover its span.
func (r *register) decode(words []uint16, start int) (agents.Value, error) {
	v, own := agents.Value{Type: r.attributeType()}, r.reorder(words[r.address-start:r.end()-start])
	if r.encoding == text {
		v.Text = decodeText(appendWords(nil, own...))
		return v, nil
	}
	var raw uint64
	for _, word := range own {
		raw = raw<<16 | uint64(word)
	}
	unused := 64 - 16*r.words
	switch {
	case v.Type == agents.Bool:
		v.Bool = raw>>max(r.bit, 0)&1 != 0
	case v.Type == agents.Int && r.encoding == signed:
		v.Int = int64(raw<<unused) >> unused
	case v.Type == agents.Int && raw > math.MaxInt64:
		return v, fmt.Errorf("%d is too large for an int", raw)
	case v.Type == agents.Int:
		v.Int = int64(raw)
	default:
		exponent, err := r.exponent(words, start)
		v.Float = r.rescale(r.number(raw), exponent)
		if err == nil && math.IsNaN(v.Float) {
			err = errors.New("it is not a number")
		}
		return v, err
	}
	return v, nil
}

func (r *register) number(raw uint64) float64 {
	switch unused := 64 - 16*r.words; {
	case r.encoding == unsigned:
		return float64(raw)
	case r.encoding == signed:
		return float64(int64(raw<<unused) >> unused)
	case r.words == 2:
		return numeric.Widen(math.Float32frombits(uint32(raw)))
	}
	return math.Float64frombits(raw)
}

func (r *register) exponent(words []uint16, start int) (int, error) {
	if r.factor == nil {
		return 0, nil
	}
	factor, err := r.factor.decode(words, start)
	if err == nil && (factor.Int < -maxExponent || factor.Int > maxExponent) {
		return 0, fmt.Errorf("its factor %s is %d, which is no usable power of ten", r.factor.name, factor.Int)
	}
	return int(factor.Int), err
}

// rescale divides where it can, because 3/10 is 0.3 and 3*0.1 is not.
func (r *register) rescale(raw float64, exponent int) float64 {
	multiplier, divisor := r.scale, 1.0
	if inverse := 1 / r.scale; inverse == math.Trunc(inverse) {
		multiplier, divisor = 1, inverse
	}
	return float64(raw*multiplier*math.Pow10(max(exponent, 0)))/(divisor*math.Pow10(max(-exponent, 0))) + r.offset
}

// decodeText drops the padding. What is not UTF-8 is read as Latin-1.
func decodeText(b []byte) string {
	b, _, _ = bytes.Cut(b, []byte{0})
	b = bytes.TrimRight(b, " ")
	if utf8.Valid(b) {
		return string(b)
	}
	var latin strings.Builder
	for _, char := range b {
		latin.WriteRune(rune(char))
	}
	return latin.String()
}

// encode returns the words for the nearest value that the register can hold, and whether v, which must
// not be NaN, is within its range. A bit is set for any value but zero, and is returned in its place.
func (r *register) encode(v agents.Value) (words []uint16, fits bool) {
	if r.scaled() {
		v = agents.Value{Type: agents.Float, Float: (actuator.Number(v) - r.offset) / r.scale}
	}
	var raw uint64
	switch {
	case r.encoding == text:
		return r.encodeText(v.Text)
	case r.attributeType() == agents.Bool:
		fits = true
		if actuator.Number(v) != 0 {
			raw = 1 << max(r.bit, 0)
		}
	case r.encoding == floating:
		var f float64
		f, fits = actuator.Float(actuator.Number(v), 16*r.words)
		raw = math.Float64bits(f)
		if r.words == 2 {
			raw = uint64(math.Float32bits(float32(f)))
		}
	default:
		raw, fits = actuator.Integer(v, 16*r.words, r.encoding == signed)
	}
	for i := r.words - 1; i >= 0; i-- {
		words = append(words, uint16(raw>>(16*i)))
	}
	return r.reorder(words), fits
}

// encodeText pads with zeros, or cuts between two characters.
func (r *register) encodeText(s string) (words []uint16, fits bool) {
	padded := make([]byte, 2*r.words)
	copy(padded, strings.ToValidUTF8(s[:min(len(s), len(padded))], ""))
	for pair := range slices.Chunk(padded, 2) {
		words = append(words, binary.BigEndian.Uint16(pair))
	}
	return r.reorder(words), len(s) <= len(padded)
}
