// Package outbox is the contract between the connector layer and the platform for messages that must
// outlive a node. An outbox is a log on disk, with a copy on a second node. Its entries stay until a
// secured checkpoint has passed them. A sender keeps its backlog in a [Box], and a source takes its
// messages through an [Intake].
package outbox

import "github.com/tsdlplatform/tsdl-platform/agents"

// BacklogLimit bounds the bytes of a sender's backlog. Its outbox has room for all of them.
const BacklogLimit = 1536 << 20

// Of returns the keeper of an agent's outbox, or nil if it can have none, as without a data folder.
func Of(env agents.Env) Keeper {
	if provider, ok := env.(interface{ Outbox() Keeper }); ok {
		return provider.Outbox()
	}
	return nil
}

// IdentityOf returns nil for an agent that can have no outbox, or that runs in a plugin.
func IdentityOf(env agents.Env) Identity {
	if provider, ok := env.(interface{ OutboxIdentity() Identity }); ok {
		return provider.OutboxIdentity()
	}
	return nil
}

// An Identity is what a built-in class may ask of a [Keeper] in the platform's own process.
type Identity interface {
	// ID is the same wherever and whenever the agent runs, until it or its model is removed. No other
	// agent has it.
	ID() string
	// Shares reports whether another agent of the model has the same setting of a parameter.
	Shares(param string) bool
}

// A Keeper looks after one agent's outboxes on one node: one for what it sends, and one for what it receives.
// Each stays open over updates and restarts of the agent, until that leaves the node or its run ends.
type Keeper interface {
	// Backlog returns the outbox for sending, with all that the live nodes hold beyond a cursor.
	Backlog(from Cursor) (Box, error)
	// Open is like Backlog, for receiving.
	Open(from Cursor) (Intake, error)
	// Follow is Open for a live source without a period or inputs. From then on it steps once for each entry.
	Follow(from Cursor) (Intake, error)
	// Discard removes the outbox for receiving from this node, and tells its feeder to forget.
	Discard()
}

// A Box is an open outbox. Its methods are safe for concurrent use. None waits for a write, but Next
// and Unread may read a backlog from disk, some kilobytes at a time.
type Box interface {
	// Term is that of the entries which are appended here.
	Term() uint64
	// Append takes over data, and returns its number within the term. Ask Full first.
	Append(data []byte) uint64
	Full() bool
	// Committed is the number up to which the term's entries are safe.
	Committed() uint64
	// Trouble says why entries are not being committed, or only to this node.
	Trouble() error

	// Next returns the oldest entry that it has not returned since Open, if any. Its data must not be
	// changed. Unread is false if there is none.
	Next() (Entry, bool)
	Unread() bool
	// Read returns the data of an entry from disk. It must be committed or of an earlier term, and not released.
	Read(Place) ([]byte, error)
	// Saved says, during Save, which entries the state no longer needs.
	Saved(Cursor)

	// Feeder returns what was last given to SetFeeder.
	Feeder() Feeder
	SetFeeder(Feeder)
}

// An Intake is a source's outbox. If it is followed, each entry has the time of its arrival, and once it is
// committed, the agent steps at exactly that time and must call Next. A successor steps at the same instants, so
// readers know its repeats for what they are. No earlier step gets the entry. A call of Wake during a step gives
// another at the same time, with the next index.
type Intake interface {
	Box
	// Receive is Append for a message that the sender has numbered, and may mark as sent again. It leaves out
	// one that it is sure to have. Either way, acknowledge the message once the result is committed.
	Receive(data []byte, receipt uint64, again bool) uint64
	// Connect returns an error while the source must keep away from its peer, because the agent may have a
	// successor. Otherwise Connected follows if the peer accepts it, and Disconnect when the attempt or the
	// connection ends. Sole is as in [agents.InboxOptions].
	Connect(sole bool) error
	Connected()
	Disconnect()
	// Clock reads the run's clock.
	Clock() int64
	Arrivals
}

// Arrivals tell a lane when to step a source. Their times are on the run's clock, and rise strictly.
type Arrivals interface {
	// Due returns the time of the entry that Next would return.
	Due() (time int64, ok bool)
	// Pending returns the time of the oldest entry that is not yet committed, or math.MaxInt64.
	Pending() int64
	// Notify sets the function to call when either has changed by a commit. That must not block.
	Notify(func())
}

// A Feeder fills an outbox from outside, and lives as long as that is open.
type Feeder interface {
	// Changed is called when Full, Committed or Trouble may have changed, or entries have been found
	// on another node.
	Changed()
	// Close is called while the outbox still commits.
	Close()
	// Forget follows Close if the agent has no successor.
	Forget() error
}
