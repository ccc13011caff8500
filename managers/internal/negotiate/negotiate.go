// Package negotiate finds a peer that will take a job from an overloaded node, without a leader.
//
// A [Node] is one node's side of a contract net. It is a pure state machine: it reads no clock,
// does no I/O, starts no goroutine, and is not safe for concurrent use. Its owner passes it events
// with the time, sends the messages of each [Output], and calls [Node.Tick] at [Node.Next].
//
//	origin                                     taker
//	Offer    ── cfp, from link to link ──▶     Host.Room, Host.Reserve
//	         ◀─ propose ──────────────────
//	Taken    ── accept-proposal ─────────▶     Awarded
//	Done     ◀─ inform ───────────────────     Settle, Host.Release
//
// Searches follow links, but any node must be able to send to any other. Messages may be lost,
// repeated or late, and the nodes' clocks need not agree.
package negotiate

import (
	"strconv"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// A Job is a task or a whole agent that needs a home.
type Job struct {
	// Subject means something only to hosts, such as MODEL/AGENT.
	Subject string
	// Class must be among the taker's classes.
	Class string
	// Need is what the job takes of a node, for hosts to judge.
	Need contract.Resources
	// Work is how long it takes on a node of grade 1, or 0 if it has no end.
	Work time.Duration
	// TTL is how long the search may last. If it is 0, [Settings.TTL] applies.
	TTL time.Duration
}

// An ID names one request in the whole cluster. It serves as the FIPA conversation's ID.
type ID struct {
	Origin string
	Serial uint64
}

func (id ID) String() string { return id.Origin + "-" + strconv.FormatUint(id.Serial, 36) }

// Load says how busy a node is, counting what it has reserved.
type Load struct {
	// Share is queue/limit, or load/capacity: 0 is idle and 1 is full.
	Share float64
	// Wait is how long a new job would wait for its turn, or 0 where jobs do not queue.
	Wait time.Duration
	// Depth is how long a full queue of the node's usual jobs takes, or 0 if that is unknown.
	Depth time.Duration
}

// A Host owns the room that a node has. Its methods are called from within the node's own, so they
// must be quick and must not call the node.
type Host interface {
	// Load may be called for every message.
	Load() Load
	// Room tells whether the job fits beside all that is running or reserved, and how soon it would
	// be finished (0 if it has no end). It is asked only about the node's own classes.
	Room(job Job) (finish time.Duration, ok bool)
	// Reserve sets room aside for a job, straight after Room has agreed to it.
	Reserve(id ID, job Job)
	// Release follows each Reserve exactly once: when the job is settled or withdrawn, or its time is up.
	Release(id ID)
}

// Grades rate a node's computation, communication and storage, from 1 (best) to 5.
type Grades [3]uint8

// Mean returns the mean grade. A grade out of range counts as the nearest in range.
func (g Grades) Mean() float64 {
	var sum uint8
	for _, grade := range g {
		sum += min(max(grade, 1), 5)
	}
	return float64(sum) / float64(len(g))
}

// A Profile is what a node tells its neighbours about itself. Classes is never changed, only replaced.
type Profile struct {
	Name    string
	Classes []string
	Grades  Grades
	// Depth is the last [Load.Depth] that was heard of. The node fills it in.
	Depth time.Duration
}

// An Event is a turn in a request's life.
type Event uint8

// At its origin, a request is either GivenUp, or Taken and then Done or Failed, unless it is withdrawn.
// At its taker it is Awarded, and then Revoked unless it is settled.
const (
	// Taken means that Peer has reserved room, and has been told that the job is its own.
	Taken Event = iota + 1
	// GivenUp means that no taker was found.
	GivenUp
	// Done means that the taker has settled the job with success.
	Done
	// Failed means that the taker has failed, is lost, or has been silent for [Settings.Lease].
	Failed
	// Awarded means that this node has got a job from Peer, and owes a call of [Node.Settle].
	Awarded
	// Revoked means that an awarded job was withdrawn or outlasted its lease. Its room is released.
	Revoked
)

// An Outcome tells a node's owner of an event.
type Outcome struct {
	Event Event
	ID    ID
	Job   Job
	// Peer is the taker, or for Awarded and Revoked the origin.
	Peer string
	// Hops is how far the request travelled to its taker, dead ends included. Only the origin knows it.
	Hops int
}

// Output is the work that a call leaves to the node's owner. Its two slices are reused by the next
// call of the same node; their elements may be copied and kept.
type Output struct {
	Messages []Message
	Outcomes []Outcome
}

// A Link describes the way to one neighbour.
type Link struct {
	Profile
	// Pheromone holds τ for the classes that have found a taker this way, and Base is τ for the others.
	Pheromone map[string]float64
	Base      float64
	// Retiring is set while the link is unused, before it is dropped.
	Retiring bool
}
