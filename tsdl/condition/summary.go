package condition

import (
	"maps"
	"math"
	"slices"
)

const (
	maxTexts = 16
	maxNames = 256
	// cutOff marks a summary that has left out some names. No property can have it.
	cutOff = ""
)

// A Summary holds the range of each property over one or more nodes, in bounded space. It is plain
// data, and never changed.
type Summary map[string]Range

// A Range holds the values of one property.
type Range struct {
	// Numbers says that there are any, which lie from Min to Max.
	Numbers  bool
	Min, Max float64
	// Texts lists the other values in order, unless there are too Many.
	Texts []string
	Many  bool
	// Lacking says that some node does not have the property.
	Lacking bool
}

var anything = Range{Numbers: true, Min: -math.MaxFloat64, Max: math.MaxFloat64, Many: true, Lacking: true}

// Summarise returns the summary of one node.
func Summarise(p Properties) Summary {
	s := make(Summary, len(p))
	for name, text := range p {
		if number, ok := Number(text); ok {
			s[name] = Range{Numbers: true, Min: number, Max: number}
		} else {
			s[name] = Range{Texts: []string{text}}
		}
	}
	return s.bounded()
}

// Union returns the summary of all the nodes in some others. An empty one stands for nodes without
// properties.
func Union(summaries ...Summary) Summary {
	union := Summary{}
	for _, s := range summaries {
		for name := range s {
			if _, done := union[name]; done {
				continue
			}
			var all Range
			for _, other := range summaries {
				all = all.join(other.of(name))
			}
			union[name] = all
		}
	}
	return union.bounded()
}

// Equal reports whether two summaries say the same.
func (s Summary) Equal(other Summary) bool {
	return maps.EqualFunc(s, other, func(a, b Range) bool {
		return a.Numbers == b.Numbers && a.Min == b.Min && a.Max == b.Max && a.Many == b.Many && a.Lacking == b.Lacking && slices.Equal(a.Texts, b.Texts)
	})
}

func (s Summary) of(name string) Range {
	if r, found := s[name]; found {
		return r
	}
	if _, cut := s[cutOff]; cut {
		return anything
	}
	return Range{Lacking: true}
}

func (s Summary) bounded() Summary {
	if len(s) > maxNames {
		for _, name := range slices.Sorted(maps.Keys(s))[maxNames-1:] {
			delete(s, name)
		}
		s[cutOff] = anything
	}
	return s
}

func (r Range) join(other Range) Range {
	switch {
	case !other.Numbers:
	case r.Numbers:
		r.Min, r.Max = min(r.Min, other.Min), max(r.Max, other.Max)
	default:
		r.Numbers, r.Min, r.Max = true, other.Min, other.Max
	}
	if len(other.Texts) > 0 {
		r.Texts = slices.Concat(r.Texts, other.Texts)
		slices.Sort(r.Texts)
		r.Texts = slices.Compact(r.Texts)
	}
	if r.Many = r.Many || other.Many || len(r.Texts) > maxTexts; r.Many {
		r.Texts = nil
	}
	r.Lacking = r.Lacking || other.Lacking
	return r
}
