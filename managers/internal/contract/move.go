package contract

import "time"

// A Migration is a move that two local managers have agreed on.
type Migration struct {
	// Run is the deployment's ID. From and Epoch are the agent's node and epoch when it was offered.
	Run, From string
	Epoch     uint64
	Reason    string
	// Before is the time, in Unix nanoseconds, until which the taker is sure to keep room.
	Before int64
}

// A Moved records that an agent has changed node, for whatever reason.
type Moved struct {
	Time  time.Time `json:"time"`
	Model string    `json:"model"`
	Agent string    `json:"agent"`
	// From or To is empty if the agent was, or is now, without a node.
	From   string `json:"from"`
	To     string `json:"to"`
	Reason string `json:"reason"`
}

// Negotiation tells how a node has dealt with its peers since it started.
type Negotiation struct {
	Strategy string `json:"strategy"`
	Links    []Link `json:"links"`
	// Requests counts its searches for a taker, Accepted those that found one, and Hops their hops.
	Requests uint64 `json:"requests"`
	Accepted uint64 `json:"accepted"`
	Hops     uint64 `json:"hops"`
	// Messages counts all that it has sent, and Dropped those lost to a full queue or a broken stream.
	Messages uint64 `json:"messages"`
	Dropped  uint64 `json:"dropped"`
}

// A Link leads to a neighbour.
type Link struct {
	Node string `json:"node"`
	// Pheromone is that of each class that has found a taker this way, and Base that of all others.
	Pheromone map[string]float64 `json:"pheromone,omitempty"`
	Base      float64            `json:"base_pheromone"`
	// Retiring marks a link that is about to be dropped.
	Retiring bool `json:"retiring,omitempty"`
}
