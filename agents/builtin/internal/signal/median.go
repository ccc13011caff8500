package signal

import "math"

// A median follows the middle of a queue of numbers, in logarithmic time for each change.
//
// The lower and the upper half of the numbers are each a heap, topped by the number nearest the
// middle. The lower half is stored negated, so that both have their least key on top.
type median struct {
	halves [2][]entry
	// places tells where each number is, oldest first. The oldest has the serial number first.
	places queue[place]
	first  uint32
	nans   int
}

const (
	lower = iota
	upper
	// neither is the half of a NaN, which has no place in an order.
	neither
)

type entry struct {
	key    float64
	serial uint32
}

type place struct{ half, index int32 }

func (m *median) value() float64 {
	low, high := m.halves[lower], m.halves[upper]
	if m.nans > 0 {
		return math.NaN()
	}
	if len(low) > len(high) {
		return 0 - low[0].key // never -0, since which of two zeros is on top is chance
	}
	return 0 + (float64(high[0].key/2) - float64(low[0].key/2))
}

func (m *median) push(x float64) {
	serial := m.first + uint32(len(m.places.live()))
	m.places.push(place{half: neither})
	switch low := m.halves[lower]; {
	case math.IsNaN(x):
		m.nans++
	case len(low) == 0 || x <= -low[0].key:
		m.insert(lower, entry{-x, serial})
	default:
		m.insert(upper, entry{x, serial})
	}
	m.balance()
}

// pop removes the oldest number.
func (m *median) pop() {
	if at := m.places.live()[0]; at.half == neither {
		m.nans--
	} else {
		m.remove(at.half, int(at.index))
	}
	m.places.pop()
	m.first++
	m.balance()
}

func (m *median) clear() {
	m.halves[lower], m.halves[upper], m.nans = m.halves[lower][:0], m.halves[upper][:0], 0
	m.places.clear()
}

// balance gives the lower half as many numbers as the upper, or one more.
func (m *median) balance() {
	var from int32
	switch len(m.halves[lower]) - len(m.halves[upper]) {
	case 0, 1:
		return
	case -1:
		from = upper
	}
	top := m.halves[from][0]
	m.remove(from, 0)
	m.insert(1-from, entry{-top.key, top.serial})
}

func (m *median) insert(half int32, e entry) {
	m.halves[half] = append(m.halves[half], e)
	m.sift(half, len(m.halves[half])-1, e)
}

func (m *median) remove(half int32, i int) {
	last := len(m.halves[half]) - 1
	e := m.halves[half][last]
	if m.halves[half] = m.halves[half][:last]; i < last {
		m.sift(half, i, e)
	}
}

// sift fills the gap at i with e, moving it up or down until the heap is in order.
func (m *median) sift(half int32, i int, e entry) {
	heap, places := m.halves[half], m.places.live()
	put := func(i int, e entry) { heap[i], places[e.serial-m.first] = e, place{half, int32(i)} }
	for ; i > 0 && e.key < heap[(i-1)/2].key; i = (i - 1) / 2 {
		put(i, heap[(i-1)/2])
	}
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].key < heap[child].key {
			child++
		}
		if e.key <= heap[child].key {
			break
		}
		put(i, heap[child])
	}
	put(i, e)
}

// A queue keeps its items side by side, and reuses its memory.
type queue[T any] struct {
	items []T
	head  int
}

func (q *queue[T]) live() []T { return q.items[q.head:] }
func (q *queue[T]) pop()      { q.head++ }
func (q *queue[T]) clear()    { q.items, q.head = q.items[:0], 0 }

func (q *queue[T]) push(item T) {
	if len(q.items) == cap(q.items) && 2*q.head >= len(q.items) {
		q.items, q.head = q.items[:copy(q.items, q.live())], 0
	}
	q.items = append(q.items, item)
}
