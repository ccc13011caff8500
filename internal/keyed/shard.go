package keyed

import (
	"cmp"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/instant"
	"github.com/tsdlplatform/tsdl-platform/internal/port"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// A Shard is a [Group] that need not step for the samples of other shards.
type Shard interface {
	// PassOver reports whether it knows a key as another shard's. If so, the call has had the effect of a step in
	// which that key, with all its inputs, was the only news. The instant counts from the start.
	PassOver(at instant.Instant, key Digest) bool
	// Expect makes a later call of PassOver for the key quicker, and has no other effect.
	Expect(key Digest)
}

var _ Shard = (*group)(nil)

func (g *group) Expect(key Digest) { g.others.fetch(key) }

func (g *group) PassOver(at instant.Instant, key Digest) bool {
	other := g.others.find(key)
	if other == nil || len(g.Head.Leads)+g.lostInputs > 0 {
		return false
	}
	g.tick.UnixNano += at.Time - int64(g.tick.Elapsed)
	g.Head.Queue.At, g.tick.Elapsed = at, time.Duration(at.Time)
	g.now = g.tick.Elapsed - g.Head.Gaps
	g.touchOther(other)
	return true
}

// owns reports whether a key is this shard's.
func (g *group) owns(key *cell.Cell) bool {
	return g.Shards <= 1 || spec.ShardOf(port.ValueOf(key), g.Shards) == g.Shard
}

// encode returns a key as the census takes it. That lasts until the next item is made.
func (g *group) encode(key *cell.Cell) []byte {
	if key.Kind == cell.Float && key.Float == 0 {
		key = &cell.Cell{Kind: cell.Float} // for -0 too
	}
	g.item = cell.AppendValue(g.item[:0], key)
	return g.item
}

// findOther returns nil unless the key is in the census.
func (g *group) findOther(key *cell.Cell) *censusEntry {
	if g.others.size == 0 {
		return nil
	}
	return g.others.find(DigestOf(g.encode(key)))
}

func (g *group) touchOther(other *censusEntry) {
	g.Head.Uses++
	other.lastUse = lastUse{g.Head.Uses, g.now}
}

// makeRoom evicts keys, of whichever shard, until there is room for one more. It reports whether there is.
func (g *group) makeRoom() bool {
	g.forgetIdleOthers()
	// To evict a key that is in use would cost it its state, and its next sample would evict another.
	silentSince := g.now - cmp.Or(g.Idle, defaultIdle)
	for g.table.size+g.others.size >= g.Max {
		g.table.order()
		own, other := g.table.oldest, g.others.oldest(g.now)
		switch {
		case other != nil && other.seen <= silentSince && (own == nil || other.compare(lastUse{own.used, own.seen}) < 0):
			g.evictedOther(g.others.remove(other.digest))
		case own != nil && own.seen <= silentSince:
			g.evict(own)
		default:
			return false
		}
	}
	return true
}

// forgetIdleOthers drops the keys that their own shards have evicted by now. They need no timer, since they
// matter only when a new key comes.
func (g *group) forgetIdleOthers() {
	for g.Idle > 0 {
		other := g.others.oldest(g.now)
		if other == nil || g.now-other.seen <= g.Idle {
			return
		}
		g.evictedOther(g.others.remove(other.digest))
	}
}

// evictedOther notes that a key has left the census, for the next checkpoint.
func (g *group) evictedOther(key string) {
	if log := &g.changes; log.kept && g.run.Virtual {
		if log.gone = append(log.gone, key); len(log.gone) > 2*g.Max {
			*log = changeLog{meanSize: log.meanSize}
		}
	}
}

// appendOthers adds the changes of the census, each key as a ghost. Only an exact resumption needs them.
func (g *group) appendOthers(b []byte, whole bool) []byte {
	if !g.run.Virtual {
		return b
	}
	for _, key := range g.changes.gone {
		b = appendChange(b, []byte(key), nil)
	}
	var data []byte
	for i := range g.others.entries {
		if e := &g.others.entries[i]; !e.empty() && (whole || e.used > g.changes.uses) {
			data = appendUse(data[:0], ghost, e.used, e.seen)
			b = appendChange(b, []byte(g.others.keys[i]), data)
		}
	}
	return b
}
