// Package glob matches patterns with "*" against many names, without trying every name.
package glob

import (
	"index/suffixarray"
	"slices"
	"strings"
)

// edge stands before and after each name in the index, and so anchors a pattern's ends.
const edge = "\x00"

// An Index holds a list of names.
type Index struct {
	text string
	// starts has the offset of the edge before each name, and of the last edge.
	starts   []int
	suffixes *suffixarray.Index
	// Tried counts the names that were compared with a pattern.
	Tried int
}

// NewIndex indexes n names.
func NewIndex(n int, name func(int) string) *Index {
	x := &Index{starts: make([]int, n+1)}
	text := []byte(edge)
	for i := range n {
		text = append(append(text, name(i)...), edge...)
		x.starts[i+1] = len(text) - 1
	}
	x.text, x.suffixes = string(text), suffixarray.New(text)
	return x
}

// Match returns the numbers of the names that match, in rising order.
func (x *Index) Match(pattern string) []int {
	pieces := strings.FieldsFunc(edge+pattern+edge, func(r rune) bool { return r == '*' })
	found := x.rarest(pieces)
	x.Tried += len(found)
	for i, offset := range found {
		after, _ := slices.BinarySearch(x.starts, offset+1)
		found[i] = after - 1
	}
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(i int) bool {
		return i == len(x.starts)-1 || !containsInOrder(x.text[x.starts[i]:x.starts[i+1]+1], pieces)
	})
}

// rarest returns the offsets of a piece that occurs about as seldom as any.
func (x *Index) rarest(pieces []string) []int {
	for limit := 16; ; limit *= 4 {
		for _, piece := range pieces {
			if offsets := x.suffixes.Lookup([]byte(piece), limit); len(offsets) < limit {
				return offsets
			}
		}
	}
}

func containsInOrder(text string, pieces []string) bool {
	for _, piece := range pieces {
		var found bool
		if _, text, found = strings.Cut(text, piece); !found {
			return false
		}
	}
	return true
}
