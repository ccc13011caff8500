// Package simulate runs the managers' pure state machines on simulated clusters, event by event.
// The same seed always gives the same result.
package simulate

import (
	"container/heap"
	"time"
)

// A queue orders a simulation's messages M and timers T, and keeps its clock. Every message takes
// the same time, so messages wait in line and only timers need a heap. Of those due together,
// messages come first, and each sort comes in the order in which it was added.
type queue[M, T any] struct {
	now, hop time.Duration

	// ring holds the messages numbered from delivered up to sent. Its length is a power of two.
	ring            []timed[M]
	delivered, sent int

	timers timers[T]
	set    int
}

type timed[E any] struct {
	at    time.Duration
	order int
	event E
}

// send delivers a message one hop from now.
func (q *queue[M, T]) send(message *M) {
	if q.sent-q.delivered == len(q.ring) {
		ring := make([]timed[M], max(2*len(q.ring), 64))
		for i := q.delivered; i < q.sent; i++ {
			ring[i&(len(ring)-1)] = q.ring[i&(len(q.ring)-1)]
		}
		q.ring = ring
	}
	slot := &q.ring[q.sent&(len(q.ring)-1)]
	slot.at, slot.event = q.now+q.hop, *message
	q.sent++
}

// at sets a timer. One in the past fires now.
func (q *queue[M, T]) at(at time.Duration, timer T) {
	q.set++
	heap.Push(&q.timers, timed[T]{max(at, q.now), q.set, timer})
}

// step moves the clock to the next event and passes it to deliver or fire, which may add more.
// A message is valid until the next send. It returns false if nothing is left.
func (q *queue[M, T]) step(deliver func(*M), fire func(T)) bool {
	if q.delivered < q.sent {
		if next := &q.ring[q.delivered&(len(q.ring)-1)]; len(q.timers) == 0 || next.at <= q.timers[0].at {
			q.now = next.at
			q.delivered++
			deliver(&next.event)
			return true
		}
	}
	if len(q.timers) == 0 {
		return false
	}
	next := q.timers[0]
	heap.Pop(&q.timers)
	q.now = next.at
	fire(next.event)
	return true
}

// timers is a heap. Its Pop returns nothing, which saves an allocation: read the top first.
type timers[T any] []timed[T]

func (h timers[T]) Len() int      { return len(h) }
func (h timers[T]) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h timers[T]) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].order < h[j].order
}
func (h *timers[T]) Push(timer any) { *h = append(*h, timer.(timed[T])) }
func (h *timers[T]) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
