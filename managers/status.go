package managers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
)

// statusTime is how long a node may take to report.
const statusTime = 2 * time.Second

// Status tells what runs where. It asks the nodes themselves, so it needs no leader.
func (m *Managers) Status(ctx context.Context) Status {
	return m.status(ctx, m.Others())
}

// OwnStatus is the status as if no other node had answered.
func (m *Managers) OwnStatus(ctx context.Context) Status { return m.status(ctx, nil) }

// Raft returns this node's place in the consensus, or nil on a single machine.
func (m *Managers) Raft() *Raft {
	if m.cluster == nil {
		return nil
	}
	return new(m.cluster.log.Progress())
}

func (m *Managers) status(ctx context.Context, peers []string) Status {
	s := m.state()
	status := Status{Leader: m.Leader(), Nodes: m.nodes(s), Models: []ModelStatus{}, Warnings: m.warnings(), Moves: s.Moves}
	status.Level, status.Warnings = m.Level(), append(status.Warnings, m.copyWarnings(s)...)
	reports := m.survey(ctx, peers)
	for i := range status.Nodes {
		n := &status.Nodes[i]
		report, answered := reports[n.Name]
		if n.Unready = report.Unready; !answered {
			n.Unready = "it does not answer"
		}
		n.Usage, n.Negotiation, n.Queue, n.Tree = report.Usage, report.Negotiation, report.Queue, report.Tree
		if report.Disk != "" {
			status.Warnings = append(status.Warnings, "node "+n.Name+" cannot write to its data folder: "+report.Disk)
		}
		for _, name := range slices.Sorted(maps.Keys(s.Models)) {
			if warning := report.Runs[s.Models[name].ID].Warning; warning != "" {
				status.Warnings = append(status.Warnings, name+": "+warning)
			}
		}
		if report.Halted != "" {
			status.Warnings = append(status.Warnings, "node "+n.Name+" "+stoppedFollowing+" ("+report.Halted+")")
		}
		if report.Outvoted != 0 {
			date := m.config.Date()
			status.Warnings = append(status.Warnings, fmt.Sprintf("node %s has the date %s, but the cluster goes by that of most nodes, %s",
				n.Name, date.Add(report.Outvoted).Format(time.RFC3339), date.Format(time.RFC3339)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Models)) {
		status.Warnings = append(status.Warnings, forceWarnings(s.Models[name], m.config.Now())...)
		model := modelStatus(s.Models[name], s.Ended(s.Models[name]), reports)
		model.Forces = showForces(s.Models[name], m.config.Now())
		status.Models = append(status.Models, model)
	}
	return status
}

// forceWarnings has a line for each force that is in effect.
func forceWarnings(d *Deployment, now int64) (warnings []string) {
	elapsed := time.Duration(now - d.Start)
	for _, o := range d.Operations {
		if o.Verb != spec.Force || d.Model.Virtual || o.Over(elapsed) {
			continue
		}
		lasts := "until it is released"
		if o.Until != 0 {
			lasts = fmt.Sprintf("for another %v", (o.Until - elapsed + time.Second - 1).Truncate(time.Second))
		}
		warnings = append(warnings, fmt.Sprintf("%s/%s: %s %s", d.Model.Name, o.Agent, o.Describe(), lasts))
	}
	return warnings
}

// showForces lists the forces that are in effect.
func showForces(d *Deployment, now int64) (forces []ForceStatus) {
	elapsed := time.Duration(now - d.Start)
	for _, o := range d.Operations {
		if o.Verb != spec.Force || d.Model.Virtual || o.Over(elapsed) {
			continue
		}
		f := ForceStatus{Agent: o.Agent, Attribute: o.Attribute, Stale: o.Stale, Remaining: max(o.Until-elapsed, 0).Seconds()}
		if o.Keyed {
			f.Key = &o.Key
		}
		if !o.KeepsValue {
			f.Value = &o.Value
		}
		forces = append(forces, f)
	}
	return forces
}

// survey returns the answer of each node that gives one.
func (m *Managers) survey(ctx context.Context, peers []string) map[string]acl.Letter {
	ctx, cancel := context.WithTimeout(ctx, statusTime)
	defer cancel()
	reports := map[string]acl.Letter{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, node := range append(peers, m.config.Self.Name) {
		asking.Go(func() {
			answer, err := m.post.Converse(ctx, node, &acl.Letter{Message: agents.Message{
				Performative: agents.QueryRef, Sender: m.config.Self.Name, Receivers: []string{node},
				Ontology: acl.Monitoring, Protocol: "fipa-query", Content: "(status)",
			}})
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				reports[node] = answer
			}
		})
	}
	asking.Wait()
	return reports
}

// modelStatus takes each agent's status from the node that owns it.
func modelStatus(d *Deployment, ended bool, reports map[string]acl.Letter) ModelStatus {
	model := ModelStatus{Name: d.Model.Name, Version: d.Version, Clock: "real", Settings: ShowSettings(d.Settings)}
	if d.Model.Virtual {
		model.Clock = "virtual"
	}
	model.Ended, model.Error, model.Agents = d.Started, d.Failure, make([]AgentStatus, 0, len(d.Slots))
	next := map[string]int{} // a node lists its agents in the model's order, unless it is behind
	for i, slot := range d.Slots {
		spec := &d.Model.Agents[i]
		if spec.Foreign {
			continue
		}
		report, answered := reports[slot.Node]
		run := report.Runs[d.ID]
		a := AgentStatus{Name: spec.Name, Class: spec.Class, Node: slot.Node, State: lane.Created.String()}
		at := next[slot.Node]
		if at >= len(run.Agents) || run.Agents[at].Name != spec.Name {
			at = slices.IndexFunc(run.Agents, func(a AgentStatus) bool { return a.Name == spec.Name })
		}
		switch {
		case at >= 0:
			a, next[slot.Node] = run.Agents[at], at+1
		case ended:
			a.State = lane.Completion.String()
		case slot.Node == "":
			a.Outage = "it waits for a node that can run it"
		case !answered:
			a.Outage = "it waits for node " + slot.Node + ", which is out of reach"
		}
		a.Epoch, a.Reason = slot.Epoch, slot.Reason
		model.Agents = append(model.Agents, a)
		model.Ended = model.Ended && (ended || run.Ended || d.Failure != "" && !answered)
		model.Error, model.Elapsed = cmp.Or(model.Error, run.Error), max(model.Elapsed, run.Elapsed)
	}
	return model
}

func (m *Managers) nodes(s *global.State) []NodeStatus {
	if m.cluster == nil {
		return []NodeStatus{{Name: m.config.Self.Name, State: "alive", Voter: true}}
	}
	members := map[string]Member{}
	for name := range s.Nodes {
		members[name] = Member{}
	}
	for _, member := range m.cluster.Network.Members() {
		if member.Alive || s.Nodes[member.Name] != nil {
			members[member.Name] = member
		}
	}
	voters, _ := m.cluster.voters()
	var nodes []NodeStatus
	for _, name := range slices.Sorted(maps.Keys(members)) {
		n := s.Nodes[name]
		status := NodeStatus{Name: name, State: "alive", Address: members[name].Addr, Voter: slices.Contains(voters, name)}
		switch {
		case !members[name].Alive, n.GivenUp():
			status.State = "dead"
		case !n.Ready():
			status.State = "joining"
		case n.Leaving:
			status.State = "leaving"
		case n.Draining:
			status.State = "draining"
		}
		if n != nil {
			status.Labels, status.Witness, status.Build = n.Labels, n.Witness, n.Build
			status.AcceptsPlugins = n.Accepts
		}
		if member := members[name]; member.Alive {
			status.Witness, status.Build = member.Witness, member.Build
		}
		nodes = append(nodes, status)
	}
	return nodes
}

func (m *Managers) warnings() []string {
	if m.cluster == nil {
		return nil
	}
	switch voters, alive := m.cluster.voters(); {
	case m.Leader() == "" || alive <= len(voters)/2:
		return []string{m.leaderless() + "; agents keep running, but nothing can be changed or fail over"}
	case len(voters) < 3:
		return []string{"a cluster of fewer than three nodes cannot fail over"}
	case alive == len(voters)/2+1:
		return []string{"if one more voting node is lost, the cluster cannot fail over"}
	}
	return nil
}

// copyWarnings tells what a witness cannot make up for, and which nodes are kept out by their builds.
func (m *Managers) copyWarnings(s *global.State) (warnings []string) {
	if m.cluster == nil {
		return nil
	}
	var holders, live []string
	for name, n := range s.Nodes {
		if !n.Witness {
			holders = append(holders, name)
		}
		if !n.Witness && n.Alive {
			live = append(live, name)
		}
	}
	for _, member := range m.cluster.Network.Members() {
		if member.Alive && s.Nodes[member.Name].GivenUp() {
			warnings = append(warnings, "node "+member.Name+" is running, but counts as dead until the other machine can reach it")
		}
	}
	stranded := s.Stranded()
	for _, node := range stranded {
		warnings = append(warnings, global.ExplainStranded(node))
	}
	if len(holders) < len(s.Nodes) && len(live) == 1 && stranded == nil {
		warnings = append(warnings, "only node "+live[0]+" can run agents, and their state has no copy")
	}
	return append(warnings, m.cluster.Network.Mismatches()...)
}

// diskTrouble returns what keeps this node's checkpoints or its log from the disk, or nothing.
func (m *Managers) diskTrouble() string {
	var trouble error
	if m.config.Disk != nil {
		trouble = m.config.Disk()
	}
	if trouble == nil && m.cluster != nil {
		trouble = m.cluster.log.DiskTrouble()
	}
	if trouble == nil {
		return ""
	}
	return trouble.Error()
}
