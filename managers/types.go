package managers

import "github.com/tsdlplatform/tsdl-platform/managers/internal/contract"

type (
	// A Container runs the agents of one node, as its local manager commands.
	Container = contract.Container
	// A Deployment is what the global manager wants of one model.
	Deployment = contract.Deployment
	// A Slot says where and how one agent should run.
	Slot = contract.Slot
	// Status is what runs where.
	Status = contract.Status
	// NodeStatus describes one node.
	NodeStatus = contract.NodeStatus
	// ModelStatus describes one deployed model.
	ModelStatus = contract.ModelStatus
	// RunStatus describes a run, or one node's part of it.
	RunStatus = contract.RunStatus
	// AgentStatus describes one agent.
	AgentStatus = contract.AgentStatus
	// A Request asks the global manager for a change.
	Request = contract.Request
	// An Action is what a request asks for.
	Action = contract.Action
	// Earlier describes a run that was cut short.
	Earlier = contract.Earlier
	// A Change is what a request did to a model, or would do.
	Change = contract.Change
	// A Fault says whose problem an error is.
	Fault = contract.Fault
)

// The actions that users can ask for.
const (
	Deploy = contract.Deploy
	Stop   = contract.Stop
	Hold   = contract.Hold
	Resume = contract.Resume
)

// The faults.
const (
	Failed      = contract.Failed
	Wrong       = contract.Wrong
	Unknown     = contract.Unknown
	Unavailable = contract.Unavailable
	Outdated    = contract.Outdated
)

// FaultOf tells whose problem an error from the managers is.
func FaultOf(err error) Fault { return contract.FaultOf(err) }
