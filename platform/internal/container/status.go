package container

import (
	"context"
	"errors"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/driver"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/observe"
)

// Status implements [managers.Container].
func (c *Container) Status(ctx context.Context, id string) managers.RunStatus {
	r := c.run(id)
	if r == nil {
		return managers.RunStatus{}
	}
	r.report(ctx, r.current().drivers)
	s := managers.RunStatus{Ended: r.hasEnded(), Elapsed: r.elapsed().Seconds(), Warning: r.checkpoints.Trouble()}
	if err := r.end.Err(); err != nil {
		s.Error = err.Error()
	}
	c.mu.Lock()
	speed := c.speed
	c.mu.Unlock()
	now := r.current()
	if now.Layout == nil {
		return s
	}
	here := 0
	for _, d := range now.drivers {
		d.NoteOverruns()
		here += len(d.Members)
	}
	s.Agents = make([]managers.AgentStatus, 0, here)
	for i := range now.Model.Agents {
		if !now.Here(i) {
			continue
		}
		d, member := now.find(now.Model.Agents[i].Name)
		m := d.Members[member]
		described := m.Status.Describe(m.Agent, speed)
		described.Node = c.node.Node
		described.Plugin, described.Build = c.node.homes.Build(m.Agent)
		// Tasks count towards the demand that users see, but not towards that by which agents are placed
		// and moved, since they find their own cores.
		if m.Agent.Tasks != nil {
			described.Tasks = c.node.tasks.Status(m.Status.Tasks())
			if described.Demand != nil {
				described.Demand.CPU += described.Tasks.Seconds * speed
			}
		}
		if d.Leased() && !s.Ended && r.leases.Left(m.Name, m.Slot.Epoch) == 0 {
			described.Outage = "it is exclusive, and waits for a lease"
		}
		if r.forced(now, m.Name, "") && errors.Is(d.Operable(), driver.ErrCannotForce) {
			described.Warning = "its forces have no effect, because " + driver.ErrCannotForce.Error()
		}
		s.Agents = append(s.Agents, described)
	}
	return s
}

func (r *run) hasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

// Elapsed tells how far a run has come since its start, without disturbing it.
func (c *Container) Elapsed(id string) time.Duration {
	if r := c.run(id); r != nil {
		return r.elapsed()
	}
	return 0
}

func (r *run) elapsed() time.Duration {
	a := r.current()
	if !a.going {
		return 0
	}
	if !r.info.Virtual { // real time passes whether or not anything steps
		end, _ := r.end.Bounds()
		now := min(r.node.Clock.Now(), end.Time)
		endedByItself := r.hasEnded() && now != end.Time // at its last step
		if now > a.Start && !endedByItself {
			return time.Duration(now - a.Start)
		}
	}
	if furthest := r.furthest(); furthest != lane.MinInstant {
		return time.Duration(furthest.Time - a.Start)
	}
	return 0
}

// DiskTrouble says why checkpoints do not reach the disk, if they do not.
func (c *Container) DiskTrouble() error { return c.node.checkpoints.DiskTrouble() }

// A Tally sums up a container's links and checkpoints.
type Tally struct {
	// Of the Links, LostLinks cannot reach their producer.
	Links, LostLinks       int
	KeptSamples, KeptBytes int64
	// Secured and Unsecured count the checkpoints since the node started.
	Secured, Unsecured uint64
}

// Tally returns the container's present figures.
func (c *Container) Tally() (t Tally) {
	t.Secured, t.Unsecured = c.node.checkpoints.Counts()
	for _, r := range c.allRuns() {
		for _, stream := range r.links.Streams() {
			samples, bytes, lost := stream.Kept()
			t.Links, t.KeptSamples, t.KeptBytes = t.Links+1, t.KeptSamples+samples, t.KeptBytes+bytes
			if lost {
				t.LostLinks++
			}
		}
	}
	return t
}

// Counts are the events of one agent.
type Counts = observe.Counts

// TakeCounts passes on what each agent has counted on this node since the last call, as of its latest report.
func (c *Container) TakeCounts(each func(model, agent string, counts Counts)) {
	for _, r := range c.allRuns() {
		for _, d := range r.current().drivers {
			for _, m := range d.Members {
				each(r.info.Model, m.Name, m.Status.TakeCounts())
			}
		}
	}
}

// A Measurement is what a container's agents need.
type Measurement struct {
	// Agents is as in [managers.Usage], on a cluster.
	Agents map[string]map[string]managers.Demand
	// CPU and Memory are the agents' sums.
	CPU, Memory float64
	// Plugins are the ids of the processes that agents run in.
	Plugins []int
}

// Measure ends a round of measurement in every real-time run, and begins the next. Speed is a
// core's operations a second, and resident gives the memory of a process.
func (c *Container) Measure(speed float64, resident func(pid int) float64) Measurement {
	c.mu.Lock()
	c.speed = speed
	c.mu.Unlock()
	var all []*driver.Driver
	byRun, tenants := map[string][]*driver.Driver{}, map[int]int{}
	for _, r := range c.allRuns() {
		if now := r.current(); now.going && !r.info.Virtual {
			byRun[r.info.ID], all = now.drivers, append(all, now.drivers...)
		}
	}
	for _, d := range all {
		tenants[d.Pid()] += len(d.Members)
	}
	driver.Ask(all, (*driver.Driver).Measure, reportTime)

	m, shares := Measurement{Agents: map[string]map[string]managers.Demand{}}, map[int]float64{}
	for pid, count := range tenants {
		if pid != 0 {
			m.Plugins, shares[pid] = append(m.Plugins, pid), resident(pid)/float64(count)
		}
	}
	for id, drivers := range byRun {
		m.Agents[id] = map[string]managers.Demand{}
		for _, d := range drivers {
			share := shares[d.Pid()]
			for _, member := range d.Members {
				demand, known := member.Status.Demand(member.Agent.Shape.Period, speed, share)
				m.CPU, m.Memory = m.CPU+demand.Load(), m.Memory+demand.Memory
				if known && c.node.Cluster != nil {
					m.Agents[id][member.Name] = demand
				}
			}
		}
	}
	return m
}
