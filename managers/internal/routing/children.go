package routing

import (
	"cmp"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

// A child is what a parent knows of one subtree. Its names are empty until it has reported.
type child struct {
	name     string
	serial   uint64
	tier     int
	position []float64
	summary  condition.Summary
	names    []string
	children int
	// size is the number of its nodes, with those sent to it since its report.
	size int
	// told is this node's position as the child knows it.
	told []float64
	// welcomedAt is when it was last told its place.
	welcomedAt time.Time
}

func (n *Node) child(name string) *child {
	return find(n.children, func(c *child) bool { return c.name == name })
}

func find[T any](list []*T, wanted func(*T) bool) *T {
	if i := slices.IndexFunc(list, wanted); i >= 0 {
		return list[i]
	}
	return nil
}

// subtree returns the sorted names of this node and all below it. One that two branches claim is
// there twice.
func (n *Node) subtree() []string {
	names := []string{n.name}
	for _, c := range n.children {
		names = append(names, c.names...)
	}
	slices.Sort(names)
	return names
}

// above tells whether this node may be the parent of one in the tier.
func (n *Node) above(tier int) bool { return (n.isRoot() || n.tier > 0) && n.tier < tier }

// roomForMovers is the number of children up to which a node takes any that ask. The rest of its
// room is for those whose backup it is.
func (s *Settings) roomForMovers() int { return s.MaxChildren - s.MaxChildren/4 }

// onJoin takes the subject as a child, or passes it down. One that has a tier brings children, and
// must not sink below that tier.
func (n *Node) onJoin(m *Message) {
	if !n.isRoot() {
		n.disown(m.From)
	}
	if m.Subject == n.name || !n.members.has(m.Subject) || !n.isRoot() && (m.From != n.up.parent || m.From == m.Subject) {
		return
	}
	n.dropChildren(func(c *child) bool { return c.name == m.Subject })
	if m.Fresh && n.isRoot() && slices.ContainsFunc(n.children, func(c *child) bool { return contains(c.names, m.Subject) }) {
		// It has restarted, and cannot leave a parent that it has forgotten. It will ask again.
		n.verify([]string{m.Subject}, -1)
		return
	}
	switch lowest := m.Tier > 0 && n.tier+1 >= m.Tier; {
	case lowest && (!n.above(m.Tier) || len(n.children) >= n.settings.MaxChildren):
		n.send(m.Subject, Message{Kind: Refuse, Subject: m.Subject})
	case lowest || len(n.children) < max(n.settings.Degree, 1):
		c := &child{name: m.Subject, position: m.Position, size: 1}
		n.children = append(n.children, c)
		n.welcome(c)
	default:
		c := n.branchFor(m.Position)
		c.size++
		n.send(c.name, *m)
	}
}

// branchFor returns the nearest child, or of equals the smallest. It passes over one that has most
// of the subtree, so that nodes which arrive in order along a road do not form a chain.
func (n *Node) branchFor(position []float64) *child {
	total := 0
	for _, c := range n.children {
		total += c.size
	}
	heavy := func(c *child) int {
		if c.size > n.settings.MaxChildren && 3*c.size > 2*total {
			return 1
		}
		return 0
	}
	return slices.MinFunc(n.children, func(a, b *child) int {
		return cmp.Or(heavy(a)-heavy(b), cmp.Compare(distance(position, a.position), distance(position, b.position)), a.size-b.size)
	})
}

func (n *Node) onReport(m *Message) {
	c := n.child(m.From)
	if c != nil && m.Serial < c.serial {
		return
	}
	room := n.settings.roomForMovers()
	if n.isRoot() || slices.Contains(n.standbys, m.From) {
		room = n.settings.MaxChildren
	}
	if !n.above(m.Tier) || c == nil && len(n.children) >= room {
		n.dropChildren(func(other *child) bool { return other == c })
		n.send(m.From, Message{Kind: Refuse})
		return
	}
	if c == nil {
		c = &child{name: m.From}
		n.children = append(n.children, c)
	}
	if !slices.Equal(c.names, m.Names) {
		n.suspect()
	}
	*c = child{name: m.From, serial: m.Serial, tier: m.Tier, position: m.Position, summary: m.Summary, names: m.Names, children: m.Children, size: len(m.Names)}
	n.up.stale = true
	n.welcome(c)
	for _, s := range n.subscriptions {
		n.extend(s, c)
	}
}

func (n *Node) welcome(c *child) {
	c.told, c.welcomedAt = n.position, n.now
	n.send(c.name, Message{Kind: Welcome, Serial: c.serial, Tier: n.tier, Parent: n.up.parent, Position: n.position})
}

func (n *Node) welcomeAll() {
	for _, c := range n.children {
		n.welcome(c)
	}
}

// tendChildren gives up on newcomers that never report, and reminds those whose tier is to fall.
func (n *Node) tendChildren() {
	n.dropChildren(func(c *child) bool { return len(c.names) == 0 && n.passed(c.welcomedAt.Add(2*n.settings.Retry)) })
	for _, c := range n.children {
		if c.tier > n.tier+1 && n.passed(c.welcomedAt.Add(n.settings.Retry)) {
			n.welcome(c)
			n.after(n.settings.Retry)
		}
	}
}

func (n *Node) dropChildren(drop func(*child) bool) {
	before := len(n.children)
	if n.children = slices.DeleteFunc(n.children, drop); len(n.children) < before {
		n.up.stale = true
		n.suspect()
	}
}

func (n *Node) onStandby(m *Message) {
	n.standbys = append(slices.DeleteFunc(n.standbys, func(name string) bool { return name == m.From }), m.From)
	if len(n.standbys) > 4*n.settings.MaxChildren {
		n.standbys = slices.Delete(n.standbys, 0, 1)
	}
}

// An audit is the root's comparison of the tree with the members. It stands in for heartbeats.
type audit struct {
	at time.Time
	// odd holds the members that were not in the tree exactly once last time.
	odd []string
}

// suspect has the root audit the tree soon.
func (n *Node) suspect() {
	if n.isRoot() && n.audit.at.IsZero() {
		n.audit.at = n.now.Add(n.settings.Audit / 2)
	}
}

// tendAudit repairs what is wrong twice in a row. Most that is wrong once is only on the move.
func (n *Node) tendAudit() {
	if !n.isRoot() || n.audit.at.IsZero() || !n.passed(n.audit.at) {
		return
	}
	var odd, twice []string
	names := n.subtree()
	for _, name := range n.members.sorted {
		i, found := slices.BinarySearch(names, name)
		if found && (i+1 == len(names) || names[i+1] != name) {
			continue
		}
		odd = append(odd, name)
		if !contains(n.audit.odd, name) {
			continue
		}
		if found {
			twice = append(twice, name)
		} else {
			n.send(name, Message{Kind: Remind})
		}
	}
	n.verify(twice, -1)
	if n.audit = (audit{odd: odd}); len(odd) > 0 {
		n.audit.at = n.after(n.settings.Audit / 2)
	}
}

// verify calls on the children that claim any of the names. One that has left says so. It goes only
// to ever greater tiers, so it ends.
func (n *Node) verify(names []string, fromTier int) {
	if n.tier <= fromTier {
		return
	}
	for _, c := range n.children {
		claimed := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !contains(c.names, name) })
		if len(claimed) > 0 {
			n.send(c.name, Message{Kind: Verify, Names: claimed, Tier: n.tier})
		}
	}
}
