package contract

import (
	"strings"
	"unicode/utf8"
)

// Differing returns the change with long values cut down to where they differ.
func (p ParameterChange) Differing() ParameterChange {
	if p.Old != nil && p.New != nil {
		before, after := *p.Old, *p.New
		before.Value, after.Value = differing(before.Value, after.Value)
		p.Old, p.New = &before, &after
	}
	return p
}

// differing leaves out the lines with which two long texts both begin or end, and most of what
// a long line shares before its first difference. An ellipsis stands for what is left out.
func differing(a, b string) (string, string) {
	const short = 80
	if a == b || max(len(a), len(b)) <= short {
		return a, b
	}
	x, y := strings.Split(a, "\n"), strings.Split(b, "\n")
	var head, tail string
	for min(len(x), len(y)) > 1 && x[0] == y[0] {
		x, y, head = x[1:], y[1:], "…"
	}
	for min(len(x), len(y)) > 1 && x[len(x)-1] == y[len(y)-1] {
		x, y, tail = x[:len(x)-1], y[:len(y)-1], "…"
	}
	a, b = strings.Join(x, "\n"), strings.Join(y, "\n")
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	cut := 0
	if same > short {
		cut, head = same-short/2, "…"
	}
	for cut < same && (a[cut] == ' ' || a[cut] == '\t' || !utf8.RuneStart(a[cut])) {
		cut++
	}
	return head + a[cut:] + tail, head + b[cut:] + tail
}
