package metrics

import (
	"maps"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
)

// Up to maxModels models and maxAgents agents have series of their own. The rest share the
// label others, which no model or agent can be called.
const (
	maxModels = 20
	maxAgents = 200
	others    = "(others)"
	// maxRetired bounds the series that are remembered in case their agents return.
	maxRetired = 10_000
)

type labels struct{ model, agent string }

// A series is what is shown of one agent, or of several together.
type series struct {
	counts container.Counts
	// The rest are gauges, as of the latest scrape.
	p50, p99 int64
	keys     uint64
}

// A ledger adds up what agents count. It only ever adds, so no counter falls when they come and go.
type ledger struct {
	mu sync.Mutex
	// models are those with labels of their own, and named counts such agents.
	models         map[string]bool
	named          int
	shown, retired map[labels]*series
}

func newLedger() *ledger {
	return &ledger{models: map[string]bool{}, shown: map[labels]*series{}, retired: map[labels]*series{}}
}

// report adds the agents' metrics to a scrape. Take passes on what they have counted since its last call.
func (l *ledger) report(s *scrape, models []managers.ModelStatus, take func(each func(model, agent string, counts container.Counts))) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.retire(models)
	for _, shown := range l.shown {
		*shown = series{counts: shown.counts}
	}
	states := map[string]float64{"created": 0, "initialized": 0, "running": 0, "holding": 0, "completion": 0, "failed": 0}
	for _, m := range models {
		for _, a := range m.Agents {
			sum := l.seriesOf(m.Name, a.Name)
			sum.keys += a.Keys
			sum.p50, sum.p99 = max(sum.p50, a.Lateness.P50), max(sum.p99, a.Lateness.P99)
			states[a.State]++
		}
	}
	take(func(model, agent string, counts container.Counts) { l.seriesOf(model, agent).counts.Add(counts) })
	for key, shown := range l.shown {
		s.agent(key, shown)
	}
	for state, count := range states {
		s.gauge("agents", "The node's agents.", count, prometheus.Labels{"state": state})
	}
}

// retire stops showing the agents and models that have left, which makes room for others.
func (l *ledger) retire(models []managers.ModelStatus) {
	present := map[labels]bool{{others, others}: true}
	for _, m := range models {
		present[labels{m.Name, others}] = len(m.Agents) > 0
		for _, a := range m.Agents {
			if key := (labels{m.Name, a.Name}); l.shown[key] != nil {
				present[key] = true
			}
		}
	}
	maps.DeleteFunc(l.models, func(model string, _ bool) bool { return !present[labels{model, others}] })
	if len(l.retired) > maxRetired {
		clear(l.retired)
	}
	for key, left := range l.shown {
		if present[key] {
			continue
		}
		l.retired[key] = left
		delete(l.shown, key)
		if key.agent != others {
			l.named--
		}
	}
}

// seriesOf returns the series that an agent counts towards, which is its own if there is room.
func (l *ledger) seriesOf(model, agent string) *series {
	key := labels{model, agent}
	switch {
	case l.shown[key] != nil:
	case !l.models[model] && len(l.models) == maxModels:
		key = labels{others, others}
	case l.named == maxAgents:
		l.models[model], key.agent = true, others
	default:
		l.models[model] = true
		l.named++
	}
	if l.shown[key] == nil {
		l.shown[key] = new(series)
		if earlier := l.retired[key]; earlier != nil {
			l.shown[key].counts = earlier.counts
			delete(l.retired, key)
		}
	}
	return l.shown[key]
}

func (s *scrape) agent(key labels, a *series) {
	labels, c := prometheus.Labels{"model": key.model, "agent": key.agent}, &a.counts
	s.counter("agent_steps", "Steps taken.", c.Steps, labels)
	s.counter("agent_missed", "Ticks left out, because they were overdue.", c.Missed, labels)
	s.counter("agent_late", "Steps that went on without a producer's value.", c.Late, labels)
	s.counter("agent_dropped", "Samples or messages that a full queue has lost.", c.Dropped, labels)
	s.counter("agent_skipped", "Malformed rows or messages.", c.Skipped, labels)
	s.counter("agent_failures", "Errors, panics and timeouts.", c.Failures, labels)
	s.counter("agent_outages", "Times that a broker or device was out of reach.", c.Outages, labels)
	s.gauge("agent_lateness_median_seconds", "The median time from when a step was due until it began.", float64(a.p50)/1e6, labels)
	s.gauge("agent_lateness_p99_seconds", "The 99th percentile of that time.", float64(a.p99)/1e6, labels)
	if a.keys+c.Evicted > 0 {
		s.gauge("agent_keys", "Instances of a keyed agent.", float64(a.keys), labels)
		s.counter("agent_evicted", "Keys that were evicted.", c.Evicted, labels)
	}
}
