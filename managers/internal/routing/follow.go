package routing

import (
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

// A subscription is a followed query that has reached this node. The node notifies the follower
// directly, so a change of parent or root does not interrupt it.
type subscription struct {
	id    ID
	text  string
	where *condition.Condition
	until time.Time
	// told holds the children that have had the query since its last round.
	told []string
	// matched is whether the properties of that version did.
	matched  bool
	version  uint64
	notifyAt time.Time
}

// subscribe starts or renews a subscription. It returns nil if there is no lease, or no room.
func (n *Node) subscribe(m *Message, where *condition.Condition) *subscription {
	if m.Lease <= 0 {
		return nil
	}
	s := find(n.subscriptions, func(s *subscription) bool { return s.id == m.ID })
	if s == nil {
		if len(n.subscriptions) >= maxQueries {
			n.dropped++
			return nil
		}
		s = &subscription{id: m.ID, text: m.Condition, where: where}
		n.subscriptions = append(n.subscriptions, s)
	} else if s.matched && !where.Holds(n.properties) {
		n.notify(s) // A reply would not say that the node has stopped matching.
	}
	if until := n.now.Add(min(m.Lease, n.settings.Lease)); until.After(s.until) {
		s.until = until
	}
	return s
}

func (n *Node) onSubscribe(m *Message) {
	where, err := condition.Compile(m.Condition)
	if err != nil {
		n.dropped++
		return
	}
	if s := n.subscribe(m, where); s != nil {
		for _, c := range n.children {
			n.extend(s, c)
		}
	}
}

// extend passes a subscription to a child once its ranges allow a match.
func (n *Node) extend(s *subscription, c *child) {
	if len(c.names) > 0 && !slices.Contains(s.told, c.name) && s.where.Possible(c.summary) {
		s.told = append(slices.DeleteFunc(s.told, func(name string) bool { return n.child(name) == nil }), c.name)
		n.send(c.name, Message{Kind: Subscribe, ID: s.id, Condition: s.text, Lease: s.until.Sub(n.now)})
	}
}

func (n *Node) tendSubscriptions() {
	n.subscriptions = slices.DeleteFunc(n.subscriptions, func(s *subscription) bool { return n.passed(s.until) })
	for _, s := range n.subscriptions {
		if s.version != n.version && n.passed(s.notifyAt) {
			n.notify(s)
		}
	}
}

// notify tells the follower of the present properties if they match, or the last ones did.
func (n *Node) notify(s *subscription) {
	m := Message{Kind: Notify, ID: s.id, Serial: n.version}
	matches := s.where.Holds(n.properties)
	if matches {
		m.Answer.Matches = []Match{n.match()}
	}
	if matches || s.matched {
		n.send(s.id.Origin, m)
		s.notifyAt = n.now.Add(n.settings.Coalesce)
	}
	s.matched, s.version = matches, n.version
}
