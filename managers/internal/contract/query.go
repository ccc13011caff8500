package contract

import "time"

// An Answer says which nodes match a condition. It is never changed, only replaced.
type Answer struct {
	// Matches holds, for each node that matches, those of its properties that the condition names.
	Matches map[string]map[string]string
	Coverage
}

// Coverage tells how far a query has gone.
type Coverage struct {
	// Reached counts the nodes that got the query, and Nodes those that are alive.
	Reached int `json:"reached"`
	Nodes   int `json:"nodes"`
	// Missing names the nodes that did not reply. They, or nodes below them, may match too.
	Missing []string `json:"missing,omitempty"`
}

// A Branch is a node's place in the routing tree.
type Branch struct {
	// Parent is empty for the root, and for a node that is looking for one.
	Parent string `json:"parent,omitempty"`
	Backup string `json:"backup,omitempty"`
	// Since is when that parent took the node, by the node's own clock.
	Since time.Time `json:"since,omitzero"`
	// Messages counts those that the node has sent for the tree and its queries, and Dropped those
	// that it knows to be lost.
	Messages uint64 `json:"messages"`
	Dropped  uint64 `json:"dropped"`
}
