package dates

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"time"
)

var errNoNumber = errors.New("it is not a number, as the other times are")

// A decimal is a number that is kept exactly to nine places.
type decimal struct {
	whole, billionths int64
	places            int
}

func (d decimal) float() float64 { return float64(d.whole) + float64(d.billionths)/1e9 }

// parseDecimal reads a number with either decimal mark.
func parseDecimal(text []byte) (decimal, bool) {
	var d decimal
	rest, negative := bytes.CutPrefix(text, []byte("-"))
	digits := 0
	for ; len(rest) > 0 && isDigit(rest[0]); rest = rest[1:] {
		digit := int64(rest[0] - '0')
		if d.whole > (math.MaxInt64-digit)/10 {
			return d, false
		}
		d.whole = d.whole*10 + digit
		digits++
	}
	if len(rest) > 0 && (rest[0] == '.' || rest[0] == ',') {
		billionths, after := fraction(rest[1:])
		d.billionths, d.places, rest = int64(billionths), len(rest)-1-len(after), after
	}
	if len(rest) > 0 && rest[0]|0x20 == 'e' {
		f, err := strconv.ParseFloat(string(bytes.Replace(text, []byte(","), []byte("."), 1)), 64)
		if err != nil || math.Abs(f) > 9e18 {
			return d, false
		}
		return parseDecimal(strconv.AppendFloat(nil, f, 'f', -1, 64))
	}
	if negative {
		d.whole, d.billionths = -d.whole, -d.billionths
	}
	return d, len(rest) == 0 && digits+d.places > 0
}

// number reads a count of the format's unit.
func (r *Reader) number(text []byte) (int64, error) {
	d, ok := parseDecimal(text)
	if !ok {
		return 0, errNoNumber
	}
	unit := int64(r.format.unit)
	if math.Abs(d.float())*float64(unit) > 9.2e18 {
		return 0, errRange
	}
	at := d.whole*unit + d.billionths*(unit/1e9) + d.billionths*(unit%1e9)/1e9
	if !r.format.serial {
		return at, nil
	}
	// Serial days count from 30 December 1899. Their decimals only come near the time that is meant.
	const daysTo1970 = 25569
	precision := time.Millisecond
	if d.places < 8 {
		precision = time.Second
	}
	at = int64(time.Duration(at).Round(precision))
	return r.instant(at/1e9-daysTo1970*secondsPerDay, int(at%1e9), false)
}
