package fleet

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// ranks reports whether a value has a place in an order.
func ranks(v *agents.Value) bool { return v.Type != agents.Unknown && !math.IsNaN(v.Float) }

// compareValues orders two values of one type.
func compareValues(a, b *agents.Value) int {
	switch {
	case a.Type == agents.String:
		return compareNaturally(a.Text, b.Text)
	case a.Type == agents.Floats:
		return slices.Compare(a.Floats, b.Floats)
	case a.Bool && !b.Bool:
		return 1
	case b.Bool && !a.Bool:
		return -1
	}
	return cmp.Or(cmp.Compare(a.Int, b.Int), cmp.Compare(a.Float, b.Float))
}

// compareNaturally compares runs of digits as numbers, so that f2 comes before f10.
func compareNaturally(a, b string) int {
	for a != "" && b != "" {
		x, y := leadingDigits(a), leadingDigits(b)
		if x == 0 || y == 0 {
			if a[0] != b[0] {
				return cmp.Compare(a[0], b[0])
			}
			a, b = a[1:], b[1:]
			continue
		}
		p, q := strings.TrimLeft(a[:x], "0"), strings.TrimLeft(b[:y], "0")
		if order := cmp.Or(len(p)-len(q), strings.Compare(p, q)); order != 0 {
			return order
		}
		a, b = a[x:], b[y:]
	}
	return len(a) - len(b)
}

func leadingDigits(text string) (n int) {
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return n
}
