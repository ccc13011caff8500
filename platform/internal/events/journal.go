// Package events keeps the audit trail. Each node has a [Journal], with a copy of the events that raft has committed
// and with the node's own, of which two other nodes keep copies. A [Cluster] merges the journals of all nodes.
package events

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

const (
	// kindBytes bounds the stored events of each kind. A kind that is over it gives up trimBytes more, so that this is rare.
	kindBytes, trimBytes = 1 << 20, 64 << 10
	// When a kind is full, a source or a model that holds more than its share gives way first.
	sourceShare, modelShare = kindBytes / 8, kindBytes / 2
	// maxTallies bounds the models and kinds for which dropped events are counted apart.
	maxTallies = 1000
)

// A Journal holds one node's events, in memory and perhaps in a file. It is safe for concurrent use.
type Journal struct {
	node  string
	date  func() time.Time
	flood flood
	// file is nil without a data folder.
	file *file
	// added is raised for any new event, unshared for one of the node's own, and behind when committed ones have been missed.
	added, unshared, behind wakeup.Signal

	mu      sync.Mutex
	shelves map[label]*shelf
	ids     map[string]bool
	// number is that of the latest entry. Copied is the Seq of the latest committed event, and adopted the same for Adopt.
	number, copied, adopted uint64
	dropped                 map[tally]Dropped
}

// A label names a shelf. Copies of other nodes' events have their own, so that they push out nothing else.
type label struct {
	kind   managers.EventKind
	copies bool
}

// A shelf holds the entries of one kind, in the order in which they came. They are never changed, so a reader needs no lock.
type shelf struct {
	entries []entry
	bytes   int
}

// An entry is an event as it is stored, with what a search needs of it.
type entry struct {
	source
	id, from    string
	number, seq uint64
	time        int64
	frame       []byte
}

// A source is whom an event counts against in a flood.
type source struct{ model, agent, by string }

func sourceOf(e *managers.Event) source {
	if e.Kind == managers.EventRefused { // whoever is refused can make up any model and agent
		return source{by: e.By}
	}
	return source{e.Model, e.Agent, e.By}
}

// New returns the empty journal of a node, which is kept only in memory.
func New(node string, date func() time.Time) *Journal {
	return &Journal{
		node: node, date: date, added: wakeup.New(), unshared: wakeup.New(), behind: wakeup.New(),
		shelves: map[label]*shelf{}, ids: map[string]bool{}, dropped: map[tally]Dropped{},
		// Numbers must go on rising over a restart, even one that has lost the last events.
		number: uint64(max(date().UnixNano(), 0)),
	}
}

// Record adds an event of this node's own, and fills in its ID, time and node if it has none. It does no I/O and
// never waits, so a lane may call it. In a flood it only counts the event. A nil journal records nothing.
func (j *Journal) Record(e managers.Event) {
	if j == nil {
		return
	}
	if e.Time.IsZero() {
		e.Time = j.date()
	}
	if j.flood.offer(&e) {
		j.added.Raise()
	}
}

// Keep is like [Journal.Record] for the event of a command, which must not be left out however many there are.
func (j *Journal) Keep(e managers.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.addOwn(e)
}

func (j *Journal) addOwn(e managers.Event) {
	if e.ID == "" {
		e.ID = managers.NewEventID()
	}
	if e.Time.IsZero() {
		e.Time = j.date()
	}
	e.Node = cmp.Or(e.Node, j.node)
	j.add(e.Bounded(), "")
}

// collect adds what has been recorded. At the end, that includes the events that a flood holds back.
func (j *Journal) collect(end bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range j.flood.take(end) {
		j.addOwn(e)
	}
}

// Copy adds the cluster's latest events, unless it has them or has missed earlier ones. [Cluster.CatchUp] mends that.
func (j *Journal) Copy(latest []managers.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(latest) > 0 && latest[0].Seq > j.copied+1 {
		j.behind.Raise()
	} else {
		j.addCommitted(latest)
	}
}

// addCommitted takes events in the order of their Seq.
func (j *Journal) addCommitted(events []managers.Event) {
	for i := range events {
		if events[i].Seq > j.copied {
			j.copied = events[i].Seq
			j.add(events[i], "")
		}
	}
}

// Adopt is [Journal.Copy] for a cluster of one, which counts afresh in each process. Its events become the node's own.
func (j *Journal) Adopt(latest []managers.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range latest {
		if e.Seq > j.adopted {
			j.adopted, e.Seq = e.Seq, 0
			j.add(e, "")
		}
	}
}

// admit reports whether an event is new. A committed one takes the place of one that a node has
// kept because the commit was in doubt.
func (j *Journal) admit(e *managers.Event) bool {
	if !j.ids[e.ID] || e.Seq == 0 {
		return !j.ids[e.ID]
	}
	for l, s := range j.shelves {
		if l.kind != e.Kind {
			continue
		}
		if i := slices.IndexFunc(s.entries, func(kept entry) bool { return kept.id == e.ID && kept.seq == 0 }); i >= 0 {
			s.bytes, s.entries = s.bytes-len(s.entries[i].frame), slices.Concat(s.entries[:i], s.entries[i+1:])
			return true
		}
	}
	return false
}

// add takes an event that is committed, this node's own, or a copy from another node.
func (j *Journal) add(e managers.Event, from string) {
	if !j.admit(&e) {
		return
	}
	j.number++
	r, own := record{Number: j.number, Copied: j.copied, Event: &e, From: from}, e.Seq == 0 && from == ""
	frame := appendFrame(nil, &r)
	j.shelve(&r, frame)
	if j.file != nil {
		j.file.queue(frame, own)
	}
	if own {
		j.unshared.Raise()
	}
	j.added.Raise()
}

func (j *Journal) shelve(r *record, frame []byte) {
	e, l := r.Event, label{r.Event.Kind, r.From != ""}
	s := j.shelves[l]
	if s == nil {
		s = new(shelf)
		j.shelves[l] = s
	}
	s.entries = append(s.entries, entry{source: source{e.Model, e.Agent, e.By}, id: e.ID, from: r.From, number: r.Number, seq: e.Seq, time: e.Time.UnixNano(), frame: frame})
	s.bytes += len(frame)
	j.ids[e.ID] = true
	if s.bytes <= kindBytes {
		return
	}
	whose := func(en *entry) source {
		return sourceOf(&managers.Event{Kind: e.Kind, Model: en.model, Agent: en.agent, By: en.by})
	}
	j.trim(l, sourceShare, whose)
	j.trim(l, modelShare, func(en *entry) source { return source{model: whose(en).model} })
	j.trim(l, 0, func(*entry) source { return source{} })
}

// trim drops the oldest entries of the owners that hold more than a share of a kind, until it has room again.
func (j *Journal) trim(l label, share int, owner func(*entry) source) {
	s, held := j.shelves[l], map[source]int{}
	if s.bytes <= kindBytes-trimBytes {
		return
	}
	for i := range s.entries {
		held[owner(&s.entries[i])] += len(s.entries[i].frame)
	}
	kept := make([]entry, 0, len(s.entries))
	for _, e := range s.entries {
		who := owner(&e)
		if s.bytes <= kindBytes-trimBytes || held[who] <= share {
			kept = append(kept, e)
			continue
		}
		held[who] -= len(e.frame)
		s.bytes -= len(e.frame)
		delete(j.ids, e.id)
		j.countDropped(Dropped{Kind: l.kind, Model: e.model, Committed: e.seq != 0, From: e.from, Count: 1, Until: time.Unix(0, e.time).UTC()})
	}
	s.entries = kept
}

// Dropped counts the events of one kind and model that later ones have pushed out of the journal.
type Dropped struct {
	Kind  managers.EventKind `json:"kind"`
	Model string             `json:"model,omitempty"`
	Count int                `json:"count"`
	// Until is the time of the latest of them.
	Until time.Time `json:"until"`
	// Committed says that all nodes had them, so that the nodes' counts must not be added up.
	Committed bool `json:"-"`
	// From names the node of whose events they were copies. The counts of those are not added up either.
	From string `json:"-"`
}

type tally struct {
	kind        managers.EventKind
	model, from string
	committed   bool
}

func (d Dropped) tally() tally { return tally{d.Kind, d.Model, d.From, d.Committed} }

// plus adds the count of other events, or with same, takes the greater count of the same events.
func (d Dropped) plus(other Dropped, same bool) Dropped {
	if same {
		d.Count = max(d.Count, other.Count)
	} else {
		d.Count += other.Count
	}
	if other.Until.After(d.Until) {
		d.Until = other.Until
	}
	return d
}

func (j *Journal) countDropped(d Dropped) {
	if _, known := j.dropped[d.tally()]; !known && len(j.dropped) >= maxTallies {
		d.Model = ""
	}
	j.dropped[d.tally()] = d.plus(j.dropped[d.tally()], false)
}

func sortedTallies(tallies map[tally]Dropped) []Dropped {
	return slices.SortedFunc(maps.Values(tallies), func(a, b Dropped) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Model, b.Model), a.Until.Compare(b.Until))
	})
}
