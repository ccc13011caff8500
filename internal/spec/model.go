// Package spec describes what is to run. Package tsdl makes a [Model] from text, the managers agree on
// it, and containers run it. It is plain data, and [Diff] alone says how two versions of it differ.
package spec

import (
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// DefaultTimeout is the timeout of an agent that sets none.
const DefaultTimeout = 10 * time.Second

// A Model is a checked model: plain data, with every default filled in, that is never changed.
type Model struct {
	Name, Author string
	// Duration is zero if the model sets no limit.
	Duration   time.Duration
	Virtual    bool
	Seed       int64
	Checkpoint time.Duration
	// Record is how much of the latest run a data folder keeps for a replay, or zero.
	Record time.Duration
	// Origin is the earliest first row of the self-timed files, else Start.
	Origin time.Time
	// Start is the date that the model gives a virtual run which no file dates, or the zero time.
	Start time.Time
	// Zone is packed, as in a shape.
	Zone string
	// Agents are in document order, followed by the foreign ones.
	Agents []Agent
	// Order lists the indexes of all agents so that each follows the producers of its undelayed
	// inputs. It is the global order in which lanes step them.
	Order []int
	// Uses are in document order, so each comes after the one that it is in.
	Uses []Use
}

// An Agent is one agent of a checked model.
type Agent struct {
	Name, Class string
	// Custom says that its class is a user's. A built-in class of the same name is another one.
	Custom bool
	// Build, unless empty, is that of the plugin which was sent with the model and has its class.
	Build string
	// Use names the innermost use that made it, if any. Its own name begins with that and [UseSeparator].
	Use string
	// Was, unless empty, is what it was called before, without the name of its use.
	Was string
	// Place is where the model declares it.
	Place     Place
	Container string
	// Where is a condition on the labels of its node. It excludes Container.
	Where string
	// Sends has each VARIABLE=ADDRESS that no admin has applied, so that its node must allow it with --allow-env-to.
	Sends []string
	// Exclusive says that two of it must never run at once.
	Exclusive bool
	// Foreign marks a stand-in for an agent of another model. It is named "model/agent", has a
	// Shape but no class or inputs, and its Place is that of the first input that reads it.
	Foreign   bool
	OnFailure Policy
	Timeout   time.Duration
	MaxLag    time.Duration
	// CPU, Memory and Bytes estimate its operations a step, the bytes that it holds, and its output
	// a step. They are zero if the model gives none.
	CPU, Memory, Bytes float64
	// ZeroCPU and ZeroBytes tell an estimate of zero from none.
	ZeroCPU, ZeroBytes bool
	History            History
	Exposed            []Exposure
	// Params are in document order. One with Env has no value.
	Params []agents.Param
	// Inputs has one element for each of Shape.Inputs, which holds its label, type and delay.
	Inputs []Input
	// Shape holds the period, traits and attributes. Agents that are alike may share one.
	Shape *agents.Shape

	// An agent with shards or tasks runs as parts that come just before it: its shards AGENT#0 and
	// so on, or its packer AGENT#in. Of names that agent, which itself has the role of their merger.
	Of   string
	Role Role
	// Keyed is nil unless it holds an instance for each key.
	Keyed *Keyed
	// Tasks is nil unless it is the merger of tasks. Its one input brings them, and it needs their results.
	Tasks *Tasks
}

// DescribeClass names its class so that a built-in one and a user's can be told apart.
func (a *Agent) DescribeClass() string {
	if a.Custom {
		return "your own " + a.Class
	}
	return "the built-in " + a.Class
}

// SentClass stands for all classes of plugins that were sent with models, where nodes tell each other what they can run.
const SentClass = "(sent)"

// NeededClass returns the class that a node must offer to be asked to run the agent.
func (a *Agent) NeededClass() string {
	if a.Build != "" {
		return SentClass
	}
	return a.Class
}

// ShortHash returns as much of a build, or of another hash, as people need to tell it from others.
func ShortHash(hash string) string { return hash[:min(len(hash), 12)] }

// DropUnusedZone takes the zone out of a bound shape that does not depend on it. That keeps a large model
// small, and lets the agent go on when the zone changes.
func DropUnusedZone(s *agents.Shape) {
	if !s.Traits.Has(agents.Zoned) {
		s.Zone = ""
	}
}

// Tasks describes the tasks of an agent, which have its class and parameters.
type Tasks struct {
	Shape *agents.Shape
	// Beyond Queue waiting tasks, they are offered to other nodes for TTL.
	Queue int
	TTL   time.Duration
}

// An Input connects one attribute to an agent.
type Input struct {
	// Agent indexes the model's agents, and Attribute that agent's Shape.Attributes.
	Agent, Attribute int
	// Opened says that the input is delayed because a loop was opened there.
	Opened bool
	// Silent says that it triggers nothing, because it is the key to other inputs.
	Silent bool
	// Initial and Fallback are nil, or of the input's type.
	Initial, Fallback *agents.Value
	// MaxAge is zero if the value never grows stale by age.
	MaxAge time.Duration
	Wait   time.Duration
	// Strict says that the wait goes on while the producer cannot be reached.
	Strict bool
}

// A Place is a position in a model's text. Lines and columns count from 1.
type Place struct {
	File         string
	Line, Column int
}

// String returns "file:line:column", or only the file for a place without a line.
func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// A Policy says what follows a failure.
type Policy uint8

// The policies, as in on-failure.
const (
	Restart Policy = iota
	Resume
	Stop
	Escalate
)

// A History says how much of an agent's samples a node with a data folder keeps.
type History uint8

// The choices, as in history.
const (
	// SecondsHistory keeps every sample of a slow signal, and sums up each second of a fast one.
	SecondsHistory History = iota
	// FullHistory keeps every sample.
	FullHistory
	// NoHistory keeps nothing.
	NoHistory
)

// An Exposure makes an attribute a property of the node that runs its agent.
type Exposure struct {
	Property string
	// Attribute is empty, until the model is checked, for the one that goes without saying.
	Attribute string
}

// A Setting is a value that an operator has given to a parameter, in place of what the model's file says.
// A model that goes with a list of settings has them in force.
type Setting struct {
	// Agent is never a part of an agent. Class is the one that it had when the value was set.
	Agent, Class string
	// Param is zero if the operator has left the parameter out.
	Param agents.Param
	// File is the parameter as the file has it, or zero if the file leaves it out.
	File agents.Param
}

// Name returns the parameter's.
func (s Setting) Name() string {
	if s.Param.Name == "" {
		return s.File.Name
	}
	return s.Param.Name
}
