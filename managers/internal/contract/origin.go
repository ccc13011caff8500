package contract

import (
	"strconv"
	"strings"
)

// An Origin names an agent's state through all renames and rollbacks, by the run, the name and the epoch at which it began.
// Its outboxes go by it.
type Origin string

// NewOrigin returns the origin of the state that an agent has begun.
func NewOrigin(run, agent string, born uint64) Origin {
	return Origin(run + "/" + strconv.FormatUint(born, 10) + "/" + agent)
}

// Split is the reverse of [NewOrigin].
func (o Origin) Split() (run, agent string, born uint64) {
	run, rest, _ := strings.Cut(string(o), "/")
	digits, agent, _ := strings.Cut(rest, "/")
	born, _ = strconv.ParseUint(digits, 10, 64) // a damaged one names no state
	return run, agent, born
}

// Part returns the origin of an agent's part, given what follows the agent's name in that of the part.
func (o Origin) Part(suffix string) Origin { return o + Origin(suffix) }

// OriginOf returns the origin of the agent at index i.
func (d *Deployment) OriginOf(i int) Origin {
	if slot := &d.Slots[i]; slot.Origin != "" {
		return slot.Origin
	}
	return NewOrigin(d.ID, d.Model.Agents[i].Name, d.Slots[i].Born)
}
