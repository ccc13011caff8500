package routing

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

// A Node is one node's part of the tree. It is not safe for concurrent use.
type Node struct {
	name     string
	settings Settings
	random   *rand.Rand
	members  Members
	root     string

	properties condition.Properties
	version    uint64
	own        condition.Summary
	position   []float64

	// tier is 0 for the root, and for a newcomer.
	tier     int
	joined   bool
	up       uplink
	partings []*parting
	choice   choice
	children []*child
	// standbys have this node as their backup, the latest last.
	standbys []string
	audit    audit

	asked         []*asked
	gatherings    []*gathering
	subscriptions []*subscription

	// now is the time of the current call, and out its result so far.
	now, due        time.Time
	out             Output
	serial, dropped uint64
}

// New returns a node that joins once it knows the members and the root. The same seed and the same
// calls give the same results.
func New(now time.Time, name string, settings Settings, seed uint64) *Node {
	// Starting from the time keeps a restarted node from repeating its numbers.
	serial := uint64(now.UnixNano()) + 1
	return &Node{
		name: name, settings: settings, random: rand.New(rand.NewPCG(seed, 0)),
		serial: serial, version: serial, own: condition.Summarise(nil),
	}
}

// Next returns the time at which the node wants a tick, or the zero time if it wants none. Any
// call may change it.
func (n *Node) Next() time.Time { return n.due }

// Dropped counts the messages that came from strangers, made no sense or found a table full.
func (n *Node) Dropped() uint64 { return n.dropped }

// Place returns where the node is in the tree.
func (n *Node) Place() Place {
	place := Place{Root: n.root, Parent: n.up.parent, Backup: n.choice.backup, Tier: n.tier, Attached: n.isRoot() || n.up.confirmed}
	for _, c := range n.children {
		place.Children = append(place.Children, c.name)
	}
	return place
}

// Tick does what is due. Calling it early or late is harmless.
func (n *Node) Tick(now time.Time) Output {
	n.now = now
	return n.finish()
}

// SetProperties replaces the node's own properties with a copy of these.
func (n *Node) SetProperties(now time.Time, properties condition.Properties) Output {
	n.now = now
	if !maps.Equal(properties, n.properties) {
		n.properties, n.version = maps.Clone(properties), n.next()
		n.own, n.position = condition.Summarise(n.properties), locate(properties, n.settings.Attributes)
		n.up.stale = true
		n.moved()
	}
	return n.finish()
}

// SetMembers gives the live members, this node among them. Those that have gone count as lost, and
// messages from any others are dropped.
func (n *Node) SetMembers(now time.Time, members Members) Output {
	n.now, n.members = now, members
	n.lose(func(name string) bool { return !members.has(name) })
	n.suspect()
	return n.finish()
}

// Lost says that a node has failed or restarted, which the driver may know before the members
// change. A false alarm is harmless.
func (n *Node) Lost(now time.Time, name string) Output {
	n.now = now
	n.lose(func(other string) bool { return other == name })
	return n.finish()
}

// SetRoot names the leader. An empty name, as during an election, changes nothing.
func (n *Node) SetRoot(now time.Time, root string) Output {
	n.now = now
	if root != "" && root != n.root {
		n.reroot(root)
		for _, a := range n.asked {
			a.retryAt, a.renewAt = now, now
		}
	}
	return n.finish()
}

// StartUnder gives a new node its first parent and its tier, in place of joining. Call it after
// SetMembers and before SetRoot.
func (n *Node) StartUnder(now time.Time, parent string, tier int) Output {
	n.now, n.tier = now, tier
	n.approach(parent)
	return n.finish()
}

// Handle reacts to a message from another node.
func (n *Node) Handle(now time.Time, m Message) Output {
	n.now = now
	if m.To == n.name && m.From != n.name && n.members.has(m.From) {
		n.handle(&m)
	} else {
		n.dropped++
	}
	return n.finish()
}

func (n *Node) handle(m *Message) {
	switch m.Kind {
	case Ask, Query:
		n.onQuery(m)
	case Reply:
		n.onReply(m)
	case Result:
		n.onResult(m)
	case Subscribe:
		n.onSubscribe(m)
	case Notify:
		n.onNotify(m)
	case Join:
		n.onJoin(m)
	case Report:
		n.onReport(m)
	case Welcome:
		n.onWelcome(m)
	case Refuse:
		n.onRefuse(m)
	case Leave:
		n.dropChildren(func(c *child) bool { return c.name == m.From && c.serial <= m.Serial })
		n.send(m.From, Message{Kind: Farewell, Serial: m.Serial})
	case Farewell:
		n.partings = slices.DeleteFunc(n.partings, func(p *parting) bool { return p.from == m.From && p.serial == m.Serial })
	case Seek, Consult:
		n.onSeek(m)
	case Refer:
		n.onRefer(m)
	case Offer:
		n.onOffer(m)
	case Standby:
		n.onStandby(m)
	case Remind:
		n.up.owed = true
	case Verify:
		n.disown(m.From)
		n.up.owed = true
		n.verify(m.Names, m.Tier)
	default:
		n.dropped++
	}
}

// finish does whatever the call has made due, works out the next tick, and hands over the output.
func (n *Node) finish() Output {
	for {
		n.due = time.Time{}
		n.tendChildren()
		n.tendParent()
		n.tendPartings()
		n.tendChoice()
		n.tendAudit()
		n.tendAsked()
		n.tendGatherings()
		n.tendSubscriptions()
		i := slices.IndexFunc(n.out.Messages, func(m Message) bool { return m.To == n.name })
		if i < 0 {
			out := n.out
			n.out = Output{}
			return out
		}
		m := n.out.Messages[i]
		n.out.Messages = slices.Delete(n.out.Messages, i, i+1)
		n.handle(&m)
	}
}

func (n *Node) lose(gone func(name string) bool) {
	n.dropChildren(func(c *child) bool { return gone(c.name) })
	n.standbys = slices.DeleteFunc(n.standbys, gone)
	if n.choice.backup != "" && gone(n.choice.backup) {
		n.choice.backup = ""
		n.reconsider()
	}
	if gone(n.up.former) {
		n.leave(n.up.former)
		n.up.former = ""
	}
	if n.up.parent != "" && gone(n.up.parent) {
		n.leave(n.up.parent) // It may only seem lost.
		n.fallBack()
	}
	for _, g := range n.gatherings {
		g.giveUp(gone)
	}
	for _, a := range n.asked {
		n.release(a, func(s *sighting) bool { return s.node != n.name && gone(s.node) })
	}
}

func (n *Node) isRoot() bool { return n.root == n.name }

func (n *Node) next() uint64 {
	n.serial++
	return n.serial
}

func (n *Node) send(to string, m Message) {
	if to != "" {
		m.From, m.To = n.name, to
		n.out.Messages = append(n.out.Messages, m)
	}
}

func (n *Node) tell(o Outcome) { n.out.Outcomes = append(n.out.Outcomes, o) }

// passed tells whether a time has come, and otherwise asks for a tick then.
func (n *Node) passed(at time.Time) bool {
	if !n.now.Before(at) {
		return true
	}
	if n.due.IsZero() || at.Before(n.due) {
		n.due = at
	}
	return false
}

// after returns the time that is d from now, and asks for a tick then.
func (n *Node) after(d time.Duration) time.Time {
	at := n.now.Add(d)
	n.passed(at)
	return at
}
