package contract

// Resources are amounts of the four things that a node has to offer.
type Resources struct {
	// CPU is in operations a second, and Memory in bytes.
	CPU    float64 `json:"cpu"`
	Memory float64 `json:"memory"`
	// NetIn and NetOut are in bytes a second.
	NetIn  float64 `json:"net_in"`
	NetOut float64 `json:"net_out"`
}

// A Demand is what one agent needs.
type Demand struct {
	// CPU is its operations a step, Memory the bytes that it holds, and Bytes its output a step.
	CPU    float64 `json:"cpu"`
	Memory float64 `json:"memory"`
	Bytes  float64 `json:"bytes"`
	// Rate is the steps a second that are asked of it, whether or not it keeps up.
	Rate float64 `json:"rate"`
}

// Load returns the operations a second that the agent needs.
func (d Demand) Load() float64 { return d.CPU * d.Rate }

// Usage is what a node has measured over the last few seconds. It is never changed, only replaced.
type Usage struct {
	// Capacity is what its agents may use: the node's own, less Others, within its caps.
	Capacity Resources `json:"capacity"`
	// Load is what its agents need, and Others what other programs take of the machine.
	Load   Resources `json:"load"`
	Others Resources `json:"others"`
	// Agents holds the agents that have been measured, by their deployment's ID and their name.
	Agents map[string]map[string]Demand `json:"-"`
}
