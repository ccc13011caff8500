// Package contract holds the types that the managers share with each other and with the container.
package contract

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/feature"
)

// A Deployment is what the global manager wants of one model. A change makes a new one.
type Deployment struct {
	// ID names the incarnation: a model that is stopped and deployed again gets a new one.
	ID string
	// Version rises with every change.
	Version uint64
	// Model has the Settings in force, and Source does not. Source is nil if the text was not kept.
	Model    *spec.Model
	Source   *Source
	Settings []spec.Setting
	// Held says that the model is held as a whole, so that an agent which is added to it is held too.
	Held bool
	// Operations are the forces, and what else operators have done lately. In virtual time they are all that they will do.
	Operations []spec.Operation
	// Slots has one element for each of the model's agents.
	Slots []Slot
	// Started is set once all agents are initialized, with the Start time in Unix nanoseconds.
	Started bool
	Start   int64
	// Limit is how long after Start the run ends, or zero.
	Limit time.Duration
	// Files lists, for each file that an agent reads, the nodes that had it when it was deployed.
	Files map[string][]string
	// Bundle has the tables and plugins that were sent with the model. It may be nil.
	Bundle *Bundle
	Trial  Trial
	// Planning is how its agents get their nodes, at failover too. Zero means the default.
	Planning Planning
	// Failure, unless empty, ends the run on every node.
	Failure string
	// FailedToStart says that no node runs any of it. It is kept for what operators have set in it.
	FailedToStart bool
}

// A Source is the text that a model was applied as. It has the model's secrets, so it is masked before it is shown.
type Source struct {
	// Path names the model's own file among the Files, and Set holds the constants that were overridden.
	Path  string
	Files map[string][]byte
	Set   map[string]string
	// Tagged lists the parameters that its classes called secret, as in [tsdl.Text].
	Tagged []string
}

// ReadFile gives one of the Files, for [tsdl.Options].
func (s *Source) ReadFile(path string) ([]byte, error) {
	if text, found := s.Files[path]; found {
		return text, nil
	}
	return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
}

// Equal reports whether two sources are the same, or both nil.
func (s *Source) Equal(other *Source) bool {
	if s == nil || other == nil {
		return s == other
	}
	return s.Path == other.Path && maps.EqualFunc(s.Files, other.Files, bytes.Equal) && maps.Equal(s.Set, other.Set) &&
		slices.Equal(s.Tagged, other.Tagged)
}

// Earlier returns what a later run needs to go on from this one.
func (d *Deployment) Earlier() *Earlier {
	earlier := &Earlier{ID: d.ID, Start: d.Start, Virtual: d.Model.Virtual, ModelHeld: d.Held, Settings: d.Settings, Operations: d.Operations}
	for i, slot := range d.Slots {
		if slot.Held {
			earlier.Held = append(earlier.Held, d.Model.Agents[i].Name)
		}
	}
	return earlier
}

// Leased reports whether an agent may step only while its node holds a lease.
func (d *Deployment) Leased(agent int) bool {
	return d.Model.Agents[agent].Exclusive && d.Contested(agent)
}

// Contested reports whether an agent could have to share a peer with its successor. Its node then keeps a lease for it.
func (d *Deployment) Contested(agent int) bool {
	a := &d.Model.Agents[agent]
	return (a.Exclusive || a.Shape.Traits.Has(agents.Live)) && a.Container == "" && !d.Model.Virtual
}

// EndsWithFiles reports whether the run ends after the last row of its files.
func (d *Deployment) EndsWithFiles() bool {
	var traits agents.Traits
	for i := range d.Model.Agents {
		traits |= d.Model.Agents[i].Shape.Traits
	}
	return d.Limit == 0 && traits.Has(agents.Finite) && !traits.Has(agents.Live)
}

// A lease lasts LeaseTime from when it was asked for. An agent's new owner that cannot reach the
// old one waits that long, and LeaseMargin more for a step that is under way.
const (
	LeaseTime   = 2 * time.Second
	LeaseMargin = 500 * time.Millisecond
)

// A Node is what the cluster knows of one of its nodes.
type Node struct {
	// ID belongs to the node's data folder, and Boot to its present process.
	Name, ID, Boot string
	Labels         map[string]string
	// Classes and Secrets name the classes and the environment variables that it offers.
	Classes, Secrets []string
	// Destinations are its rules for where callers below admin may send those variables, as VARIABLE=ADDRESS.
	Destinations []string
	// Builtin names those of its classes that are not a user's. It is empty if that is not known.
	Builtin []string
	// Accepts is its platform, such as "linux/arm64", if it runs plugins that are sent with models.
	Accepts string
	// Capacity is what it offers while no other program runs on its machine.
	Capacity Resources
	// Negotiates says that it shares load with its peers.
	Negotiates bool
	// Solo marks a cluster of one, which takes every agent.
	Solo bool
	// Alive is the leader's verdict. A Draining node gives up the agents that can move.
	Alive, Draining bool
	// A Witness votes, but runs no agents and holds no data of theirs.
	Witness bool
	// Starting says that its present process has registered, and has yet to be ready. Agents that are to return to it wait.
	Starting bool
	// Leaving says that its present process is shutting down, so it takes no agents.
	Leaving bool
	// Behind, unless zero, is the revision from which on it may lack copies of other nodes' checkpoints. Only a cluster
	// with a witness notes that, since only there can a node go on without any other that holds data.
	Behind uint64
	// DiedAt is the revision at which it was last declared dead, or zero.
	DiedAt uint64
	// Build is what it ran when it last registered.
	Build feature.Build
}

// Ready reports whether the node can be given agents.
func (n *Node) Ready() bool { return n != nil && n.Alive && n.Boot != "" }

// GivenUp reports whether a cluster with a witness goes on without the node, and keeps no copies for it.
func (n *Node) GivenUp() bool { return n != nil && !n.Alive && n.Behind != 0 }

// Fresher reports whether the node has held its copies for longer than another.
func (n *Node) Fresher(other *Node) bool {
	return other.Behind != 0 && (n.Behind == 0 || n.Behind > other.Behind)
}

// A Slot says where and how one agent should run.
type Slot struct {
	// Node is empty while no node can take the agent.
	Node string
	// Epoch rises whenever the agent gets a new owner. Born is its first, and Prior the last one.
	Epoch, Born, Prior uint64
	// Reason says why the agent last changed node.
	Reason string
	// Manual says that an operator chose the node, so rebalancing leaves the agent alone.
	Manual bool
	Held   bool
	// From is the node that had the agent before, and FailedOver says that it was dead by then.
	FailedOver bool
	From       string
	// ReturnTo, unless empty, is the operator's node, which was shut down or was late for a restart of the cluster.
	// Left is likewise a node that was shut down, and that no operator had chosen. The agent goes back as soon as it can.
	ReturnTo, Left string
	// Since is when the agent was added to the running model or last changed, or zero.
	Since int64
	// WiredBefore is for how long before Since the agent already had its present producers.
	WiredBefore int64
	// FirstLost is the epoch from which on every owner of an agent that has failed over was lost.
	FirstLost uint64
	// Origin is empty if the agent's state began with it. Inherited, unless zero, is when it was told to take
	// over the state of that origin, which the archive lists.
	Origin    Origin
	Inherited int64
}

// Lost returns the node from which the agent has failed over, if it has.
func (s *Slot) Lost() string {
	if s.FailedOver {
		return s.From
	}
	return ""
}

// ReadsSince returns the time from which its producers' samples are meant for the agent.
func (s *Slot) ReadsSince() int64 { return s.Since - s.WiredBefore }

// A Container runs the agents of one node.
type Container interface {
	// Apply makes this node's part of a model match the deployment, changing only what differs.
	// It returns once the agents are initialized and, if the deployment has started, running.
	Apply(ctx context.Context, d *Deployment) error
	// Remove ends a run, lets it drain and forgets its state, unless that is set aside.
	Remove(ctx context.Context, id string) error
	// Retain forgets all checkpoints and outboxes but those of an inventory, and of the runs that it is running.
	Retain(Inventory) error
	// Lease lets the leased agents that a deployment puts on this node step until the given time.
	Lease(d *Deployment, until time.Time)
	// Send gives a message to an agent on this node, and returns its reply.
	Send(ctx context.Context, id, agent string, m agents.Message) (agents.Message, error)
	// Wait returns when a run has ended, with its failure if it had one.
	Wait(ctx context.Context, id string) error
	// Status describes the agents of a run that are on this node.
	Status(ctx context.Context, id string) RunStatus
}

// Uses reports whether a node has any of the agents. A nil deployment uses none.
func (d *Deployment) Uses(node string) bool {
	return d != nil && slices.ContainsFunc(d.Slots, func(s Slot) bool { return s.Node == node })
}
