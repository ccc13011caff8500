package keyed

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"
	"unsafe"

	"github.com/tsdlplatform/tsdl-platform/internal/prefetch"
)

// A Digest stands for a key within this process. At 128 bits that no sender can foresee, no two keys share one.
type Digest [2]uint64

var digestSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// DigestOf takes a key as [cell.AppendValue] writes it.
func DigestOf(key []byte) Digest {
	return Digest{maphash.Bytes(digestSeeds[0], key), maphash.Bytes(digestSeeds[1], key) | 1}
}

// A census tells one shard when each key of the others last had a sample. The limit on keys holds for all shards
// together, and with this they all refuse and evict the same keys without asking each other. The zero value is empty.
type census struct {
	// entries is probed in a line. keys has the key of each, apart from what every sample touches.
	entries []censusEntry
	keys    []string
	size    int
	// listed keys are never evicted.
	listed map[Digest]bool
	// queue holds copies of entries, longest silent first. A copy is void once its entry has changed.
	queue []censusEntry
}

type censusEntry struct {
	digest Digest
	lastUse
}

func (e *censusEntry) empty() bool { return e.digest[1] == 0 }

// lastUse is a key's latest sample, as in an instance.
type lastUse struct {
	used uint64
	seen time.Duration
}

func (a lastUse) compare(b lastUse) int {
	return cmp.Or(cmp.Compare(a.seen, b.seen), cmp.Compare(a.used, b.used))
}

// locate returns the index of a key's entry, or of the empty one that it would take.
func (c *census) locate(d Digest) int {
	for mask, i := uint64(len(c.entries)-1), d[0]; ; i++ {
		if e := &c.entries[i&mask]; e.digest == d || e.empty() {
			return int(i & mask)
		}
	}
}

// find returns nil for a key that it does not have.
func (c *census) find(d Digest) *censusEntry {
	if c.size == 0 {
		return nil
	}
	if e := &c.entries[c.locate(d)]; !e.empty() {
		return e
	}
	return nil
}

// fetch has a key's entry brought into the cache.
func (c *census) fetch(d Digest) {
	if c.size > 0 {
		prefetch.Range(unsafe.Pointer(&c.entries[d[0]&uint64(len(c.entries)-1)]), 2*unsafe.Sizeof(censusEntry{}))
	}
}

// add returns a key's entry, which it makes if need be.
func (c *census) add(key []byte) *censusEntry {
	if c.size >= len(c.entries)/8*5 {
		c.grow()
	}
	d := DigestOf(key)
	i := c.locate(d)
	if c.entries[i].empty() {
		c.entries[i].digest, c.keys[i] = d, string(key)
		c.size++
	}
	return &c.entries[i]
}

func (c *census) addListed(key []byte) {
	if c.listed == nil {
		c.listed = map[Digest]bool{}
	}
	c.listed[c.add(key).digest] = true
}

func (c *census) grow() {
	entries, keys := c.entries, c.keys
	size := max(2*len(entries), 8)
	c.entries, c.keys = make([]censusEntry, size), make([]string, size)
	for from := range entries {
		if e := &entries[from]; !e.empty() {
			to := c.locate(e.digest)
			c.entries[to], c.keys[to] = *e, keys[from]
		}
	}
}

// remove takes the digest of a key that it has, and returns that key.
func (c *census) remove(d Digest) string {
	gap, mask := c.locate(d), len(c.entries)-1
	key := c.keys[gap]
	for i := (gap + 1) & mask; !c.entries[i].empty(); i = (i + 1) & mask {
		if (i-int(c.entries[i].digest[0]))&mask >= (i-gap)&mask {
			c.entries[gap], c.keys[gap], gap = c.entries[i], c.keys[i], i
		}
	}
	c.entries[gap], c.keys[gap] = censusEntry{}, ""
	c.size--
	return key
}

// oldest returns the entry that has been silent the longest, or nil. It sorts the entries only when all that it
// sorted before have changed, so a sample need keep no order. One from after now is yet to be replayed, and must wait.
func (c *census) oldest(now time.Duration) *censusEntry {
	for ; len(c.queue) > 0; c.queue = c.queue[1:] {
		if e := c.find(c.queue[0].digest); e != nil && *e == c.queue[0] {
			return e
		}
	}
	c.queue = nil
	if c.size == len(c.listed) {
		return nil
	}
	for _, e := range c.entries {
		if !e.empty() && e.seen <= now && !c.listed[e.digest] {
			c.queue = append(c.queue, e)
		}
	}
	if len(c.queue) == 0 {
		return nil
	}
	slices.SortFunc(c.queue, func(a, b censusEntry) int { return a.compare(b.lastUse) })
	return c.find(c.queue[0].digest)
}

// bytes estimates what it holds.
func (c *census) bytes() int {
	const shortKey = 16
	return (len(c.entries)+cap(c.queue))*int(unsafe.Sizeof(censusEntry{})) + len(c.keys)*int(unsafe.Sizeof("")) + c.size*shortKey
}
