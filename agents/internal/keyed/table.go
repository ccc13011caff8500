package keyed

import (
	"container/heap"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents/internal/batch"
	"github.com/tsdlplatform/tsdl-platform/agents/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/agents/internal/instant"
)

// A table finds instances by their key, and lists those that may be evicted by their last use.
type table struct {
	kind           uint8
	byText         map[string]*instance
	byBits         map[uint64]*instance
	oldest, newest *instance
	// own counts the instances that are not ghosts.
	own int
}

func (t *table) init(kind uint8) {
	*t = table{kind: kind, byText: map[string]*instance{}, byBits: map[uint64]*instance{}}
}

func (t *table) len() int { return len(t.byText) + len(t.byBits) }

func keyBits(key *cell.Cell) uint64 {
	if key.Kind == cell.Float && key.Float == 0 {
		return 0 // for -0 too
	}
	return bitsOf(key)
}

func (t *table) find(key *cell.Cell) *instance {
	if t.kind == cell.String {
		return t.byText[key.Text]
	}
	return t.byBits[keyBits(key)]
}

func (t *table) key(e *instance) cell.Cell {
	key := cell.Cell{Kind: t.kind, Text: e.text}
	setBits(&key, e.bits)
	return key
}

func (t *table) add(key *cell.Cell, e *instance) {
	if t.kind == cell.String {
		e.text = strings.Clone(key.Text) // it may be part of a long message
		t.byText[e.text] = e
	} else {
		e.bits = keyBits(key)
		t.byBits[e.bits] = e
	}
	if e.flags&ghost == 0 {
		t.own++
	}
}

func (t *table) remove(e *instance) {
	if t.unlink(e); t.kind == cell.String {
		delete(t.byText, e.text)
	} else {
		delete(t.byBits, e.bits)
	}
	if e.flags&ghost == 0 {
		t.own--
	}
}

// use makes an instance the last to be evicted.
func (t *table) use(e *instance) {
	if e == t.newest {
		return
	}
	if t.unlink(e); t.newest == nil {
		t.oldest = e
	} else {
		t.newest.newer = e
	}
	e.older, t.newest = t.newest, e
}

// unlink exempts an instance from eviction.
func (t *table) unlink(e *instance) {
	if e.older != nil {
		e.older.newer = e.newer
	} else if t.oldest == e {
		t.oldest = e.newer
	}
	if e.newer != nil {
		e.newer.older = e.older
	} else if t.newest == e {
		t.newest = e.older
	}
	e.older, e.newer = nil, nil
}

func (t *table) all() iter.Seq[*instance] {
	if t.kind == cell.String {
		return maps.Values(t.byText)
	}
	return maps.Values(t.byBits)
}

func (t *table) sorted() []*instance { return slices.SortedFunc(t.all(), t.compare) }

func (t *table) compare(a, b *instance) int {
	x, y := t.key(a), t.key(b)
	return batch.Compare(&x, &y)
}

// timers is a heap of the instances that have asked for a step at a time.
type timers []*instance

func (t timers) first() instant.Instant {
	if len(t) == 0 {
		return instant.Never
	}
	return t[0].timer
}

// set gives an instance a timer, moves it or, for Never, takes it away.
func (t *timers) set(e *instance, at instant.Instant) {
	switch e.timer = at; {
	case e.place == 0 && at != instant.Never:
		heap.Push(t, e)
	case e.place == 0:
	case at == instant.Never:
		heap.Remove(t, int(e.place)-1)
	default:
		heap.Fix(t, int(e.place)-1)
	}
}

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].timer.Before(t[j].timer) }

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].place, t[j].place = int32(i+1), int32(j+1)
}

func (t *timers) Push(x any) {
	*t = append(*t, x.(*instance))
	x.(*instance).place = int32(len(*t))
}

func (t *timers) Pop() any {
	last := len(*t) - 1
	e := (*t)[last]
	(*t)[last], *t, e.place = nil, (*t)[:last], 0
	return e
}
