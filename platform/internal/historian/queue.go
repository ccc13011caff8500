package historian

import (
	"sync"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
)

const (
	// queueLimit bounds the bytes that wait for the gatherer, which is woken at queueFilling.
	queueLimit, queueFilling = 16 << 20, 512 << 10
	// eventSize is what an event counts beside its samples.
	eventSize = 48
)

// A moment is a time on the node's clock, with what turns it into a date.
type moment struct{ time, skew int64 }

func (m moment) date() int64 { return m.time + m.skew }

type eventKind uint8

const (
	// A tap is opened and closed once. In between, it is paused whenever the queue has no room for its samples.
	opened eventKind = iota
	sampled
	paused
	resumed
	closed
)

type event struct {
	tap  *Tap
	kind eventKind
	at   moment
	// size is that of its samples.
	size int
}

type batch struct {
	events []event
	data   []byte
}

func (b *batch) size() int { return len(b.data) + eventSize*len(b.events) }

// A queue takes events from any goroutine, and gives them to one.
type queue struct {
	filling wakeup.Signal
	// spare is the drainer's.
	spare batch

	mu sync.Mutex
	batch
}

// add reports false, and adds nothing, if the event has samples and would take the queue beyond a limit.
func (q *queue) add(e event, samples []byte, limit int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	before := q.size()
	if before >= queueFilling && before+len(samples) > limit {
		return false
	}
	e.size = len(samples)
	q.events, q.data = append(q.events, e), append(q.data, samples...)
	if before < queueFilling && q.size() >= queueFilling {
		q.filling.Raise()
	}
	return true
}

func (q *queue) drain(take func(e *event, samples []byte)) {
	q.mu.Lock()
	b := q.batch
	q.batch = q.spare
	q.mu.Unlock()
	rest := b.data
	for i := range b.events {
		e := &b.events[i]
		take(e, rest[:e.size])
		rest = rest[e.size:]
	}
	clear(b.events)
	q.spare = batch{b.events[:0], b.data[:0]}
	if room := cap(b.data) + eventSize*cap(b.events); room > 8*max(b.size(), queueFilling) { // the rush is over
		q.spare = batch{}
	}
}
