package contract

import "time"

// TaskStatus describes the tasks of one agent, since it came to its node.
type TaskStatus struct {
	// Waiting tasks are in the node's queue, and those that are Away are with peers.
	Waiting int `json:"waiting"`
	Away    int `json:"away"`
	// Offers counts the searches for a peer, and Taken those that found one, in MeanHops.
	Offers   uint64  `json:"offers"`
	Taken    uint64  `json:"taken"`
	MeanHops float64 `json:"mean_hops"`
	// Retries counts the times that a task was started again, because its worker was lost.
	Retries uint64 `json:"retries"`
	// Seconds is how long a task takes of late.
	Seconds float64 `json:"task_s"`
	// Ran counts the results that came from each node.
	Ran map[string]uint64 `json:"ran"`
}

// A TaskLoad says how busy a node's queue of tasks is.
type TaskLoad struct {
	Cores int
	// Waiting and Running count the tasks of its own agents, and Guests those of peers that wait.
	Waiting, Running, Guests int
	// Backlog is how long one core would take for Waiting, and Depth how long a full queue takes.
	Backlog, Depth time.Duration
}

// A TaskOffer asks for a node to run some of an agent's tasks.
type TaskOffer struct {
	Model, Agent, Class string
	// Work is about how long they take, and TTL how long the search may last.
	Work, TTL time.Duration
}

// A Taker is a node that keeps room for some tasks.
type Taker struct {
	Node string
	Hops int
	// Release must be called once the room is no longer needed.
	Release func()
}
