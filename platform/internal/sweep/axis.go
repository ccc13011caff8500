package sweep

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// maxRuns bounds the combinations of a sweep.
const maxRuns = 100_000

var errTooMany = fmt.Errorf("a sweep may have at most %d combinations", maxRuns)

// An axis is a constant with the values that it takes.
type axis struct {
	name   string
	values []string
}

// A grid is all combinations of some axes, in the order of nested loops with the first outermost.
type grid []axis

// parseGrid reads texts such as KP=0.5,1,2 and KI=0.1:1:10.
func parseGrid(texts []string) (g grid, err error) {
	seen := map[string]bool{}
	for _, text := range texts {
		a, err := parseAxis(text)
		switch {
		case err != nil:
			return nil, fmt.Errorf("--sweep %s: %w", text, err)
		case seen[a.name]:
			return nil, fmt.Errorf("%s is swept twice; list its values with commas", a.name)
		case len(a.values) > maxRuns/g.size():
			return nil, errTooMany
		}
		g, seen[a.name] = append(g, a), true
	}
	return g, nil
}

func parseAxis(text string) (axis, error) {
	name, list, found := strings.Cut(text, "=")
	a := axis{name: strings.TrimSpace(name)}
	if !found || a.name == "" {
		return a, errors.New("write NAME=VALUE,VALUE… or NAME=A:B:N")
	}
	for item := range strings.SplitSeq(list, ",") {
		values, err := parseItem(strings.TrimSpace(item))
		if err != nil {
			return a, err
		}
		if a.values = append(a.values, values...); len(a.values) > maxRuns {
			return a, errTooMany
		}
	}
	return a, nil
}

// A range's ends are numbers, perhaps with a unit.
const end = `\s*([-+]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?)([a-zµ]*)\s*`

var rangePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + end + `:` + end + `:\s*(.*)$`) })

// parseItem returns the values of a range, or else the item itself.
func parseItem(item string) ([]string, error) {
	if item == "" {
		return nil, errors.New("a value is empty")
	}
	parts := rangePattern().FindStringSubmatch(item)
	if parts == nil {
		return []string{item}, nil
	}
	unit := parts[2]
	n, err := strconv.ParseInt(parts[5], 10, 64)
	switch {
	case n > maxRuns:
		return nil, errTooMany
	case err != nil || n < 2:
		return nil, fmt.Errorf("in A:B:N, N is the number of values, so it must be a whole number from 2 on, unlike %q", parts[5])
	case unit != parts[4]:
		return nil, errors.New("in A:B:N, A and B must have the same unit")
	}
	// Exact fractions give 0.3 where floats would give 0.30000000000000004.
	at, _ := new(big.Rat).SetString(parts[1])
	step, _ := new(big.Rat).SetString(parts[3])
	step.Sub(step, at).Quo(step, big.NewRat(n-1, 1))
	values := make([]string, n)
	for i := range values {
		if values[i] = at.RatString() + unit; !at.IsInt() {
			value, _ := at.Float64()
			values[i] = strconv.FormatFloat(value, 'f', -1, 64) + unit
		}
		at.Add(at, step)
	}
	return values, nil
}

func (g grid) size() int {
	size := 1
	for _, a := range g {
		size *= len(a.values)
	}
	return size
}

// values returns each axis's value in a combination.
func (g grid) values(run int) []string {
	values := make([]string, len(g))
	for i := len(g) - 1; i >= 0; i-- {
		n := len(g[i].values)
		values[i], run = g[i].values[run%n], run/n
	}
	return values
}

// name returns a combination as "KP=1 KI=0.5".
func (g grid) name(run int) string {
	pairs := g.values(run)
	for i := range pairs {
		pairs[i] = g[i].name + "=" + pairs[i]
	}
	return strings.Join(pairs, " ")
}
