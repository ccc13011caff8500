package plan

import (
	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// These guesses stand in for what is neither estimated nor measured. They count in the cost only.
const (
	guessedCPU   = 1000
	guessedBytes = 8
	guessedRate  = 1
	// NominalLoad is that of every agent in a model of whose cpu nothing is known.
	NominalLoad = 1e7
)

// Demands returns an agent for each of a model's, as yet without allowed nodes. A measurement
// replaces an agent's estimates. Blind says that no agent's cpu is known, so that all count the same.
func Demands(m *spec.Model, measured func(agent int) (contract.Demand, bool)) (all []Agent, blind bool) {
	all, blind = make([]Agent, len(m.Agents)), true
	rhythms, anyBytes := make([]rhythm, len(m.Agents)), false
	for _, i := range m.Order {
		a := &m.Agents[i]
		d, known := measured(i)
		if rhythms[i] = rhythmOf(i, a, rhythms); !known {
			d = contract.Demand{CPU: a.CPU, Memory: a.Memory, Bytes: a.Bytes}
		} else if a.Shape.Period == 0 {
			rhythms[i] = rhythms[i].scaled(i, d.Rate)
		}
		r := rhythms[i].rate()
		all[i] = Agent{
			Name: a.Name, Load: guessedCPU * r.likely, Flow: guessedBytes * r.likely,
			CPU: d.CPU * r.known, Output: d.Bytes * r.known, Memory: d.Memory, Inputs: make([]int, len(a.Inputs)),
		}
		if a.Role == spec.Whole && !a.Shape.Traits.Has(agents.Sink|agents.Live) { // a connector's outbox is handed over only within a node
			all[i].ShardOf = a.Of
		}
		if known || a.CPU > 0 || a.ZeroCPU {
			all[i].Load, blind = d.CPU*r.likely, false
		}
		if known || a.Bytes > 0 || a.ZeroBytes {
			all[i].Flow, anyBytes = d.Bytes*r.likely, true
		}
		for k, in := range a.Inputs {
			all[i].Inputs[k] = in.Agent
		}
	}
	for i := 0; blind && i < len(all); i++ {
		if all[i].Load = NominalLoad; !anyBytes {
			all[i].Flow = guessedBytes
		}
	}
	return all, blind
}
