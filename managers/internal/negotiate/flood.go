package negotiate

import (
	"cmp"
	"slices"
	"time"
)

// A quote is a peer's answer to a flood. It reserves nothing, or one request would tie up room
// everywhere while its origin collects.
type quote struct {
	taker, via string
	hops       int
	quality    float64
	// score is higher for a better quote.
	score float64
}

// floods remembers the floods that have passed, in two generations.
type floods struct {
	young, old map[ID]struct{}
	// last saves most look-ups, since the copies of a flood come close together.
	last ID
	// until is when the last of the old generation has run out, and youngUntil the same for the young.
	until, youngUntil time.Time
}

// first tells whether a flood is new, and remembers it for its time to live.
func (f *floods) first(now time.Time, id ID, left time.Duration) bool {
	if id == f.last {
		return false
	}
	f.last = id
	if _, seen := f.young[id]; seen {
		return false
	}
	if _, seen := f.old[id]; seen {
		return false
	}
	if len(f.young) >= maxFloods {
		f.until = now
	}
	if f.age(now); f.young == nil {
		f.young = map[ID]struct{}{}
	}
	f.young[id] = struct{}{}
	if end := now.Add(left); end.After(f.youngUntil) {
		f.youngUntil = end
	}
	return true
}

func (f *floods) age(now time.Time) {
	if !now.Before(f.until) {
		clear(f.old)
		f.young, f.old, f.until = f.old, f.young, f.youngUntil
	}
}

// flood asks all around for quotes, with at most budget messages unless that is 0.
func (n *Node) flood(r *request, budget int, wait time.Duration) {
	r.stage, r.until = collecting, n.after(wait)
	call := n.call(r)
	call.Budget = budget
	if !n.spread(&call) {
		n.end(r, GivenUp)
	}
}

// spread passes a flood to the neighbours, who share its budget. It tells whether there were any.
func (n *Node) spread(m *Message) bool {
	call := *m
	call.Hops++
	call.Left -= n.settings.Hop
	if call.Left <= 0 || call.Hops > maxHops {
		return false
	}
	targets := make([]*link, 0, maxLinks)
	for _, l := range n.links {
		if !l.retiring && l.Name != m.From && l.Name != m.ID.Origin {
			targets = append(targets, l)
		}
	}
	if m.Budget > 0 && len(targets) > m.Budget {
		// Those that have the class come first.
		slices.SortStableFunc(targets, func(a, b *link) int { return b.count(m.Job.Class) - a.count(m.Job.Class) })
		targets = targets[:m.Budget]
	}
	if len(targets) == 0 {
		return false
	}
	if m.Budget > 0 {
		call.Budget = cmp.Or(m.Budget/len(targets)-1, spent)
	}
	for _, l := range targets {
		if m.Hops == 0 {
			call.Via = l.Name
		}
		n.post(Discover, l.Name, &call)
	}
	return true
}

// spent is the budget of a bounded flood that goes no further.
const spent = -1

func (n *Node) onDiscover(m *Message) {
	if m.ID.Origin == n.self.Name || !n.floods.first(n.now, m.ID, m.Left) {
		return
	}
	if bid, ok := n.bid(m); ok {
		n.post(Quote, m.ID.Origin, &bid)
	}
	if m.Budget >= 0 {
		n.spread(m)
	}
}

func (n *Node) onQuote(m *Message) {
	r := n.requests[m.ID]
	if r == nil || r.stage != collecting || slices.ContainsFunc(r.quotes, func(q quote) bool { return q.taker == m.From }) {
		return
	}
	q := quote{taker: m.From, via: m.Via, hops: m.Hops, quality: m.Quality, score: m.Quality / float64(max(m.Hops, 1))}
	if n.settings.Strategy == Hybrid && m.Finish > 0 {
		q.score = 1 / m.Finish.Seconds()
	}
	place := slices.IndexFunc(r.quotes, func(other quote) bool { return other.score < q.score })
	if place < 0 {
		place = len(r.quotes)
	}
	r.quotes = slices.Insert(r.quotes, place, q)
	r.quotes = r.quotes[:min(len(r.quotes), maxOffers)]
}

// claimNext asks for a promise from the best quote that has not been tried.
func (n *Node) claimNext(r *request) {
	call := n.call(r)
	if len(r.quotes) == 0 || call.Left <= 0 {
		n.end(r, GivenUp)
		return
	}
	q := r.quotes[0]
	r.stage, r.peer, r.quotes, r.until = claiming, q.taker, r.quotes[1:], n.after(min(call.Left, n.settings.Patience))
	if l := n.link(q.via); l != nil {
		l.reinforce(r.job.Class, q.quality, q.hops)
	}
	call.Hops, call.Via = q.hops, q.via
	n.send(Claim, q.taker, call)
}
