package storage

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// A delta makes a new value out of an old one, its base. It is a list of steps. Each step has some
// literal bytes, and then the size and the place of a range to copy from the base. The place counts
// from the end of the range before. A size of zero has no place, and ends the list.
//
// A delta copies no more bytes than the base has, so a small file cannot make a huge value.

// A match is a range that the new value has in common with the base.
type match struct{ at, from, size int }

// A search looks for blocks of the base that begin at every stride bytes.
type search struct{ block, stride int }

// searches go from coarse to fine, each in what the one before has left. The coarse one is quick,
// and is not misled by a signal that has few distinct values.
var searches = [...]search{{block: 2048, stride: 8192}, {block: 16, stride: 16}}

// A value of at most smallValue bytes that keeps its size is a record of which some fields have changed. It is compared
// in place, where a match of leastMatch bytes is worth its step.
const (
	smallValue = 256
	leastMatch = 6
)

func appendDelta(b, base, value []byte) []byte {
	if len(value) <= smallValue && len(value) == len(base) {
		var room [smallValue/leastMatch + 1]match
		return appendSteps(b, base, value, matchesInPlace(room[:0], base, value))
	}
	var matches []match
	for _, s := range searches {
		if min(len(base), len(value)) >= 2*s.stride {
			matches = append(matches, s.find(base, value, matches)...)
		}
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Compare(a.at, b.at) })
	return appendSteps(b, base, value, matches)
}

func matchesInPlace(matches []match, base, value []byte) []match {
	for at := 0; at < len(value); at++ {
		size := commonPrefix(base[at:], value[at:])
		if size >= leastMatch {
			matches = append(matches, match{at, at, size})
		}
		at += size
	}
	return matches
}

// appendSteps takes matches in the order of the value.
func appendSteps(b, base, value []byte, matches []match) []byte {
	at, from, allowed := 0, 0, len(base)
	for _, m := range matches {
		size := min(m.size, allowed)
		if size == 0 {
			break
		}
		b = wire.AppendBytes(b, value[at:m.at])
		b = binary.AppendVarint(binary.AppendUvarint(b, uint64(size)), int64(m.from-from))
		at, from, allowed = m.at+size, m.from+size, allowed-size
	}
	return append(wire.AppendBytes(b, value[at:]), 0)
}

// readDelta reads a delta, and appends the value that it makes to b.
func readDelta(r *wire.Reader, b, base []byte) []byte {
	from, allowed := int64(0), uint64(len(base))
	for {
		b = append(b, r.Bytes()...)
		size := r.Uint()
		if size == 0 || r.Err != nil {
			return b
		}
		from += r.Int()
		if size > allowed || from < 0 || from > int64(len(base))-int64(size) {
			r.Fail()
			return b
		}
		b = append(b, base[from:][:size]...)
		from, allowed = from+int64(size), allowed-size
	}
}

// A span is the range of a value from start up to end.
type span struct{ start, end int }

// gaps returns what the matches leave of a value, given where each starts in it.
func gaps(size int, matches []match, start func(match) int) (left []span) {
	slices.SortFunc(matches, func(a, b match) int { return cmp.Compare(start(a), start(b)) })
	at := 0
	for _, m := range matches {
		if start(m) > at {
			left = append(left, span{at, start(m)})
		}
		at = max(at, start(m)+m.size)
	}
	return append(left, span{at, size})
}

// find returns matches between the parts of base and value that the known matches leave.
func (s search) find(base, value []byte, known []match) (found []match) {
	blocks := s.index(base, gaps(len(base), known, func(m match) int { return m.from }))
	for _, gap := range gaps(len(value), known, func(m match) int { return m.at }) {
		for at := gap.start; at+s.block <= gap.end; {
			m, ok := blocks.first(value[:min(gap.end, at+4*s.stride+s.block)], at)
			if !ok {
				// The longer nothing matches, the more is skipped. Extending a match backwards makes up for it.
				at += 4*s.stride + (at-gap.start)/8
				continue
			}
			for m.at > gap.start && m.from > 0 && value[m.at-1] == base[m.from-1] {
				m.at, m.from = m.at-1, m.from-1
			}
			m.size = commonPrefix(value[m.at:gap.end], base[m.from:])
			found = append(found, m)
			at, gap.start = m.at+m.size, m.at+m.size
		}
	}
	return found
}

func commonPrefix(a, b []byte) (n int) {
	const chunk = 256
	size := min(len(a), len(b))
	for n+chunk <= size && bytes.Equal(a[n:n+chunk], b[n:n+chunk]) {
		n += chunk
	}
	for n < size && a[n] == b[n] {
		n++
	}
	return n
}

// A blockIndex finds blocks of a base by a rolling hash, as in the Rabin-Karp algorithm.
type blockIndex struct {
	base  []byte
	block int
	// places holds one more than the place of the first block with each hash, after a shift to the right.
	places []uint32
	shift  int
	// leaving is the factor with which a byte leaves the hash.
	leaving uint64
}

const hashFactor = 0x9e3779b97f4a7c15

func hashOf(block []byte) (hash uint64) {
	for _, c := range block {
		hash = (hash + uint64(c)) * hashFactor
	}
	return hash
}

func (s search) index(base []byte, spans []span) blockIndex {
	size := 0
	for _, span := range spans {
		size += span.end - span.start
	}
	width := bits.Len(uint(size/s.stride)) + 1
	x := blockIndex{base: base, block: s.block, places: make([]uint32, 1<<width), shift: 64 - width, leaving: 1}
	for range s.block {
		x.leaving *= hashFactor
	}
	for _, span := range spans {
		for from := span.start; from+s.block <= span.end; from += s.stride {
			place := &x.places[hashOf(base[from:from+s.block])>>x.shift]
			*place = cmp.Or(*place, uint32(from+1))
		}
	}
	return x
}

// first returns the first block of value, from a place on, that is in the index.
func (x blockIndex) first(value []byte, at int) (match, bool) {
	for hash := hashOf(value[at : at+x.block]); ; at++ {
		from := int(x.places[hash>>x.shift]) - 1
		if from >= 0 && bytes.Equal(x.base[from:from+x.block], value[at:at+x.block]) {
			return match{at, from, x.block}, true
		}
		if at+x.block == len(value) {
			return match{}, false
		}
		hash = (hash - uint64(value[at])*x.leaving + uint64(value[at+x.block])) * hashFactor
	}
}
