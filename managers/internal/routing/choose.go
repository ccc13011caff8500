package routing

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

// drift is the share of the distance to its parent by which a node may move without a new search.
const drift = 0.25

// A choice is the state of a node's search for the nearest parent.
type choice struct {
	backup, toldBackup string
	// seekAt is the time of the next search, if one is wanted. serial is that of the open one.
	seekAt   time.Time
	serial   uint64
	attempts int
	// own and parents are the positions at the last search. It holds until they have shifted by margin.
	own, parents []float64
	margin       float64
}

// locate returns a node's position, or nil if it lacks any of the attributes.
func locate(properties condition.Properties, attributes []string) []float64 {
	var position []float64
	for _, name := range attributes {
		value, ok := condition.Number(properties[name])
		if !ok || math.IsNaN(value) || math.IsInf(value, 0) {
			return nil
		}
		position = append(position, value)
	}
	return position
}

// distance is Euclidean, and infinite if a position is unknown.
func distance(a, b []float64) (d float64) {
	if len(a) == 0 || len(a) != len(b) {
		return math.Inf(1)
	}
	for i := range a {
		d = math.Hypot(d, a[i]-b[i])
	}
	return d
}

// shifted tells whether a position has appeared, gone, or moved further than the limit.
func shifted(from, to []float64, limit float64) bool {
	return len(from) != len(to) || len(to) > 0 && distance(from, to) > limit
}

// moved tells the children for which this node's movement matters, and sees whether it does for itself.
func (n *Node) moved() {
	for _, c := range n.children {
		if shifted(c.told, n.position, drift*distance(c.told, c.position)) {
			n.welcome(c)
		}
	}
	n.checkDrift()
}

func (n *Node) checkDrift() {
	if c := &n.choice; shifted(c.own, n.position, c.margin) || shifted(c.parents, n.up.position, c.margin) {
		n.reconsider()
	}
}

// reconsider plans a search. The spread keeps nodes that start together from searching together.
func (n *Node) reconsider() {
	if n.choice.seekAt.IsZero() {
		n.choice.seekAt = n.now.Add(time.Duration((1 + n.random.Float64()/2) * float64(n.settings.Reconsider)))
		n.choice.attempts = 0
	}
}

func (n *Node) tendChoice() {
	c := &n.choice
	if !c.seekAt.IsZero() && n.passed(c.seekAt) {
		c.seekAt = time.Time{}
		c.own, c.parents = n.position, n.up.position
		if n.up.confirmed && n.up.grandparent != "" && c.attempts < maxAttempts {
			c.attempts++
			c.serial, c.seekAt = n.next(), n.after(n.settings.Reconsider)
			n.send(n.up.grandparent, Message{Kind: Seek, Serial: c.serial, Subject: n.name, Tier: n.tier, Position: n.position, Parent: n.up.parent})
		}
	}
	if c.backup != c.toldBackup && c.seekAt.IsZero() {
		c.toldBackup = c.backup
		n.send(c.backup, Message{Kind: Standby})
	}
}

// onSeek adds this node's children to a search, and keeps the best two. A grandparent that has
// siblings has one of them consulted too.
func (n *Node) onSeek(m *Message) {
	search := *m
	search.Candidates = slices.Clone(m.Candidates)
	for _, c := range n.children {
		if c.name == m.Parent || c.name != m.Subject && c.tier < m.Tier && c.children < n.settings.roomForMovers() {
			search.Candidates = append(search.Candidates, Candidate{c.name, distance(m.Position, c.position)})
		}
	}
	// Among equals the present parent wins, and the backups are spread.
	list := search.Candidates
	n.random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	if i := slices.IndexFunc(list, func(c Candidate) bool { return c.Name == m.Parent }); i > 0 {
		list[0], list[i] = list[i], list[0]
	}
	slices.SortStableFunc(list, func(a, b Candidate) int { return cmp.Compare(a.Distance, b.Distance) })
	search.Candidates = list[:min(len(list), 2)]
	if m.Kind == Seek && n.up.confirmed && m.Position != nil {
		search.Kind = Refer
		n.send(n.up.parent, search)
		return
	}
	n.offer(&search)
}

func (n *Node) offer(search *Message) {
	if n.members.has(search.Subject) {
		n.send(search.Subject, Message{Kind: Offer, Serial: search.Serial, Parent: search.Parent, Candidates: search.Candidates})
	}
}

// onRefer passes a search to a sibling of the sender: the one nearest to the subject if that is
// nearer than the sender, and otherwise a random one.
func (n *Node) onRefer(m *Message) {
	siblings := slices.DeleteFunc(slices.Clone(n.children), func(c *child) bool { return c.name == m.From || c.children == 0 })
	if len(siblings) == 0 {
		n.offer(m)
		return
	}
	away := func(c *child) float64 { return distance(m.Position, c.position) }
	sibling := slices.MinFunc(siblings, func(a, b *child) int { return cmp.Compare(away(a), away(b)) })
	if sender := n.child(m.From); sender != nil && away(sender) <= away(sibling) {
		sibling = siblings[n.random.IntN(len(siblings))]
	}
	search := *m
	search.Kind = Consult
	n.send(sibling.name, search)
}

func (n *Node) onOffer(m *Message) {
	c := &n.choice
	if m.Serial != c.serial || m.Parent != n.up.parent || !n.up.confirmed {
		return
	}
	offered := slices.DeleteFunc(slices.Clone(m.Candidates), func(c Candidate) bool { return c.Name == n.name || !n.members.has(c.Name) })
	if len(offered) == 0 {
		return
	}
	c.serial, c.seekAt = 0, time.Time{}
	best, present := offered[0], distance(n.position, n.up.position)
	c.backup, c.margin = n.up.grandparent, drift*best.Distance
	if len(offered) > 1 && !math.IsInf(offered[1].Distance, 0) {
		// No other parent can be nearest until half of the lead has gone.
		c.margin = max(c.margin, (offered[1].Distance-best.Distance)/2)
	}
	if former := n.up.parent; best.Name != former && best.Distance < present {
		n.approach(best.Name)
		n.up.former = former
	}
	if i := slices.IndexFunc(offered, func(c Candidate) bool { return c.Name != n.up.parent }); i >= 0 {
		c.backup = offered[i].Name
	}
	n.checkDrift()
}
