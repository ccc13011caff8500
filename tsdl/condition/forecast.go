package condition

import (
	"math"
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"
)

// Outcomes say whether a condition may be true, and whether it may be false.
type outcomes struct{ yes, no bool }

var either = outcomes{true, true}

// A forecast returns at least the outcomes that the nodes of a summary have.
type forecast func(Summary) outcomes

// forecastOf needs a condition that has been compiled.
func forecastOf(node ast.Node) forecast {
	var c compiler
	t := test{holds: c.condition(node), compiler: &c}
	if len(c.names) == 0 || len(c.names) == 1 && !c.calculates {
		return t.forecast
	}
	switch n := node.(type) {
	case *ast.UnaryNode:
		if !isInfix(n) {
			inner := forecastOf(n.Node)
			return func(s Summary) outcomes {
				o := inner(s)
				return outcomes{o.no, o.yes}
			}
		}
	case *ast.BinaryNode:
		if and := isAnd(n); and || isOr(n) {
			left, right := forecastOf(n.Left), forecastOf(n.Right)
			return func(s Summary) outcomes {
				a, b := left(s), right(s)
				if and {
					return outcomes{a.yes && b.yes, a.no || b.no}
				}
				return outcomes{a.yes || b.yes, a.no && b.no}
			}
		}
	}
	return func(Summary) outcomes { return either }
}

// A test is a condition on at most one property. Its outcome can change only at its constants, so
// trying it on a few values of a range gives the outcomes of all.
type test struct {
	holds predicate
	*compiler
}

func (t test) forecast(s Summary) (o outcomes) {
	if len(t.names) == 0 {
		holds := t.holds(nil)
		return outcomes{holds, !holds}
	}
	r, properties := s.of(t.names[0]), Properties{}
	if t.spells && (r.Numbers || r.Many) {
		return either
	}
	try := func() {
		holds := t.holds(properties)
		o = outcomes{o.yes || holds, o.no || !holds}
	}
	if r.Lacking {
		try()
	}
	for _, text := range slices.Concat(r.Texts, t.samples(r)) {
		properties[t.names[0]] = text
		try()
	}
	return o
}

// samples returns values that stand for a range's numbers, and for texts that it does not list.
func (t test) samples(r Range) (texts []string) {
	numbers, longest := []float64{r.Min, r.Max}, ""
	for _, c := range t.constants {
		if c.numeric && r.Numbers && r.Min <= c.number && c.number <= r.Max {
			texts = append(texts, c.text)
			numbers = append(numbers, max(math.Nextafter(c.number, math.Inf(-1)), r.Min), c.number, min(math.Nextafter(c.number, math.Inf(1)), r.Max))
		} else if !c.numeric && r.Many {
			texts = append(texts, c.text)
		}
		if len(c.text) > len(longest) {
			longest = c.text
		}
	}
	if r.Many {
		texts = append(texts, longest+"?")
	}
	for i := 0; r.Numbers && i < len(numbers); i++ {
		// With so many digits it equals no constant's text, only its number.
		texts = append(texts, strconv.FormatFloat(numbers[i], 'e', len(longest)+17, 64))
	}
	return texts
}
