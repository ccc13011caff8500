package table

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// maxExact is the size up to which a float holds every whole number.
const maxExact = 1 << 53

// A tally counts what one column holds.
type tally struct {
	numbers, bools, texts int
	// words holds the first few distinct texts.
	words []string
	// points and commas count the numbers that can only be read with that decimal mark.
	points, commas int
	// doubtful is the first number, such as 1,234, that reads differently with each mark.
	doubtful     string
	doubtfulLine int
	// small counts whole numbers below 1000, big those beyond a float, and huge those beyond an int.
	small, big, huge int
	// inexact counts exponents and infinities.
	inexact int
}

const variedWords = 3

func (t *tally) add(cell []byte, line int) {
	p, ok := parsePlain(cell)
	switch {
	case !ok, p.mark == 0 && p.digits > 15, p.places == 3 && t.points == 0 && t.commas == 0 && t.doubtfulLine == 0:
		t.addUnusual(cell, line)
		return
	case p.mark == 0:
		if p.digits <= 3 {
			t.small++
		}
	case p.places == 3 && p.digits >= 4 && p.digits <= 6 && bytes.TrimPrefix(cell, []byte("-"))[0] != '0':
	case p.mark == '.':
		t.points++
	default:
		t.commas++
	}
	t.numbers++
}

// digitsMatter reports whether add could count a cell differently if it had other digits.
func digitsMatter(cell []byte) bool {
	p, ok := parsePlain(cell)
	return !ok || p.mark == 0 && p.digits > 15 || p.places == 3
}

// addPlain adds a tally of cells whose digits do not matter, a number of times.
func (t *tally) addPlain(other *tally, times int) {
	t.numbers += times * other.numbers
	t.small += times * other.small
	t.points += times * other.points
	t.commas += times * other.commas
}

func (t *tally) addUnusual(cell []byte, line int) {
	byPoint, point := parseFloat(cell, '.')
	byComma, comma := parseFloat(cell, ',')
	switch {
	case !point && !comma:
		t.addWord(cell)
		return
	case !comma:
		t.points++
	case !point:
		t.commas++
	case byPoint != byComma:
		if t.doubtfulLine == 0 {
			t.doubtful, t.doubtfulLine = string(cell), line
		}
	case math.Abs(byPoint) >= maxExact && !bytes.ContainsAny(cell, "eEfF∞"):
		if n, fits := parseInt(cell, '.'); !fits {
			t.huge++
		} else if n > maxExact || n < -maxExact {
			t.big++
		}
	case bytes.ContainsAny(cell, "eEfF∞"):
		t.inexact++
	}
	t.numbers++
}

func (t *tally) addWord(cell []byte) {
	if _, ok := parseBool(cell); ok {
		t.bools++
		return
	}
	if isGap(cell) {
		return
	}
	t.texts++
	if len(t.words) < variedWords && !slices.ContainsFunc(t.words, func(w string) bool { return w == string(cell) }) {
		t.words = append(t.words, string(cell))
	}
}

// typ chooses the column's type. A few words among numbers are bad cells, and do not make it text.
func (t *tally) typ() agents.Type {
	values := max(t.numbers, t.bools)
	whole := t.points+t.commas+t.doubtfulLine+t.inexact == 0
	switch {
	case t.texts > values, whole && len(t.words) == variedWords && t.texts*4 > values:
		return agents.String
	case t.bools > t.numbers:
		return agents.Bool
	case whole && t.huge > 0:
		return agents.String
	case whole && t.big > 0:
		return agents.Int
	}
	return agents.Float
}

// settle gives each column its type and decimal mark.
func (l *Layout) settle(tallies []tally, decimal byte) error {
	var points, commas int
	for i := range l.Columns {
		c, t := &l.Columns[i], &tallies[i]
		if c.Type == agents.Unknown {
			c.Type = t.typ()
		}
		if c.Type != agents.String {
			points, commas = points+t.points, commas+t.commas
		}
	}
	var problems []error
	for i := range l.Columns {
		c, t := &l.Columns[i], &tallies[i]
		switch {
		case decimal != 0:
			c.Decimal = decimal
		case t.points+t.commas > 0:
			c.Decimal = markOf(t.points >= t.commas)
		case t.doubtfulLine == 0 || c.Type == agents.String:
			c.Decimal = '.'
		case (points == 0) != (commas == 0):
			c.Decimal = markOf(points > 0)
		default:
			problems = append(problems, l.assumeMark(c, t))
		}
	}
	return errors.Join(problems...)
}

func markOf(point bool) byte {
	if point {
		return '.'
	}
	return ','
}

// assumeMark settles a column in which every mark has three digits after it, and for which the
// other columns give no lead.
func (l *Layout) assumeMark(c *Column, t *tally) error {
	point := !slices.Contains([]byte(t.doubtful), ',')
	c.Decimal = markOf(point)
	doubt := fmt.Sprintf(`the mark in %q (line %d, column %q) could divide decimals or thousands; set the parameter "decimal" to . or ,`,
		t.doubtful, t.doubtfulLine, c.Name)
	switch semicolons := l.Separator == ';'; {
	case point != semicolons:
		return nil
	case point && t.small == 0:
		l.Warnings = append(l.Warnings, doubt+" unless it is the decimal mark")
		return nil
	}
	return errors.New(doubt)
}
