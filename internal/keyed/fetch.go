package keyed

import (
	"unsafe"

	"github.com/tsdlplatform/tsdl-platform/internal/prefetch"
)

const (
	// cached is about how many instances stay in a core's own cache.
	cached = 1024
	// lead is how many samples pass while one piece of memory arrives.
	lead = 4
	// maxFetched bounds the bytes that are fetched of an instance.
	maxFetched = 1536
)

// A Fetcher is a [Group] that can have instances fetched from memory before their samples come.
type Fetcher interface {
	// Large reports whether it has so many keys that fetching pays.
	Large() bool
	// Fetch takes the key of the next sample, and of those after it. It has no effect but on speed.
	Fetch(keys []Print)
}

func (g *group) Large() bool { return g.table.size > cached }

// Fetch takes each key one stage further: to its bucket, to its instance, and to that one's neighbours in the order of use.
func (g *group) Fetch(keys []Print) {
	t := &g.table
	mask, place := uint64(len(t.buckets)-1), &t.ahead[t.turn%lead]
	t.expected, *place = *place, nil
	t.turn++
	if len(keys) > 2*lead {
		prefetch.Range(unsafe.Pointer(&t.buckets[t.hash(keys[2*lead])&mask]), 2*unsafe.Sizeof(bucket{}))
	}
	if len(keys) > lead {
		if e := t.withHash(t.hash(keys[lead])); e != nil {
			const from = unsafe.Offsetof(instance{}.older)
			end := g.block.slotsAt + uintptr(g.firstAttribute+g.inUse)*unsafe.Sizeof(slot{})
			prefetch.Range(unsafe.Add(unsafe.Pointer(e), from), min(end-from, maxFetched))
			*place = e
		}
	}
	if e := t.ahead[t.turn%lead]; t.ordered && e != nil && e.older != nil && e.newer != nil {
		prefetch.Range(unsafe.Pointer(&e.older.newer), 1)
		prefetch.Range(unsafe.Pointer(&e.newer.older), 1)
	}
}

// withHash returns an instance that is most likely that of the key with the hash, or nil. It reads nothing but buckets.
func (t *table) withHash(hash uint64) *instance {
	for mask, i := uint64(len(t.buckets)-1), hash; ; i++ {
		if b := &t.buckets[i&mask]; b.hash == hash || b.instance == nil {
			return b.instance
		}
	}
}
