package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

// The first maxModels models and maxAgents agents have series of their own. The rest share the
// label others, which no model or agent can be called.
const (
	maxModels = 20
	maxAgents = 200
	others    = "(others)"
)

func (s *scrape) agents(models []managers.ModelStatus) {
	type series struct{ model, agent string }
	sums, named := map[series]*managers.AgentStatus{}, 0
	states := map[string]float64{"created": 0, "initialized": 0, "running": 0, "holding": 0, "completion": 0, "failed": 0}
	for i, m := range models {
		for _, a := range m.Agents {
			key := series{m.Name, others}
			if i >= maxModels {
				key.model = others
			} else if named < maxAgents {
				key.agent = a.Name
				named++
			}
			if sums[key] == nil {
				sums[key] = new(managers.AgentStatus)
			}
			add(sums[key], &a)
			states[a.State]++
		}
	}
	for key, a := range sums {
		s.agent(key.model, key.agent, a)
	}
	for state, count := range states {
		s.gauge("agents", "The node's agents.", count, prometheus.Labels{"state": state})
	}
}

// add sums counters, and keeps the worst lateness.
func add(sum, a *managers.AgentStatus) {
	sum.Steps, sum.Missed, sum.Late = sum.Steps+a.Steps, sum.Missed+a.Missed, sum.Late+a.Late
	sum.Dropped, sum.Skipped, sum.Evicted = sum.Dropped+a.Dropped, sum.Skipped+a.Skipped, sum.Evicted+a.Evicted
	sum.Failures, sum.Outages, sum.Keys = sum.Failures+a.Failures, sum.Outages+a.Outages, sum.Keys+a.Keys
	sum.Lateness.P50, sum.Lateness.P99 = max(sum.Lateness.P50, a.Lateness.P50), max(sum.Lateness.P99, a.Lateness.P99)
}

func (s *scrape) agent(model, agent string, a *managers.AgentStatus) {
	labels := prometheus.Labels{"model": model, "agent": agent}
	s.counter("agent_steps", "Steps taken.", a.Steps, labels)
	s.counter("agent_missed", "Ticks left out, because they were overdue.", a.Missed, labels)
	s.counter("agent_late", "Steps that went on without a producer's value.", a.Late, labels)
	s.counter("agent_dropped", "Samples or messages that a full queue has lost.", a.Dropped, labels)
	s.counter("agent_skipped", "Malformed rows or messages.", a.Skipped, labels)
	s.counter("agent_failures", "Errors, panics and timeouts.", a.Failures, labels)
	s.counter("agent_outages", "Times that a broker or device was out of reach.", a.Outages, labels)
	s.gauge("agent_lateness_median_seconds", "The median time from when an instant was due until its lane began it.", float64(a.Lateness.P50)/1e6, labels)
	s.gauge("agent_lateness_p99_seconds", "The 99th percentile of that time.", float64(a.Lateness.P99)/1e6, labels)
	if a.Keys+a.Evicted > 0 {
		s.gauge("agent_keys", "Instances of a keyed agent.", float64(a.Keys), labels)
		s.counter("agent_evicted", "Keys that were evicted.", a.Evicted, labels)
	}
}
