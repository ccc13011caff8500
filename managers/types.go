package managers

import (
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/consensus"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
)

// LeaseTime is how long a lease lasts from when it was asked for.
const LeaseTime = contract.LeaseTime

// Fence is how long the new owner of a leased agent waits if it cannot reach the old one.
const Fence = contract.LeaseTime + contract.LeaseMargin

type (
	// A Container runs the agents of one node, as its local manager commands.
	Container = contract.Container
	// A Deployment is what the global manager wants of one model.
	Deployment = contract.Deployment
	// A Source is the text that a model was applied as.
	Source = contract.Source
	// A Bundle names the tables and plugins that were sent with a model.
	Bundle = contract.Bundle
	// A Plugin is one build of a plugin.
	Plugin = contract.Plugin
	// A Trial notes that a change has given running agents a new build of their plugin.
	Trial = contract.Trial
	// A Slot says where and how one agent should run.
	Slot = contract.Slot
	// Status is what runs where.
	Status = contract.Status
	// NodeStatus describes one node.
	NodeStatus = contract.NodeStatus
	// ModelStatus describes one deployed model.
	ModelStatus = contract.ModelStatus
	// Moved tells of an agent's change of node.
	Moved = contract.Moved
	// RunStatus describes a run, or one node's part of it.
	RunStatus = contract.RunStatus
	// AgentStatus describes one agent.
	AgentStatus = contract.AgentStatus
	// TaskStatus describes the tasks of one agent.
	TaskStatus = contract.TaskStatus
	// A TaskLoad says how busy a node's queue of tasks is.
	TaskLoad = contract.TaskLoad
	// A TaskOffer asks for a node to run some of an agent's tasks.
	TaskOffer = contract.TaskOffer
	// A Taker is a node that keeps room for some tasks.
	Taker = contract.Taker
	// A Request asks the global manager for a change.
	Request = contract.Request
	// An Action is what a request asks for.
	Action = contract.Action
	// Earlier describes a run that was cut short.
	Earlier = contract.Earlier
	// A Candidate is an agent that a node is about to be given.
	Candidate = contract.Candidate
	// A Change is what a request did to a model, or would do.
	Change = contract.Change
	// SettingStatus describes one setting.
	SettingStatus = contract.SettingStatus
	// ForceStatus describes one forced attribute.
	ForceStatus = contract.ForceStatus
	// A Node is what the cluster knows of one of its nodes.
	Node = contract.Node
	// Resources are amounts of the four things that a node has to offer.
	Resources = contract.Resources
	// A Demand is what one agent needs.
	Demand = contract.Demand
	// Usage is what a node has measured over the last few seconds.
	Usage = contract.Usage
	// An Answer says which nodes match a condition.
	Answer = contract.Answer
	// Coverage tells how far a query has gone.
	Coverage = contract.Coverage
	// Raft is a node's place in the consensus.
	Raft = consensus.Progress
	// A Member is a node as the membership protocol sees it.
	Member = global.Member
	// A Conn carries whole messages to and from another node.
	Conn = acl.Conn
	// Traced is a message that a node has sent.
	Traced = acl.Traced
	// A Fault says whose problem an error is.
	Fault = contract.Fault
)

// The actions that users can ask for.
const (
	Deploy  = contract.Deploy
	Unset   = contract.Unset
	Stop    = contract.Stop
	Hold    = contract.Hold
	Resume  = contract.Resume
	Operate = contract.Operate
	Release = contract.Release
	Move    = contract.Move
	Drain   = contract.Drain
	Undrain = contract.Undrain
	Remove  = contract.Remove
)

// The faults.
const (
	Failed      = contract.Failed
	Wrong       = contract.Wrong
	Unknown     = contract.Unknown
	Unavailable = contract.Unavailable
	Outdated    = contract.Outdated
	Forbidden   = contract.Forbidden
)

// ShowSettings describes settings without their secrets.
func ShowSettings(settings []spec.Setting) []SettingStatus { return contract.ShowSettings(settings) }

// FaultOf tells whose problem an error from the managers is.
func FaultOf(err error) Fault { return contract.FaultOf(err) }
