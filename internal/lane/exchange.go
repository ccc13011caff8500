package lane

import (
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/instant"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// An Instant is a time, in Unix nanoseconds, and an index within that time.
type Instant = instant.Instant

var (
	// MinInstant is before every instant of a run.
	MinInstant = instant.MinInstant
	// Never is after every instant of a run.
	Never = instant.Never
)

// Min returns the earlier of two instants.
func Min(a, b Instant) Instant { return instant.Min(a, b) }

// Max returns the later of two instants.
func Max(a, b Instant) Instant { return instant.Max(a, b) }

// A Position is a place in one agent's samples. Instants find repeats, and numbers count gaps.
type Position struct {
	// At is at or after every sample so far, and before every later one.
	At Instant
	// Seq is the number of the latest sample, from 1.
	Seq uint64
}

// A Chunk holds consecutive samples of one agent, encoded.
type Chunk struct {
	First, Last Instant
	// Seq is the number of the first sample. One that only repeats present values has no number.
	Seq   uint64
	Count int
	// Layout is a hash of the names and types of the agent's attributes.
	Layout uint32
	Data   []byte
	// buffer is nil unless the memory of Data is used again.
	buffer *buffer
}

// A Flow is the news on one link.
type Flow struct {
	// Index is that of an import in a request, and of a member in a response.
	Index  int
	Chunks []Chunk
	// Mark is the watermark: the earliest instant at which a later chunk could start.
	Mark Instant
	// Lost says that the agent cannot be reached.
	Lost bool
}

// A Verb is something that a lane can be told to do with a member.
type Verb uint8

// The verbs.
const (
	Hold Verb = iota + 1
	Release
	// Export also sends the member's present values, which trigger nothing.
	Export
	Unexport
	// Operate replaces the member's list of operations.
	Operate
	// Amend carries out the command's Amendment. An exchange takes at most one.
	Amend
)

// A Command applies a verb to a member, between two instants.
type Command struct {
	Verb       Verb
	Member     int
	Operations []spec.Operation
	Amendment  *Amendment
}

// A Request is what a lane is told at an exchange.
type Request struct {
	// Start is the time at which the run started. It never changes.
	Start int64
	// Now is the present on the run's real clock, which paces flushes in virtual time too.
	Now int64
	// Skew turns a time on that clock into a date, which is what agents see. It is zero in virtual time.
	Skew time.Duration
	// End is the first instant that must not be stepped. Unless Final, the lane's own finite
	// sources may push it back.
	End   Instant
	Final bool
	// FilesEnd is how far the finite sources have come, if the run ends with them. Otherwise it is zero.
	// Once End is Final, it gives the instants of the members' last steps: see [LastStep].
	FilesEnd Instant
	// Lease is when the members' lease ends, on the clock of Now, or zero if they need none. From then
	// on no instant is begun, unless they all have the trait [agents.ChecksLease].
	Lease int64
	// Secured is the Now of the latest exchange whose snapshots would survive the loss of the node.
	Secured int64
	// Settle says that the lane is about to halt for a move, so its members' queues are to begin no further batch.
	Settle bool
	// Throttle pauses the members and imports that can wait, in real time.
	Throttle bool
	// Pause finishes the instant under way, and begins no other.
	Pause bool
	// The lane releases each chunk of Flows once it has read it, so one that a lane in this process made must be held: see [Chunk.Hold].
	Flows    []Flow
	Commands []Command
	Mail     []Mail
	// Report asks for the members that have changed, and Save for snapshots of them all.
	// Commands, Mail, Report and Save are dealt with at the next boundary between instants, which
	// may be in a later exchange. The lane remembers them until then.
	Report, Save bool
	// Measure asks, in real time, for the costs since it was last set.
	Measure bool
	// Image asks a recorded lane for its image, if it takes snapshots in this exchange.
	Image bool
	// Journal is, for a lane that is replayed, what the recorded one returned. Without one, the lane does only work of its own.
	Journal []byte
}

// A Response is what a lane has done at an exchange, and what it needs next.
type Response struct {
	// Flows lists the exported members that have new samples or a new watermark.
	Flows []Flow
	// Hungry lists the imports that have room for more chunks again. An import is full from when
	// it holds [QueueLimit] samples or [QueueByteLimit] bytes until it is listed here; Full lists
	// those that have become so.
	Hungry, Full []int
	// Due is when to exchange again without news, on the clock of Request.Now: zero for at once,
	// and Never.Time for not at all. A replayed lane is due only for work that the recorded one had not.
	Due int64
	// Awaits is, in real time, the instant for which the lane is waiting on an import, or zero.
	Awaits Instant
	// Passed is the latest instant that was begun.
	Passed Instant
	// Reach is the furthest instant that the finite sources have announced, and Reading tells
	// whether any of them has yet to finish.
	Reach   Instant
	Reading bool
	// Between says that no instant is under way, and Done that none is left before a final End.
	// A lane that had passed End when it learnt of it may be Done and not Between.
	Between, Done bool
	Failures      []Failure
	// Slow lists members that need a lane of their own, in real time: their steps hold up the others,
	// or their samples have to wait while they restart.
	Slow []int
	// Stalled says that the lane takes no samples until its member has restarted.
	Stalled bool
	// Sending answers Settle: a peer has yet to confirm a batch.
	Sending bool
	// Reported and Saved say that Reports and Snapshots answer a request.
	Reported, Saved bool
	Reports         []Report
	// Snapshots holds one encoded [Snapshot] for each member.
	Snapshots [][]byte
	// Owes says that a source acknowledges messages once these snapshots are secured. If the lane ends
	// before that, [Host.Secured] must tell it.
	Owes bool
	// Changes go with the snapshots, and come only once.
	Changes []Changes
	// Replies holds one answer for each piece of mail that was dealt with.
	Replies []Mail
	Costs   []Cost
	// Amended is nil unless the lane has dealt with an amendment.
	Amended *Amended
	// Journal lasts until the next exchange. It and Image are nil unless the lane has a [Mode].
	Journal, Image []byte
}

// The bounds on what a caller hands to one import before the lane has consumed it.
const (
	QueueLimit     = 8192
	QueueByteLimit = 1 << 20
)

// A State is a stage in an agent's life cycle.
type State uint8

// The states.
const (
	Created State = iota
	Initialized
	Running
	Holding
	Completion
	Failed
)

func (s State) String() string {
	return [...]string{"created", "initialized", "running", "holding", "completion", "failed"}[min(s, Failed)]
}

// Counters count over an agent's whole life.
type Counters struct {
	Steps, Missed, Late, Dropped, Skipped, Failures, Outages uint64
}

// Add counts what an agent has noted about itself.
func (c *Counters) Add(notes host.Notes) {
	c.Dropped += notes.Dropped
	c.Skipped += notes.Skipped
	c.Late += notes.Late
	c.Outages += notes.Outages
}

// A Report is the status of one member.
type Report struct {
	Member   int
	State    State
	Counters Counters
	// P50 and P99 are quantiles of lateness, in real time.
	P50, P99 time.Duration
	// Outage is the present outage, and Files were written since the last report.
	Outage string
	Files  []string
	// Attributes is decoded by [DecodeReadings].
	Attributes []byte
	// Keys counts a keyed member's instances, Evicted those that it has given up, and Refused the
	// samples of keys for which it had no room.
	Keys, Evicted, Refused uint64
	// Warning is as [host.Instance.Warning].
	Warning string
}
