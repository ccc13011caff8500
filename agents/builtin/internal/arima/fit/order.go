package fit

import (
	"fmt"
	"strconv"
	"strings"
)

// The greatest P or Q, and the greatest D.
const (
	maxLag         = 8
	maxDifferences = 2
)

// An Order counts a model's autoregressive terms, differences and moving-average terms.
type Order struct{ P, D, Q int }

// ParseOrder reads "p,d,q".
func ParseOrder(text string) (Order, error) {
	var o Order
	text = strings.TrimSpace(text)
	parts := strings.Split(text, ",")
	ok := len(parts) == 3
	for i, field := range []*int{&o.P, &o.D, &o.Q} {
		if ok {
			n, err := strconv.Atoi(strings.TrimSpace(parts[i]))
			*field, ok = n, err == nil
		}
	}
	if !ok {
		return o, fmt.Errorf("%q is not an order; write p,d,q, as in 2,1,1", text)
	}
	return o, o.check()
}

func (o Order) check() error {
	if min(o.P, o.D, o.Q) < 0 || max(o.P, o.Q) > maxLag || o.D > maxDifferences {
		return fmt.Errorf("the order %v is out of range: p and q are from 0 to %d, and d from 0 to %d", o, maxLag, maxDifferences)
	}
	return nil
}

// String returns the text that ParseOrder reads.
func (o Order) String() string { return fmt.Sprintf("%d,%d,%d", o.P, o.D, o.Q) }

// parameters counts what a fit estimates: the coefficients, the variance and any mean.
func (o Order) parameters() int {
	if o.D == 0 {
		return o.P + o.Q + 2
	}
	return o.P + o.Q + 1
}
