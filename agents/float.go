package agents

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// appendFloat writes the shortest exact form, with an exponent only at extreme sizes.
func appendFloat(b []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case size >= 0x1p-9 && size < 0x1p52:
		if f < 0 {
			b = append(b, '-')
		}
		digits, places := shortest(size)
		return appendDecimal(b, digits, places)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(b, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(b, f, 'f', -1, 64)
}

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

// shortest returns the decimal that strconv would choose, as 16 or 17 digits of which some places
// follow the point. From 2^-9 up to 2^52, 128 bits hold every product exactly, which makes it
// several times cheaper. Sinks would otherwise spend most of their time in strconv.
func shortest(f float64) (digits uint64, places int) {
	raw := math.Float64bits(f)
	mantissa, shift := raw&(1<<52-1)|1<<52, 1075-raw>>52 // f is mantissa / 2^shift
	// With so many places, neighbouring floats are between one and ten last digits apart.
	places = int(shift*78913>>18) + 1
	scaled := func(halves uint64) (whole, fraction uint64) {
		high, low := bits.Mul64(halves, powersOfTen[places])
		return high<<(63-shift) | low>>(shift+1), low << (63 - shift)
	}
	// Whatever lies between these two reads back as f. That can be only one multiple of ten.
	lower, _ := scaled(2*mantissa - 1)
	upper, _ := scaled(2*mantissa + 1)
	if tens := upper / 10 * 10; tens > lower {
		return tens, places
	}
	digits, fraction := scaled(2 * mantissa)
	if fraction|(digits&1) > 1<<63 { // a half goes to the even digit
		digits++
	}
	return digits, places
}

// appendDecimal writes what shortest returns, without needless zeros.
func appendDecimal(b []byte, digits uint64, places int) []byte {
	var text [24]byte
	binary.BigEndian.PutUint64(text[:], zeros+digits/1e16)
	binary.LittleEndian.PutUint64(text[8:], eightDigits(digits/1e8%1e8))
	binary.LittleEndian.PutUint64(text[16:], eightDigits(digits%1e8))
	first, point, end := 7, len(text)-places, len(text)
	if digits < 1e16 {
		first++
	}
	for end > point && text[end-1] == '0' {
		end--
	}
	if b = append(b, text[min(first, point-1):point]...); end == point {
		return b
	}
	return append(append(b, '.'), text[point:end]...)
}

const zeros = '0' * 0x0101010101010101

// eightDigits returns the digits of n < 1e8, with the first in the lowest byte. Each line halves
// all the groups of digits at once, dividing by a multiplication and a shift.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f_0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (twos-10*tens)<<8 | zeros
}
