package keyed

import (
	"hash/maphash"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/internal/batch"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
)

// A table finds instances by their key, and lists those that may be evicted by their last use.
// It probes one flat array, because a look-up in a large Go map misses the cache three times, and
// that was most of a sample's cost.
type table struct {
	kind    uint8
	seed    maphash.Seed
	salt    uint64
	buckets []bucket
	// id tells the cursors of its scans from those of an earlier table.
	id uint64
	// size counts the instances.
	size           int
	oldest, newest *instance
}

type bucket struct {
	hash     uint64
	instance *instance
}

func (t *table) init(kind uint8) {
	*t = table{kind: kind, seed: maphash.MakeSeed(), salt: rand.Uint64(), id: rand.Uint64(), buckets: make([]bucket, 8)}
}

// identify returns a key as an instance holds it, and a hash that its sender cannot foresee.
func (t *table) identify(key *cell.Cell) (bits, hash uint64) {
	if t.kind == cell.String {
		return 0, maphash.String(t.seed, key.Text)
	}
	bits = bitsOf(key)
	if t.kind == cell.Float && key.Float == 0 {
		bits = 0 // for -0 too
	}
	const odd = 0x9e3779b97f4a7c15
	hash = bits ^ t.salt
	hash = (hash ^ hash>>32) * odd
	hash = (hash ^ hash>>29) * odd
	return bits, hash ^ hash>>32
}

// locate returns the index of a key's bucket, or of the empty one that it would take.
func (t *table) locate(key *cell.Cell) (index int, hash uint64) {
	bits, hash := t.identify(key)
	for mask, i := len(t.buckets)-1, int(hash); ; i++ {
		b := &t.buckets[i&mask]
		if e := b.instance; e == nil || b.hash == hash && e.bits == bits && (t.kind != cell.String || e.text == key.Text) {
			return i & mask, hash
		}
	}
}

// find first tries the key that has been silent the longest. Devices mostly report in turn, and then
// that spares the look-up and its miss of the cache.
func (t *table) find(key *cell.Cell) *instance {
	if e := t.oldest; e != nil && e.bits == bitsOf(key) && e.text == key.Text {
		return e
	}
	i, _ := t.locate(key)
	return t.buckets[i].instance
}

func (t *table) key(e *instance) cell.Cell {
	key := cell.Cell{Kind: t.kind, Text: e.text}
	setBits(&key, e.bits)
	return key
}

// add takes a key that the table does not have.
func (t *table) add(key *cell.Cell, e *instance) {
	t.size++
	if t.size > len(t.buckets)/4*3 {
		t.grow()
	}
	i, hash := t.locate(key)
	e.bits, _ = t.identify(key)
	e.text, t.buckets[i] = strings.Clone(key.Text), bucket{hash, e} // the text may be part of a long message
}

func (t *table) grow() {
	old := t.buckets
	t.buckets = make([]bucket, 2*len(old))
	for _, b := range old {
		for mask, i := len(t.buckets)-1, int(b.hash); b.instance != nil; i++ {
			if free := &t.buckets[i&mask]; free.instance == nil {
				*free, b = b, bucket{}
			}
		}
	}
}

// remove closes the gap that it leaves with the buckets that had to pass over it.
func (t *table) remove(e *instance) {
	t.unlink(e)
	gap, _ := t.locate(new(t.key(e)))
	mask := len(t.buckets) - 1
	for i := (gap + 1) & mask; t.buckets[i].instance != nil; i = (i + 1) & mask {
		if (i-int(t.buckets[i].hash))&mask >= (i-gap)&mask {
			t.buckets[gap], gap = t.buckets[i], i
		}
	}
	t.buckets[gap] = bucket{}
	t.size--
}

// use makes an instance the last to be evicted.
func (t *table) use(e *instance) {
	if e == t.newest {
		return
	}
	t.unlink(e)
	if t.newest == nil {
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
	return func(yield func(*instance) bool) {
		for _, b := range t.buckets {
			if b.instance != nil && !yield(b.instance) {
				return
			}
		}
	}
}

func (t *table) sorted() []*instance { return slices.SortedFunc(t.all(), t.compare) }

func (t *table) compare(a, b *instance) int {
	x, y := t.key(a), t.key(b)
	return batch.Compare(&x, &y)
}
