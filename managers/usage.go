package managers

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
)

const (
	reportTime = 2 * time.Second
	// A figure is news once it has changed by this share of itself, and by newsFloor of the node.
	newsShare = 0.2
	newsFloor = 0.01
)

// reports holds the last measurements that other nodes have sent to this one.
type reports struct {
	mu   sync.Mutex
	last map[string]*Usage
}

// usage returns this node's latest measurements, or nil if they are unknown.
func (m *Managers) usage() *Usage {
	if m.config.Usage == nil {
		return nil
	}
	return m.config.Usage()
}

// usages returns the last report of each node of the cluster, dead ones included.
func (m *Managers) usages() map[string]*Usage {
	nodes, all := m.state().Nodes, map[string]*Usage{}
	m.reports.mu.Lock()
	defer m.reports.mu.Unlock()
	maps.DeleteFunc(m.reports.last, func(node string, _ *Usage) bool { return nodes[node] == nil })
	maps.Copy(all, m.reports.last)
	if own := m.usage(); own != nil {
		all[m.config.Self.Name] = own
	}
	return all
}

// monitor is the [acl.Handler] for the monitoring ontology. It takes reports, and answers queries.
func (m *Managers) monitor(ctx context.Context, l *acl.Letter, agree func()) (acl.Letter, error) {
	if l.Usage == nil {
		answer, err := m.local.Report(ctx, l, agree)
		answer.Tree, answer.Disk = m.router.Status(), m.diskTrouble()
		if unready := m.Unready(); unready != nil {
			answer.Unready = unready.Error()
		}
		if halted := m.replica.Halted(); halted != nil {
			answer.Halted = halted.Error()
		}
		if m.config.Outvoted != nil {
			answer.Outvoted = m.config.Outvoted()
		}
		if answer.Usage, answer.Queue = m.usage(), m.queueLength(); m.config.Self.Negotiates {
			answer.Negotiation = m.cluster.negotiator.Status(ctx)
		}
		return answer, err
	}
	m.reports.mu.Lock()
	defer m.reports.mu.Unlock()
	if m.reports.last == nil {
		m.reports.last = map[string]*Usage{}
	}
	m.reports.last[l.Sender] = l.Usage
	return acl.Letter{}, nil
}

// report keeps the leader up to date with this node's measurements. The leader tells the other
// voters of its own, because one of them will have to place its agents if it dies.
func (m *Managers) report() {
	self, leader := m.config.Self.Name, ""
	told := map[string]*Usage{} // by the receiver's boot, since a restart makes it forget
	for {
		select {
		case <-m.gauge.toReport:
		case <-m.ctx.Done():
			return
		}
		if now := m.Leader(); now != leader {
			leader, told = now, map[string]*Usage{}
		}
		receivers := []string{leader}
		if leader == self {
			voters, _ := m.cluster.voters()
			receivers = slices.DeleteFunc(voters, func(name string) bool { return name == self })
		}
		usage, nodes := m.usage(), m.state().Nodes
		for _, name := range receivers {
			if n := nodes[name]; usage != nil && n.Ready() && isNews(told[n.Boot], usage, m.config.Self.Capacity) && m.tell(name, usage) {
				told[n.Boot] = usage
			}
		}
	}
}

func (m *Managers) tell(node string, usage *Usage) bool {
	ctx, cancel := context.WithTimeout(m.ctx, reportTime)
	defer cancel()
	_, err := m.post.Converse(ctx, node, &acl.Letter{Usage: usage, Message: agents.Message{
		Performative: agents.Inform, Sender: m.config.Self.Name, Receivers: []string{node},
		Ontology: acl.Monitoring, Content: "(usage)",
	}})
	return err == nil
}

// isNews reports whether measurements differ enough from those last told to change a plan.
func isNews(told, now *Usage, node Resources) bool {
	if told == nil || len(told.Agents) != len(now.Agents) {
		return true
	}
	differ := func(a, b Resources) bool {
		return differs(a.CPU, b.CPU, node.CPU) || differs(a.Memory, b.Memory, node.Memory) ||
			differs(a.NetIn, b.NetIn, node.NetIn) || differs(a.NetOut, b.NetOut, node.NetOut)
	}
	need := func(d Demand) Resources { return Resources{CPU: d.Load(), Memory: d.Memory, NetOut: d.Bytes * d.Rate} }
	for run, demands := range now.Agents {
		if !maps.EqualFunc(told.Agents[run], demands, func(a, b Demand) bool { return !differ(need(a), need(b)) }) {
			return true
		}
	}
	return differ(told.Capacity, now.Capacity) || differ(told.Load, now.Load)
}

func differs(a, b, whole float64) bool {
	return math.Abs(a-b) > max(newsShare*max(a, b), newsFloor*whole)
}
