// Package spell finds the word that a misspelt one was meant to be.
package spell

import (
	"iter"
	"strings"
)

// maxLength bounds the cost of one comparison.
const maxLength = 128

// Nearest returns the first of the candidates closest to word, or "" if none is close.
func Nearest(word string, candidates iter.Seq[string]) string {
	want := []rune(strings.ToLower(word))
	if len(want) > maxLength {
		return ""
	}
	best, limit := "", min(max((len(want)+1)/3, 1), 3)
	for candidate := range candidates {
		got := []rune(strings.ToLower(candidate))
		if candidate == word || len(got) > len(want)+limit || len(got) < len(want)-limit {
			continue
		}
		if d := distance(want, got); d <= limit && d < max(len(want), len(got)) {
			best, limit = candidate, d-1
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b []rune) int {
	width := len(b) + 1
	cells := make([]int, 3*width)
	older, previous, row := cells[:width], cells[width:2*width], cells[2*width:]
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range b {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
