package lane

import (
	"github.com/tsdlplatform/tsdl-platform/internal/cell"
	"github.com/tsdlplatform/tsdl-platform/internal/instant"
	"github.com/tsdlplatform/tsdl-platform/internal/keyed"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// A route gives each sample of a feed only to the shards that have its key. If none of those is in the lane, the
// sample is not even decoded. Whatever is unusual about a sample, all shards step for it, with the same result.
type route struct {
	// shards are all of the feed's readers.
	shards []*member
	// key is the attribute that holds their key, and read has a bit for each that they read.
	key  int
	read uint64

	// These describe the samples that have been scanned, of which some have been taken: where the values of each
	// start, their size, and the key.
	starts         [lookAhead]*byte
	sizes          [lookAhead]int
	keys           [lookAhead]keyed.Digest
	taken, scanned int
}

const (
	// maxRouted is how many attributes a route has bits for.
	maxRouted = 63
	// A route scans lookAhead samples at once, and tells the shards of each key so many samples before it comes.
	lookAhead, notice = 128, 4
)

// findRoutes gives a route to each feed that only shards read, and those only for one key and its values.
func (l *Lane) findRoutes() {
	barred := map[*feed]bool{}
	for i := range l.members {
		m := &l.members[i]
		for j, in := range m.inputs {
			if f := in.from.feed; f != nil && !barred[f] && !f.addToRoute(m, j) {
				f.route, barred[f] = nil, true
			}
		}
	}
}

// addToRoute takes in a member's input from the feed, and reports whether the feed can still have a route.
func (f *feed) addToRoute(m *member, j int) bool {
	key, in := m.keyInputFor(j), &m.inputs[j]
	if key == nil || in.delayed || in.attribute >= maxRouted {
		return false
	}
	if f.route == nil {
		f.route = &route{key: int(key.attribute)}
	}
	r := f.route
	r.read |= 1 << in.attribute
	if len(r.shards) == 0 || r.shards[len(r.shards)-1] != m {
		r.shards = append(r.shards, m)
	}
	return r.key == int(key.attribute)
}

// keyInputFor returns the input that says whose the values of a shard's input j are. It returns nil if the
// shard must see all of them.
func (m *member) keyInputFor(j int) (key *input) {
	k := m.in.Spec.Keyed
	if k == nil || k.Shards <= 1 || m.outside {
		return nil
	}
	// Keys count as used in the order of their inputs, so the lane must come to their feeds in that order.
	last := -1
	for _, index := range k.Keys {
		in := &m.inputs[index]
		if in.from.feed == nil || in.from.feed.node <= last || in.view != nil {
			return nil
		}
		if last = in.from.feed.node; in.from == m.inputs[j].from {
			key = in
		}
	}
	holds, holdsForKey := false, false
	for _, in := range k.Inputs {
		if in.Source == spec.Shared && in.Index == j {
			return nil
		}
		if in.Source == spec.Held {
			whose := &m.inputs[k.Keys[in.Key]]
			if m.inputs[in.Index].from != whose.from {
				return nil
			}
			holds, holdsForKey = true, holdsForKey || whose == key
		}
	}
	if holds && !holdsForKey { // a key that brings no values does not count as used
		return nil
	}
	return key
}

// routeSample takes the sample that a feed has for this instant, unless it reports that this is not an ordinary one.
func (l *Lane) routeSample(f *feed) bool {
	r := f.route
	if f.flags&^sampleDated != 0 || f.failed || f.unreachable || f.seq != f.position.Seq+1 || f.cells[r.key].Flags&cell.Missing != 0 {
		return false
	}
	key, rest, ok := r.next(f)
	if !ok {
		return false
	}
	taken := false
	for _, m := range r.shards {
		shard := m.shard()
		if shard != nil && r.taken+notice < r.scanned {
			shard.Expect(r.keys[r.taken+notice])
		}
		if shard == nil || !l.passOver(m, shard, key) {
			l.due[m.node], taken = 1, true
		}
	}
	if taken {
		l.apply(f, l.frame.Stamp)
		return true
	}
	f.cells[r.key].Time = f.head.Time // from which a silence counts
	f.data.Data, f.position = rest, Position{At: f.head, Seq: f.seq}
	f.seq++
	return true
}

// next returns the feed's next sample, and reports whether it can be routed.
func (r *route) next(f *feed) (key keyed.Digest, rest []byte, ok bool) {
	values := f.data.Data
	if r.taken == r.scanned || len(values) == 0 || &values[0] != r.starts[r.taken] {
		r.scanAhead(f)
	}
	if r.scanned == 0 {
		return key, nil, false
	}
	r.taken++
	return r.keys[r.taken-1], values[r.sizes[r.taken-1]:], true
}

// scanAhead finds the keys of the feed's next samples, up to one that cannot be routed.
func (r *route) scanAhead(f *feed) {
	r.taken, r.scanned = 0, 0
	data := wire.Reader{Data: f.data.Data}
	for flags := f.flags; r.scanned < lookAhead && flags&^sampleDated == 0; flags = data.Byte() {
		values := data.Data
		key, present := scanSample(&data, flags, f.cells, r.key)
		if key == nil || r.read&^present != 0 {
			break
		}
		r.starts[r.scanned], r.sizes[r.scanned], r.keys[r.scanned] = &values[0], len(values)-len(data.Data), keyed.DigestOf(key)
		r.scanned++
		instant.Read(&data)
	}
}

// shard returns nil unless the member is a running keyed agent.
func (m *member) shard() keyed.Shard {
	if m.state != Running || !m.paced {
		return nil
	}
	shard, _ := m.extra.pacer.(keyed.Shard)
	return shard
}

// passOver reports whether a shard can do without a step for a key's sample, which then counts as one.
func (l *Lane) passOver(m *member, shard keyed.Shard, key keyed.Digest) bool {
	n := &l.nodes[m.node]
	if l.due[m.node] != 0 || m.lost || n.steps == 0 || n.last > l.at.Time || l.inGap(m) || l.metered(m) {
		return false
	}
	if !shard.PassOver(Instant{Time: l.at.Time - l.start, Index: l.at.Index}, key) {
		return false
	}
	n.last = l.at.Time
	if m.extra.passedOver != l.frame.Stamp {
		m.extra.passedOver = l.frame.Stamp
		n.steps++
	}
	return true
}
