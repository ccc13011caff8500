// Package lane steps agents through the instants of a run.
//
// A [Lane] holds agents in their global order, with every input resolved to a cell. It does no
// I/O and never waits: its caller hands it samples and watermarks from other lanes in a [Request],
// and passes on those in the [Response]. So the same lane runs inside the platform and, one round
// trip an exchange, inside a plugin.
package lane

import (
	"context"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
)

// A Host keeps agents alive and runs lanes of them: a [Pool], or a plugin process that has one.
// An agent outlives its lanes, so lanes can be rearranged without restarting it. An error from any
// method of a Host or a Runner means that the host is lost. All may be called concurrently, but an
// agent is in at most one open lane, and is started and stopped only while it is in none.
type Host interface {
	// Start makes the agents and starts them, replacing any of the same name without closing
	// them. It returns the failures.
	Start(ctx context.Context, run host.Run, specs []host.Spec) ([]Failure, error)
	// Stop closes the named agents and forgets them. It returns the failures, and the last notes of
	// those that have any.
	Stop(ctx context.Context, run string, names []string, continues bool) ([]Farewell, error)
	// Secured tells agents which are in no lane that their last snapshots would survive the loss of the node.
	Secured(ctx context.Context, run string, names []string) error
	// Open wires started agents into a lane. The lane calls wake, from any goroutine, when an
	// agent wants a step between exchanges; wake must not block.
	Open(ctx context.Context, plan *Plan, wake func()) (Runner, error)
}

// A Worker is a [Host] that also runs tasks.
type Worker interface {
	// Work makes an agent, steps it once for each task that a packer wrote, and returns a result for
	// each, which may be a failure. After [WorkTime] it leaves the remaining tasks out. An error says
	// that the worker is lost, or that ctx has ended.
	Work(ctx context.Context, run host.Run, spec host.Spec, tasks [][]byte) (results [][]byte, err error)
}

// A Runner is an open lane.
type Runner interface {
	// Exchange takes in the request, steps as far as it may within a few milliseconds, and
	// overwrites the response, whose flows last until the next exchange. The data of a chunk is
	// never changed by either side.
	Exchange(req *Request, resp *Response) error
	// Busy tells which call of an agent is under way. It may be called during Exchange.
	Busy(ctx context.Context) (Call, error)
	// Close releases the lane, but not its agents. It may not be called during Exchange.
	Close()
}

// A QuickRunner is a lane in another process, which at times can exchange without a wait.
type QuickRunner interface {
	Runner
	// Ready reports whether TryExchange is worth trying. It may not be called during an exchange.
	Ready() bool
	// TryExchange is Exchange, but gives up within a fraction of a millisecond, whatever the lane does.
	// If it is not done, the next call must be of Exchange, with the same request.
	TryExchange(req *Request, resp *Response) (done bool, err error)
}

// A Call identifies one call into a member that has a Timeout.
type Call struct {
	// Serial differs from call to call, and is zero when none is under way.
	Serial uint32
	Member int
}

// A Failure is an error or a panic in an agent.
type Failure struct {
	Agent   string
	Message string
	// Fatal ends the run: the error was an [agents.FatalError], or the policy is Escalate.
	Fatal bool
	// Skipped says that it cost only a sample: the error was an [agents.SampleError].
	Skipped bool
}

// A Farewell is what is left to say about an agent that was stopped.
type Farewell struct {
	Agent string
	// Error is what went wrong while it closed, if anything.
	Error string
	Notes host.Notes
}

// A Plan describes a lane.
type Plan struct {
	// Run is the [host.Run] ID of the members.
	Run string
	// Members are in the model's global order.
	Members []Member
	Imports []Import
	Mode    Mode
	// Image, unless nil, is that of the recorded lane from which a replayed one goes on. The recorded imports come first.
	Image []byte
}

// A Member is one agent in a lane. Its period, traits and delays are in its shape.
type Member struct {
	Name   string
	MaxLag time.Duration
	// Timeout, unless zero, makes the agent's calls visible to [Runner.Busy].
	Timeout time.Duration
	// Inputs are in the order of the shape's inputs.
	Inputs []Input
	Policy spec.Policy
	// Exported members send their samples out of the lane.
	Exported bool
	// CanWait marks a source that can be slowed down, and whatever only such sources trigger.
	CanWait bool
	// Fleeting says that the steps which a crash undoes come again at the same instants, or never.
	Fleeting bool
	// PassesAlarms says that what the agent sends must wait for a checkpoint. Otherwise a crash could undo an alarm
	// of which a peer has been told, and the peer would never hear of its end.
	PassesAlarms bool
	Held         bool
	// Stopped says that the agent has been stopped since its snapshot, as opposed to moved or failed over.
	Stopped bool
	// Operations are what operators do to it, or have done lately. The lane does not change them.
	Operations []spec.Operation
	// Since is when the agent was added to a running model or changed, or zero. It has no ticks
	// before then.
	Since int64
	// Snapshot is where the agent left off, or nil if it is new.
	Snapshot *Snapshot
	// Stage orders the last steps of the agents with the trait [agents.LastStep], from 1: see [LastStep].
	Stage int
	// Outside says that a replay cannot run the agent, so that a journal must hold what it does.
	Outside bool
	// Recorded is, in a replay, the agent's place in the recorded lane, from 1. It is zero for one that was not there.
	Recorded int
}

// An Input says where a member's input comes from.
type Input struct {
	// From indexes the plan's imports if Imported, else its members.
	From int
	// Attribute indexes the producer's attributes.
	Attribute int
	// Initial and Fallback are nil, or of the input's type.
	Initial, Fallback *agents.Value
	MaxAge            time.Duration
	Imported          bool
	// Silent says that it triggers nothing, though it is not delayed.
	Silent bool
}

// An Import is an agent whose samples reach the lane through a link.
type Import struct {
	Agent      string
	Attributes []agents.Attribute
	// After is the last sample that the readers have seen, or at MinInstant if they are new.
	After Position
	// Since is when new readers joined: earlier samples give them values but no steps.
	Since int64
	// Wait bounds, in real time, the wait for what the agent has for an instant.
	Wait    time.Duration
	CanWait bool
	// Strict says that the wait goes on while the agent cannot be reached.
	Strict bool
	// Pulses says that the agent is a button, and that the import has one reader, which has a period.
	Pulses bool
	// Lapses are those to repeat, in order.
	Lapses []Lapse
}
