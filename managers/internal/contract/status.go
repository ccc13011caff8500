package contract

import "github.com/tsdlplatform/tsdl-platform/managers/feature"

// Status is what runs where.
type Status struct {
	Leader string        `json:"leader"`
	Nodes  []NodeStatus  `json:"nodes"`
	Models []ModelStatus `json:"models"`
	// Level is the feature level at which the cluster works. It is zero on a single machine.
	Level feature.Level `json:"level,omitempty"`
	// Warnings say what the cluster cannot do in its present state.
	Warnings []string `json:"warnings,omitempty"`
	// Moves are the latest changes of node, oldest first.
	Moves []Moved `json:"moves,omitempty"`
}

// NodeStatus describes one node.
type NodeStatus struct {
	Name string `json:"name"`
	// State is "joining", "alive", "draining", "leaving" or "dead".
	State   string            `json:"state"`
	Address string            `json:"address,omitempty"`
	Voter   bool              `json:"voter"`
	Labels  map[string]string `json:"labels,omitempty"`
	// AcceptsPlugins is its platform, such as "linux/arm64", if it was started with --accept-plugins.
	AcceptsPlugins string `json:"accepts_plugins,omitempty"`
	// A Witness votes, but runs no agents.
	Witness bool `json:"witness,omitempty"`
	// Build is what the node runs, or ran last.
	Build feature.Build `json:"build,omitzero"`
	// Unready says why no other node should be stopped yet, if so.
	Unready string `json:"unready,omitempty"`
	// Queue counts the tasks that wait for one of its cores.
	Queue int `json:"queue"`
	// Usage is nil for a node that has not answered.
	*Usage
	// Negotiation is nil for a node that has not answered, or does not negotiate.
	Negotiation *Negotiation `json:"negotiation,omitempty"`
	// Tree is nil for a node that has not answered.
	Tree *Branch `json:"tree,omitempty"`
}

// ModelStatus describes one deployed model.
type ModelStatus struct {
	Name    string `json:"name"`
	Version uint64 `json:"version"`
	// Clock is "real" or "virtual".
	Clock string `json:"clock"`
	// Settings are the parameters that operators have set to another value than the file's.
	Settings []SettingStatus `json:"settings,omitempty"`
	RunStatus
}

// RunStatus describes a run, or one node's part of it.
type RunStatus struct {
	// Ended says that no agent will step again, and Error why, if the run failed.
	Ended bool   `json:"ended"`
	Error string `json:"error,omitempty"`
	// Warning says what delays the checkpoints of one node's part. It joins the warnings of the whole status.
	Warning string `json:"-"`
	// Elapsed is how far the run has come since its start, on its own clock.
	Elapsed float64       `json:"elapsed_s"`
	Agents  []AgentStatus `json:"agents"`
}

// AgentStatus describes one agent.
type AgentStatus struct {
	Name  string `json:"name"`
	Class string `json:"class"`
	Node  string `json:"node"`
	State string `json:"state"`
	// Epoch rises with each change of node, and Reason says why the last one was made.
	Epoch    uint64   `json:"epoch"`
	Reason   string   `json:"reason,omitempty"`
	Steps    uint64   `json:"steps"`
	Missed   uint64   `json:"missed"`
	Late     uint64   `json:"late"`
	Dropped  uint64   `json:"dropped"`
	Skipped  uint64   `json:"skipped"`
	Failures uint64   `json:"failures"`
	Outages  uint64   `json:"outages"`
	Lateness Lateness `json:"lateness_us"`
	// Keys counts the instances of a keyed agent or shard, and Evicted those that it has given up.
	Keys    uint64 `json:"keys,omitempty"`
	Evicted uint64 `json:"evicted,omitempty"`
	// Refused counts the samples of new keys for which max-keys left no room. Dropped includes them.
	Refused uint64 `json:"refused,omitempty"`
	// Plugin names the plugin that its node runs it in, if any, and Build tells that plugin's builds apart.
	Plugin string `json:"plugin,omitempty"`
	Build  string `json:"build,omitempty"`
	// Tasks is nil unless the agent's steps are tasks.
	Tasks *TaskStatus `json:"tasks,omitempty"`
	// Demand is nil until the agent has been measured.
	Demand *Demand `json:"demand,omitempty"`
	// Error is the latest failure, and Outage says why a peer is out of reach now.
	Error  string   `json:"error,omitempty"`
	Outage string   `json:"outage,omitempty"`
	Files  []string `json:"files,omitempty"`
	// Warning tells what another version of the agent's class cannot use of its state or its model.
	Warning string `json:"warning,omitempty"`
}

// Lateness runs from when an instant was due to when its lane began it, in microseconds.
type Lateness struct {
	P50 int64 `json:"p50"`
	P99 int64 `json:"p99"`
}
