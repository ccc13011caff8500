package local

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiate"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/rebalance"
)

// Load implements [negotiate.Host].
func (m *Mover) Load() negotiate.Load {
	return negotiate.Load{Share: m.Balancer.Use(rebalance.Key{}, contract.Demand{})}
}

// Room implements [negotiate.Host].
func (m *Mover) Room(job negotiate.Job) (time.Duration, bool) {
	now := time.Now()
	m.catchUp(now)
	key, runnable := m.runnable(job)
	return 0, runnable && m.Balancer.Fits(now, key, demandOf(job))
}

// Reserve implements [negotiate.Host].
func (m *Mover) Reserve(id negotiate.ID, job negotiate.Job) {
	m.promised[id], _ = m.runnable(job)
	m.Balancer.Reserve(time.Now(), m.promised[id], demandOf(job))
}

// Release implements [negotiate.Host]. The room stays if a later offer of the same agent holds it,
// or the agent has come.
func (m *Mover) Release(id negotiate.ID) {
	key := m.promised[id]
	delete(m.promised, id)
	if m.catchUp(time.Now()); !slices.Contains(slices.Collect(maps.Values(m.promised)), key) {
		m.Balancer.Release(key)
	}
}

// runnable names the agent that a job stands for, and tells whether this node may run it.
func (m *Mover) runnable(job negotiate.Job) (rebalance.Key, bool) {
	model, agent, _ := strings.Cut(strings.TrimPrefix(job.Subject, agentTrade+" "), "/")
	d := m.state.Models[model]
	if d == nil {
		return rebalance.Key{}, false
	}
	i, known := d.Model.Find(agent)
	return rebalance.Key{Run: d.ID, Name: agent}, known && d.Slots[i].Node != m.Manager.Node && m.state.Barred(m.Manager.Node, d, i) == ""
}

func demandOf(job negotiate.Job) contract.Demand {
	return contract.Demand{CPU: job.Need.CPU, Memory: job.Need.Memory, Bytes: job.Need.NetOut, Rate: 1}
}
