package events

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

// A Query chooses events. What it leaves zero chooses all.
type Query struct {
	// Agent may name a use.
	Model, Agent string
	Kinds        []managers.EventKind
	// Since is the first time to include, and Until the first to leave out.
	Since, Until time.Time
	// Limit keeps so many of the newest, and any others that have the same time as the oldest of those.
	Limit int

	// After leaves out what a node has given before, and OnlyCommitted all that raft has not committed.
	After         Position
	OnlyCommitted bool
}

// A Position is how far a journal has come, in the node's own events and in the committed ones.
type Position struct{ Number, Seq uint64 }

// A List answers a query.
type List struct {
	// Events are in the order of time.
	Events []managers.Event `json:"events"`
	// More says that the limit has left out older ones.
	More bool `json:"more,omitempty"`
	// Dropped tells of events that the query might have chosen, and that are no longer kept.
	Dropped []Dropped `json:"dropped,omitempty"`
	// Unreachable names the nodes that could not be asked, and whose last events may be missing.
	Unreachable []string `json:"unreachable,omitempty"`
	// Position is set in the answer of one journal.
	Position Position `json:"-"`
}

func (q *Query) wantsKind(kind managers.EventKind) bool {
	return len(q.Kinds) == 0 || slices.Contains(q.Kinds, kind)
}

func (q *Query) wantsEntry(e *entry, reached Position) bool {
	at := time.Unix(0, e.time)
	switch {
	case e.seq == 0 && (q.OnlyCommitted || e.number <= q.After.Number), e.seq != 0 && e.seq <= q.After.Seq:
		return false
	case e.seq > reached.Seq && q.After.Seq != 0: // it is from a cluster that the folder belonged to before
		return false
	}
	return (q.Model == "" || e.model == q.Model) && !at.Before(q.Since) && (q.Until.IsZero() || at.Before(q.Until))
}

// concerns reports whether an event is about an agent or a use, or may be.
func concerns(e *managers.Event, agent string) bool {
	within := func(name, whole string) bool {
		rest, found := strings.CutPrefix(name, whole)
		return found && (rest == "" || strings.HasPrefix(rest, spec.UseSeparator) || strings.HasPrefix(rest, spec.PartSeparator))
	}
	related := func(name string) bool { return within(name, agent) || within(agent, name) }
	if e.Agent != "" {
		return related(e.Agent)
	}
	return len(e.Agents) == 0 || e.Unlisted > 0 || slices.ContainsFunc(e.Agents, related)
}

// Read answers a query from this journal alone.
func (j *Journal) Read(q Query) List {
	j.collect(false)
	list := List{Events: []managers.Event{}}
	var shelves [][]entry
	j.mu.Lock()
	list.Position = Position{j.number, j.copied}
	for l, s := range j.shelves {
		if q.wantsKind(l.kind) && (q.After.Number != j.number || q.After.Seq < j.copied) {
			shelves = append(shelves, s.entries)
		}
	}
	for _, d := range j.dropped {
		if q.wantsKind(d.Kind) && (q.Model == "" || d.Model == q.Model) && !d.Until.Before(q.Since) {
			list.Dropped = append(list.Dropped, d)
		}
	}
	j.mu.Unlock()

	var found []*entry
	for _, entries := range shelves {
		for i := range entries {
			if q.wantsEntry(&entries[i], list.Position) {
				found = append(found, &entries[i])
			}
		}
	}
	slices.SortFunc(found, func(a, b *entry) int { return cmp.Compare(b.time, a.time) })
	for _, e := range found {
		r, _, err := readFrame(e.frame)
		if err != nil || q.Agent != "" && !concerns(r.Event, q.Agent) {
			continue
		}
		if n := len(list.Events); q.Limit > 0 && n >= q.Limit && !r.Event.Time.Equal(list.Events[n-1].Time) {
			list.More = true
			break
		}
		list.Events = append(list.Events, *r.Event)
	}
	slices.SortFunc(list.Events, inOrder)
	return list
}

func inOrder(a, b managers.Event) int {
	return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.ID, b.ID))
}

// Merge joins the answers of several journals to a query with the given limit. Of the reports of one event it keeps the first.
func Merge(lists []List, limit int) List {
	merged, tallies := List{Events: []managers.Event{}}, map[tally]Dropped{}
	for _, list := range lists {
		merged.Events, merged.More = append(merged.Events, list.Events...), merged.More || list.More
		merged.Unreachable = append(merged.Unreachable, list.Unreachable...)
		for _, d := range list.Dropped {
			tallies[d.tally()] = d.plus(tallies[d.tally()], d.Committed || d.From != "")
		}
	}
	merged.Dropped = sortedTallies(tallies)
	slices.SortFunc(merged.Events, inOrder)
	merged.Events = new(seen).filter(merged.Events)
	if first := len(merged.Events) - limit; limit > 0 && first > 0 {
		for first > 0 && merged.Events[first-1].Time.Equal(merged.Events[first].Time) {
			first--
		}
		merged.Events, merged.More = merged.Events[first:], merged.More || first > 0
	}
	return merged
}

// seenEvents is how many of the latest IDs a [seen] is sure to know.
const seenEvents = 50_000

// seen knows the events that have been passed on.
type seen struct{ recent, earlier map[string]bool }

// filter removes those that it has met before.
func (s *seen) filter(events []managers.Event) []managers.Event {
	if s.recent == nil || len(s.recent) > seenEvents {
		s.earlier, s.recent = s.recent, map[string]bool{}
	}
	return slices.DeleteFunc(events, func(e managers.Event) bool {
		known := s.recent[e.ID] || s.earlier[e.ID]
		s.recent[e.ID] = true
		return known
	})
}
