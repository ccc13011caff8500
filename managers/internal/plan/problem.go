// Package plan chooses a node for each agent of a [Problem]. It does no I/O and reads no clock, so
// the same problem and options always give the same answer.
package plan

import "slices"

// A Resource is one of the things of which a node has only so much.
type Resource int

// The resources.
const (
	CPU Resource = iota
	Memory
	NetIn
	NetOut
	resources
)

func (r Resource) String() string { return [...]string{"cpu", "memory", "net-in", "net-out"}[r] }

// Amounts holds an amount of each resource.
type Amounts [resources]float64

// Nowhere stands for the node of an agent that has none.
const Nowhere = -1

// A Problem is a set of agents to place. It keeps apart the figures that the cost is made of, which
// may be guesses, and those that are held against capacities, which never are.
type Problem struct {
	Nodes  []Node
	Agents []Agent
	// Spread says that all agents have the same load, and that no node should idle to save traffic.
	Spread bool
}

// A Node is a place for agents.
type Node struct {
	Name string
	// Speed is its cpu in the cost, and above zero. Load is what other models put on it.
	Speed, Load float64
	// Capacity is infinite where there is no limit. Used is what other models need of it.
	Capacity, Used Amounts
}

// An Agent is what has to be placed.
type Agent struct {
	Name string
	// ShardOf names the agent whose shard it is, if those are to be spread.
	ShardOf string
	// Load is its operations a second in the cost, and Flow the bytes a second of each input that reads it.
	Load, Flow float64
	// CPU and Output are what is known of Load and Flow.
	CPU, Output, Memory float64
	// Inputs holds the producer of each input.
	Inputs []int
	// Allowed lists the nodes that can run it in rising order, and is not empty.
	Allowed []int
	// Settled says that it already runs on its one allowed node. An overload among such agents
	// is no misfit, as long as no other agent adds to it.
	Settled bool
}

func (a *Agent) allows(node int) bool {
	if node < len(a.Allowed) && a.Allowed[node] == node {
		return true
	}
	_, found := slices.BinarySearch(a.Allowed, node)
	return found
}

// A Solution is a placement, with what follows from it.
type Solution struct {
	// Nodes holds the node of each agent.
	Nodes []int
	Cost  float64
	// Use holds what is needed of each node.
	Use []Amounts
	// Short lists the resources of which each node has too little.
	Short [][]Resource
	// Solver is the one that found it, and never auto.
	Solver string
	// Misfit is nil unless it exceeds a capacity.
	Misfit *Misfit
}
