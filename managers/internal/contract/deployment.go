// Package contract holds the types that the managers share with each other and with the container.
package contract

import (
	"context"
	"time"

	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// A Deployment is what the global manager wants of one model. A change makes a new one.
type Deployment struct {
	// ID names the incarnation: a model that is stopped and deployed again gets a new one.
	ID string
	// Version rises with every change.
	Version uint64
	Model   *tsdl.Model
	// Slots has one element for each of the model's agents.
	Slots []Slot
	// Started is set once all agents are initialized, with the Start time in Unix nanoseconds.
	Started bool
	Start   int64
	// Limit is how long after Start the run ends, or zero.
	Limit time.Duration
}

// A Slot says where and how one agent should run.
type Slot struct {
	// Node is empty while no node can take the agent.
	Node string
	// Epoch rises whenever the agent gets a new owner.
	Epoch uint64
	Held  bool
	// Since is when the agent was added to the running model or last changed, or zero.
	Since int64
}

// A Container runs the agents of one node.
type Container interface {
	// Apply makes this node's part of a model match the deployment, changing only what differs.
	// It returns once the agents are initialized and, if the deployment has started, running.
	Apply(ctx context.Context, d *Deployment) error
	// Remove ends a run, lets it drain and forgets its state.
	Remove(ctx context.Context, id string) error
	// Wait returns when a run has ended, with its failure if it had one.
	Wait(ctx context.Context, id string) error
	// Status describes the agents of a run that are on this node.
	Status(ctx context.Context, id string) RunStatus
}
