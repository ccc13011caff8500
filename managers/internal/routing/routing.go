// Package routing is one node's part in a semantic routing tree, which takes a query only to the
// nodes that can match it.
//
// A [Node] is a pure state machine, which live nodes and the simulator share. Its driver passes in
// events with the time, sends the messages of each [Output], and calls Tick at [Node.Next].
// Messages may be lost, repeated or late. A tree in which nothing changes sends none.
//
// Every node has a tier, takes only a parent of a lower one, and gives up its children before its
// tier rises. That rules out cycles, except for one left by a restart or a lost dismissal. The
// root finds such a one by comparing the tree with the members, and has it broken.
package routing

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/tsdl/condition"
)

// maxQueries bounds each of a node's tables of queries: asked, passed on and followed.
const maxQueries = 256

// errBusy says that a node has too many open queries to start another.
var errBusy = errors.New("too many queries are open on this node")

// Settings tune the tree. All nodes should have the same.
type Settings struct {
	// Attributes are the properties in which nodes are near or far. A node that lacks one has no
	// position, and stays with the parent that it is given.
	Attributes []string
	// Degree is how many children a node takes before it passes newcomers down. Nodes that move or
	// have lost their parent may bring that up to MaxChildren.
	Degree, MaxChildren int
	// Coalesce is the least time between a node's reports, and between its updates to a follower.
	Coalesce time.Duration
	// Retry is how long a message may go unanswered before it is sent again.
	Retry time.Duration
	// Reconsider is how long a node waits, after it has moved, before it looks for a nearer parent.
	Reconsider time.Duration
	// Audit is how long the tree may differ from the members before the root has it repaired.
	Audit time.Duration
	// Timeout is how long the root waits for replies. The asker waits one Retry longer.
	Timeout time.Duration
	// Lease is how long a followed query outlives its asker, who renews it three times as often.
	Lease time.Duration
}

// Defaults returns the settings for a local network.
func Defaults() Settings {
	return Settings{
		Attributes: []string{"x", "y"}, Degree: 4, MaxChildren: 32,
		Coalesce: 50 * time.Millisecond, Retry: 400 * time.Millisecond, Reconsider: time.Second,
		Audit: 2 * time.Second, Timeout: 2 * time.Second, Lease: 15 * time.Second,
	}
}

// Members is a set of nodes' names. It never changes, so nodes may share one.
type Members struct{ sorted []string }

// NewMembers returns the set of the names.
func NewMembers(names ...string) Members { return Members{unique(slices.Clone(names))} }

func (m Members) has(name string) bool { return contains(m.sorted, name) }

func unique(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func contains(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

// An ID names a query.
type ID struct {
	Origin string
	Serial uint64
}

func (id ID) String() string { return fmt.Sprintf("%s-%x", id.Origin, id.Serial) }

// A Match is a node for which a condition holds.
type Match struct {
	Node       string
	Properties condition.Properties
	// Version grows with every change of the node's properties.
	Version uint64
}

// An Answer is the result of a query. Its lists are sorted by name.
type Answer struct {
	Matches []Match
	// Reached holds the nodes that received the query from the tree and replied, and the root.
	Reached []string
	// Missing holds the members that neither replied nor were ruled out by their ranges: those in
	// subtrees that timed out, between parents, or not yet in the tree.
	Missing []string
	// Nodes is the number of members.
	Nodes int
}

// Complete tells whether the answer accounts for every member.
func (a Answer) Complete() bool { return len(a.Missing) == 0 }

// An Event is a kind of outcome.
type Event uint8

// The events.
const (
	// Answered gives the Answer, and ends a query that is not followed. A followed one has it after
	// the Matched of its first round, and again when a renewal reaches, misses or counts other nodes.
	Answered Event = iota + 1
	// Matched says that a node has come to match a followed query, or matches with new properties.
	Matched
	// Unmatched says that a node has stopped matching, or is gone. Only Match.Node is set.
	Unmatched
	// Attached says that Parent has confirmed this node as its child.
	Attached
)

// An Outcome is something that the driver may want to know.
type Outcome struct {
	Event  Event
	ID     ID
	Answer Answer
	Match  Match
	Parent string
}

// Output is the work that a call leaves to the driver, who may keep it. No message is to the node itself.
type Output struct {
	Messages []Message
	Outcomes []Outcome
}

// A Place is where a node is in the tree.
type Place struct {
	Root, Parent, Backup string
	// Attached is set for the root, and once the parent has confirmed.
	Attached bool
	// Tier is 0 for the root, and greater than the parent's for any other attached node.
	Tier     int
	Children []string
}
