package keyed

import (
	"cmp"
	"hash/maphash"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"unsafe"

	"github.com/tsdlplatform/tsdl-platform/internal/batch"
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// A table finds instances by their key, and lists those that may be evicted by their last use.
// It probes one flat array, because a look-up in a large Go map misses the cache three times, and
// that was most of a sample's cost.
type table struct {
	kind    uint8
	salt    uint64
	buckets []bucket
	// id tells the cursors of its scans from those of an earlier table.
	id uint64
	// size counts the instances.
	size           int
	oldest, newest *instance
	// ordered says that they are kept up. That costs two misses of the cache for each sample, so it waits until a key may have to go.
	ordered bool
	// ahead holds the instances that are being fetched, from turn on, and expected is that of the next sample. Each is a guess, or nil.
	ahead    [lead]*instance
	turn     uint
	expected *instance
}

type bucket struct {
	hash     uint64
	instance *instance
}

func (t *table) init(kind uint8) {
	*t = table{kind: kind, salt: rand.Uint64(), id: rand.Uint64(), buckets: make([]bucket, 8)}
}

// A Print stands for a key in all tables of this process. Two keys that are text may, by rare chance, share one.
type Print uint64

var printSeed = maphash.MakeSeed()

// ReadPrint reads a key of some kind, as [cell.AppendValue] has written it.
func ReadPrint(r *wire.Reader, kind uint8) Print {
	if kind == cell.String {
		return Print(maphash.Bytes(printSeed, r.Bytes()))
	}
	key := cell.Cell{Kind: kind}
	cell.ReadValue(r, &key)
	return Print(keyBits(&key))
}

// keyBits returns a key that is not text, as an instance holds it.
func keyBits(key *cell.Cell) uint64 {
	if key.Kind == cell.Float && key.Float == 0 {
		return 0 // for -0 too
	}
	return bitsOf(key)
}

// hash differs from table to table, so that a key's sender cannot foresee it, and so that one table can be filled in the order of another.
func (t *table) hash(p Print) uint64 {
	const odd = 0x9e3779b97f4a7c15
	hash := uint64(p) ^ t.salt
	hash = (hash ^ hash>>32) * odd
	hash = (hash ^ hash>>29) * odd
	return hash ^ hash>>32
}

// locate returns the index of a key's bucket, or of the empty one that it would take.
func (t *table) locate(key *cell.Cell) (index int, hash uint64) {
	var bits uint64
	if t.kind == cell.String {
		hash = t.hash(Print(maphash.String(printSeed, key.Text)))
	} else {
		bits = keyBits(key)
		hash = t.hash(Print(bits))
	}
	for mask, i := len(t.buckets)-1, int(hash); ; i++ {
		b := &t.buckets[i&mask]
		if e := b.instance; e == nil || b.hash == hash && e.bits == bits && (t.kind != cell.String || e.text == key.Text) {
			return i & mask, hash
		}
	}
}

func (t *table) find(key *cell.Cell) *instance {
	if e := t.expected; e != nil && e.has(key) && e.flags&evicted == 0 {
		return e
	}
	i, _ := t.locate(key)
	return t.buckets[i].instance
}

func (e *instance) has(key *cell.Cell) bool {
	if key.Kind == cell.String {
		return e.text == key.Text
	}
	return e.bits == bitsOf(key)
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
	t.buckets[i] = bucket{hash, e}
	switch { // a text is copied, since it may be part of a long message
	case t.kind != cell.String:
		e.bits = keyBits(key)
	case len(key.Text) <= len(e.short):
		e.text = unsafe.String(&e.short[0], copy(e.short[:], key.Text))
	default:
		e.text = strings.Clone(key.Text)
	}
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
	if !t.ordered || e == t.newest {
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

// order begins to list the instances by their last use.
func (t *table) order() {
	if t.ordered {
		return
	}
	t.ordered = true
	for _, e := range slices.SortedFunc(t.all(), t.compareUse) {
		if e.flags&listed == 0 {
			t.use(e)
		}
	}
}

func (t *table) compareUse(a, b *instance) int {
	if a.used != b.used {
		return cmp.Compare(a.used, b.used)
	}
	return t.compare(a, b)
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
