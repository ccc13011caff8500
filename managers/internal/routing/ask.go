package routing

import (
	"maps"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

// asked is a query that started at this node. A followed one is asked again in rounds, which renew
// its lease and make up for lost notifications.
type asked struct {
	id        ID
	condition string
	lease     time.Duration
	// round is 0 between rounds.
	round                   uint64
	retryAt, until, renewAt time.Time

	last      *Answer
	sightings map[string]*sighting
}

// A sighting is the latest that a follower has heard of a node.
type sighting struct {
	node    string
	version uint64
	matches bool
	until   time.Time
}

// Ask starts a query, which ends in one Answered with the returned ID, perhaps in this very output.
// The error is a *condition.Error, or says that too many queries are open.
func (n *Node) Ask(now time.Time, where string) (ID, Output, error) { return n.ask(now, where, 0) }

// Follow is like Ask, but reports Matched and Unmatched until it is cancelled.
func (n *Node) Follow(now time.Time, where string) (ID, Output, error) {
	return n.ask(now, where, n.settings.Lease)
}

// Cancel ends a query. The other nodes forget a followed one when its lease runs out.
func (n *Node) Cancel(now time.Time, id ID) Output {
	n.now = now
	n.asked = slices.DeleteFunc(n.asked, func(a *asked) bool { return a.id == id })
	return n.finish()
}

func (n *Node) ask(now time.Time, where string, lease time.Duration) (ID, Output, error) {
	if _, err := condition.Compile(where); err != nil {
		return ID{}, Output{}, err
	}
	if len(n.asked) >= maxQueries {
		return ID{}, Output{}, errBusy
	}
	n.now = now
	id := ID{n.name, n.next()}
	n.asked = append(n.asked, &asked{id: id, condition: where, lease: lease, sightings: map[string]*sighting{}})
	return id, n.finish(), nil
}

func (n *Node) tendAsked() {
	for _, a := range slices.Clone(n.asked) {
		if a.round != 0 && n.passed(a.until) {
			everyone := unique(append([]string{n.name}, n.members.sorted...))
			n.conclude(a, Answer{Missing: everyone, Nodes: len(everyone)})
			if a.lease == 0 {
				continue
			}
		}
		if a.round == 0 && n.passed(a.renewAt) {
			a.round, a.retryAt = n.next(), n.now
			a.until, a.renewAt = n.after(n.settings.Timeout+n.settings.Retry), n.now.Add(a.lease/3)
		}
		if a.round != 0 && n.passed(a.retryAt) {
			left := a.until.Sub(n.now) - n.settings.Retry
			if left > 0 {
				n.send(n.root, Message{Kind: Ask, ID: a.id, Serial: a.round, Condition: a.condition, Left: left, Lease: a.lease})
			}
			a.retryAt = n.after(n.settings.Retry)
		}
	}
}

func (n *Node) onResult(m *Message) {
	if a := find(n.asked, func(a *asked) bool { return a.id == m.ID && a.round == m.Serial }); a != nil {
		n.conclude(a, m.Answer)
	}
}

// conclude ends a round.
func (n *Node) conclude(a *asked, answer Answer) {
	if a.lease == 0 {
		n.asked = slices.DeleteFunc(n.asked, func(other *asked) bool { return other == a })
	} else {
		for _, match := range answer.Matches {
			n.sight(a, match, true)
		}
		n.release(a, func(s *sighting) bool { return !n.now.Before(s.until) })
	}
	if a.last == nil || a.last.Nodes != answer.Nodes || !slices.Equal(a.last.Reached, answer.Reached) || !slices.Equal(a.last.Missing, answer.Missing) {
		n.tell(Outcome{Event: Answered, ID: a.id, Answer: answer})
	}
	if !answer.Complete() {
		a.renewAt = n.now.Add(min(n.settings.Audit, a.lease/3))
	}
	a.round, a.last = 0, &answer
}

func (n *Node) onNotify(m *Message) {
	a := find(n.asked, func(a *asked) bool { return a.id == m.ID && a.lease > 0 })
	switch {
	case a == nil:
	case len(m.Answer.Matches) > 0:
		n.sight(a, m.Answer.Matches[0], true)
	default:
		n.sight(a, Match{Node: m.From, Version: m.Serial}, false)
	}
}

// sight notes whether a node matches, unless something later is known.
func (n *Node) sight(a *asked, match Match, matches bool) {
	old := a.sightings[match.Node]
	if !n.members.has(match.Node) || old != nil && match.Version < old.version {
		return
	}
	a.sightings[match.Node] = &sighting{match.Node, match.Version, matches, n.now.Add(a.lease * 2 / 3)}
	switch {
	case matches && (old == nil || match.Version > old.version):
		n.tell(Outcome{Event: Matched, ID: a.id, Match: match})
	case !matches && old != nil && old.matches:
		n.tell(Outcome{Event: Unmatched, ID: a.id, Match: Match{Node: match.Node}})
	}
}

// release forgets some sightings.
func (n *Node) release(a *asked, gone func(*sighting) bool) {
	for _, name := range slices.Sorted(maps.Keys(a.sightings)) {
		if s := a.sightings[name]; gone(s) {
			delete(a.sightings, name)
			if s.matches {
				n.tell(Outcome{Event: Unmatched, ID: a.id, Match: Match{Node: name}})
			}
		}
	}
}
