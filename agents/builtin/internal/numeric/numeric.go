// Package numeric holds what several classes need to know about floats.
package numeric

import "strconv"

// Finite reports whether x is neither NaN nor an infinity. For those the difference is NaN, which fails any comparison.
func Finite(x float64) bool { return x-x <= 0 }

// Widen returns the shortest decimal that rounds to f, as a device's display shows it.
// It makes 21.3 of what would be 21.299999237060547.
func Widen(f float32) float64 {
	var text [32]byte
	wide, _ := strconv.ParseFloat(string(strconv.AppendFloat(text[:0], float64(f), 'g', -1, 32)), 64) // it parses its own output
	return wide
}
