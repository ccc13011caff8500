// Package metrics shows one node to Prometheus. It works only while it is being scraped.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// Handler answers scrapes of a node.
func Handler(n *node.Node) http.HandlerFunc {
	agents := newLedger()
	return func(w http.ResponseWriter, r *http.Request) {
		vitals, registry := n.Vitals(r.Context()), prometheus.NewRegistry()
		s := collect(vitals)
		agents.report(s, vitals.Models, n.TakeCounts)
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), s)
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	}
}

// A scrape holds the metrics of one moment.
type scrape []prometheus.Metric

func (s *scrape) Describe(descs chan<- *prometheus.Desc) { prometheus.DescribeByCollect(s, descs) }

func (s *scrape) Collect(metrics chan<- prometheus.Metric) {
	for _, m := range *s {
		metrics <- m
	}
}

func (s *scrape) add(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
	desc := prometheus.NewDesc("tsdl_"+name, help, nil, labels)
	m, err := prometheus.NewConstMetric(desc, kind, value)
	if err != nil {
		m = prometheus.NewInvalidMetric(desc, err)
	}
	*s = append(*s, m)
}

func (s *scrape) counter(name, help string, value uint64, labels prometheus.Labels) {
	s.add(prometheus.CounterValue, name+"_total", help, float64(value), labels)
}

func (s *scrape) gauge(name, help string, value float64, labels prometheus.Labels) {
	s.add(prometheus.GaugeValue, name, help, value, labels)
}

func collect(v node.Vitals) *scrape {
	s := new(scrape)
	s.node(&v.Node)
	s.links(v)
	s.store(v)
	if v.Raft != nil {
		s.raft(v.Raft, v.Nodes)
	}
	return s
}

func (s *scrape) node(n *managers.NodeStatus) {
	s.gauge("tasks_waiting", "Tasks that wait for one of the node's cores.", float64(n.Queue), nil)
	if n.Usage != nil {
		s.resources("node_load", "that the node's agents need.", n.Load)
		s.resources("node_capacity", "that the node's agents may use.", n.Capacity)
	}
	if g := n.Negotiation; g != nil {
		s.counter("negotiation_requests", "Searches for a peer to take an agent or tasks.", g.Requests, nil)
		s.counter("negotiation_accepted", "Searches that found a peer.", g.Accepted, nil)
		s.counter("negotiation_hops", "Hops of the searches that found a peer.", g.Hops, nil)
		s.counter("negotiation_messages", "Messages sent in negotiation.", g.Messages, nil)
		s.counter("negotiation_dropped", "Messages of negotiation that were lost.", g.Dropped, nil)
		s.gauge("negotiation_neighbours", "Peers that the node has a link to.", float64(len(g.Links)), nil)
	}
	if tree := n.Tree; tree != nil {
		s.counter("routing_messages", "Messages sent for the routing tree and its queries.", tree.Messages, nil)
		s.counter("routing_dropped", "Messages of the routing tree that were lost.", tree.Dropped, nil)
	}
}

func (s *scrape) resources(name, help string, r managers.Resources) {
	s.gauge(name+"_cpu_operations_per_second", "The computing power "+help, r.CPU, nil)
	s.gauge(name+"_memory_bytes", "The memory "+help, r.Memory, nil)
	for direction, rate := range map[string]float64{"in": r.NetIn, "out": r.NetOut} {
		s.gauge(name+"_network_bytes_per_second", "The bandwidth "+help, rate, prometheus.Labels{"direction": direction})
	}
}

func (s *scrape) links(v node.Vitals) {
	const traffic = "Bytes of samples, checkpoints and messages exchanged with other nodes."
	s.gauge("links", "Agents whose samples are queued for readers that run apart from them, or come from another node.", float64(v.Links), nil)
	s.gauge("links_lost", "Links whose producer is out of reach.", float64(v.LostLinks), nil)
	s.gauge("link_kept_samples", "Samples that links keep for slow readers and replays.", float64(v.KeptSamples), nil)
	s.gauge("link_kept_bytes", "The size of the samples that links keep.", float64(v.KeptBytes), nil)
	s.counter("link_bytes", traffic, v.Received, prometheus.Labels{"direction": "in"})
	s.counter("link_bytes", traffic, v.Sent, prometheus.Labels{"direction": "out"})
}

func (s *scrape) store(v node.Vitals) {
	const checkpoints = "Checkpoints, by whether they reached the disk and the other nodes."
	s.counter("checkpoints", checkpoints, v.Secured, prometheus.Labels{"result": "secured"})
	s.counter("checkpoints", checkpoints, v.Unsecured, prometheus.Labels{"result": "failed"})
	s.counter("store_writes", "Batches written to the attribute store.", v.Store.Writes, nil)
	s.gauge("store_history_bytes", "The size of the watched agents' history.", float64(v.Store.HistoryBytes), nil)
	s.gauge("history_bytes", "The size of the history on disk.", float64(v.History.Size), nil)
	s.counter("history_written_bytes", "Bytes written for the history, with its merges.", uint64(v.History.Written), nil)
	s.counter("history_gaps", "Times that the history left samples out, because the disk or the CPU did not keep up.", v.History.Gaps, nil)
}

func (s *scrape) raft(r *managers.Raft, nodes []managers.NodeStatus) {
	truth := map[bool]float64{true: 1}
	s.gauge("raft_leader", "Whether this node leads.", truth[r.Leads], nil)
	s.gauge("raft_has_leader", "Whether this node knows of a leader.", truth[r.Led], nil)
	s.gauge("raft_term", "The term, which rises with each election.", float64(r.Term), nil)
	s.gauge("raft_commit_index", "The latest entry that is known to be committed.", float64(r.Committed), nil)
	s.gauge("raft_applied_index", "The latest entry that this node has applied.", float64(r.Applied), nil)
	states := map[string]float64{"joining": 0, "alive": 0, "draining": 0, "leaving": 0, "dead": 0}
	for _, n := range nodes {
		states[n.State]++
	}
	for state, count := range states {
		s.gauge("nodes", "The cluster's nodes, as this one sees them.", count, prometheus.Labels{"state": state})
	}
}
