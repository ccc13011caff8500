package routing

import (
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

// maxAttempts is how many reports in a row a parent may ignore before it counts as lost.
const maxAttempts = 5

// An uplink is a node's tie to its parent.
type uplink struct {
	parent, grandparent string
	position            []float64
	confirmed           bool
	// former is the parent to go back to if this one, which is nearer, refuses.
	former string
	// returning is set after that, since another search would only find the same.
	returning bool

	// report is the latest, sent at sentAt. attempts counts those since the last acknowledgement.
	report   Message
	sentAt   time.Time
	attempts int
	// stale is set if the report may be out of date, and owed if one must go even so.
	stale, owed bool
	joinAt      time.Time
}

// tendParent joins, or keeps the parent's picture of this subtree up to date.
func (n *Node) tendParent() {
	up := &n.up
	if up.attempts >= maxAttempts && n.passed(up.sentAt.Add(n.settings.Retry)) {
		n.leave(up.parent)
		n.fallBack()
	}
	if up.parent == "" {
		if n.root != "" && !n.isRoot() && n.passed(up.joinAt) {
			if len(n.children) == 0 {
				n.tier = 0
			}
			n.send(n.root, Message{Kind: Join, Subject: n.name, Tier: n.tier, Position: n.position, Fresh: !n.joined})
			up.joinAt = n.after(n.settings.Retry)
		}
		return
	}
	if up.attempts > 0 && n.passed(up.sentAt.Add(n.settings.Retry)) {
		up.owed = true
	}
	if !up.stale && !up.owed || up.attempts >= maxAttempts || !n.passed(up.sentAt.Add(n.settings.Coalesce)) {
		return
	}
	report := n.describe()
	if up.owed || !sameReport(&report, &up.report) {
		report.Serial = n.next()
		up.report, up.sentAt = report, n.now
		up.attempts++
		n.send(up.parent, report)
		n.after(n.settings.Retry)
	}
	up.stale, up.owed = false, false
}

func (n *Node) describe() Message {
	summaries := []condition.Summary{n.own}
	for _, c := range n.children {
		if len(c.names) > 0 {
			summaries = append(summaries, c.summary)
		}
	}
	return Message{
		Kind: Report, Tier: n.tier, Position: n.position,
		Summary: condition.Union(summaries...), Names: n.subtree(), Children: len(n.children),
	}
}

func sameReport(a, b *Message) bool {
	return a.Tier == b.Tier && a.Children == b.Children && a.Summary.Equal(b.Summary) &&
		slices.Equal(a.Position, b.Position) && slices.Equal(a.Names, b.Names)
}

// approach asks a node to be the parent. With no name, it joins through the root.
func (n *Node) approach(parent string) {
	n.up, n.joined = uplink{parent: parent, owed: true}, true
	if n.choice.backup == parent {
		n.choice.backup = ""
	}
}

// fallBack replaces a parent that is lost or unwilling.
func (n *Node) fallBack() {
	if n.up.former != "" {
		n.approach(n.up.former)
		n.up.returning = true
	} else {
		n.approach(n.choice.backup)
	}
}

// A parting is a Leave that awaits its Farewell. Until then, old ranges could stand for this node.
type parting struct {
	from    string
	serial  uint64
	retryAt time.Time
}

func (n *Node) leave(parent string) {
	n.partings = slices.DeleteFunc(n.partings, func(p *parting) bool { return p.from == parent })
	n.partings = append(n.partings, &parting{from: parent, serial: n.next()})
}

// tendPartings also keeps them to one for each member.
func (n *Node) tendPartings() {
	n.partings = slices.DeleteFunc(n.partings, func(p *parting) bool { return !n.members.has(p.from) })
	for _, p := range n.partings {
		if n.passed(p.retryAt) {
			n.send(p.from, Message{Kind: Leave, Serial: p.serial})
			p.retryAt = n.after(n.settings.Retry)
		}
	}
}

// disown corrects a node that wrongly acts as the parent.
func (n *Node) disown(name string) {
	if name != n.up.parent && name != n.up.former {
		n.leave(name)
	}
}

func (n *Node) onWelcome(m *Message) {
	up := &n.up
	if up.parent == "" && n.root != "" && !n.isRoot() && (n.tier == 0 || m.Tier < n.tier) {
		n.approach(m.From)
		n.tier = m.Tier + 1
	}
	if m.From != up.parent {
		n.disown(m.From)
		return
	}
	if m.Tier >= n.tier {
		up.owed = true // The parent will refuse, unless this message is an old one.
		return
	}
	if m.Tier+1 < n.tier {
		n.tier, up.stale = m.Tier+1, true
		n.welcomeAll()
	}
	if m.Serial == up.report.Serial {
		up.attempts = 0
	} else if up.confirmed && (m.Serial == 0 || up.attempts == 0) {
		up.owed = true // The parent has taken this node afresh, and has no report or an old one.
	}
	up.attempts = min(up.attempts, 1)
	if !up.confirmed && !up.returning || up.confirmed && up.grandparent != m.Parent {
		n.reconsider()
	}
	up.grandparent, up.position = m.Parent, m.Position
	if !up.confirmed {
		n.leave(up.former)
		up.confirmed, up.former = true, ""
		n.tell(Outcome{Event: Attached, Parent: up.parent})
		n.welcomeAll()
	}
	if n.choice.backup == "" {
		n.choice.backup = up.grandparent
	}
	n.checkDrift()
}

func (n *Node) onRefuse(m *Message) {
	switch {
	case m.From == n.up.parent:
		n.leave(m.From) // The refusal may be an old one.
		n.fallBack()
	case m.Subject == n.name && n.up.parent == "" && n.tier > 0:
		n.startOver()
	}
}

// startOver dismisses the children, so that the node can join at any tier.
func (n *Node) startOver() {
	for _, c := range n.children {
		n.send(c.name, Message{Kind: Refuse})
	}
	n.children, n.tier, n.choice = nil, 0, choice{}
	n.approach("")
}

// reroot keeps the subtrees as they are: only the old root, its children and the new root move.
func (n *Node) reroot(root string) {
	old := n.root
	n.root, n.up.joinAt = root, time.Time{}
	if n.choice.backup == old {
		n.choice.backup = ""
	}
	switch {
	case n.isRoot():
		n.leave(n.up.parent)
		n.leave(n.up.former)
		n.tier, n.up, n.choice = 0, uplink{}, choice{}
		n.welcomeAll()
		n.suspect()
	case old == n.name:
		n.startOver()
	case old != "" && n.up.parent == old:
		n.leave(old)
		n.approach(root)
	}
}
