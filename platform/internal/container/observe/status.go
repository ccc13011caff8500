// Package observe keeps what can be seen of a run from outside: its agents' status and demand, their
// attributes and history in the store, and the properties that they expose.
package observe

import (
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/task"
)

const (
	// logInterval is the least time between two logged failures of one agent.
	logInterval = 5 * time.Second
	maxFiles    = 100
)

// A Status is what is known of one agent on this node. All methods are safe for concurrent use.
type Status struct {
	mu    sync.Mutex
	state lane.State
	steps uint64
	// slips is nil while all counters but that of the steps are zero.
	slips    *lane.Counters
	p50, p99 time.Duration
	// taken is what [Status.TakeCounts] has last seen, or what the agent brought along. Nil stands for zeros.
	taken *Counts
	// gauge is nil until the agent has been measured.
	gauge *gauge
	// rare is nil for an agent with nothing unusual to tell.
	rare *rareStatus
}

type rareStatus struct {
	// outside counts what happened while the agent was in no lane.
	outside                lane.Counters
	keys, evicted, refused uint64
	err, outage, warning   string
	logged                 time.Time
	files                  []string
	// leastDropped includes drops that a stalled lane has yet to find out about.
	leastDropped uint64
	tasks        *task.Tally
}

func (s *Status) more() *rareStatus {
	if s.rare == nil {
		s.rare = new(rareStatus)
	}
	return s.rare
}

// State returns the agent's stage in its life cycle.
func (s *Status) State() lane.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Advance moves the agent on to a state, unless it is further already. Its lane may never report, if it hangs.
func (s *Status) Advance(state lane.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = max(s.state, state)
}

// Update takes in a report of the agent's lane.
func (s *Status) Update(report *lane.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state, s.p50, s.p99 = report.State, report.P50, report.P99
	s.count(report.Counters)
	if s.rare != nil || report.Outage != "" || report.Warning != "" || report.Keys+report.Evicted+report.Refused > 0 {
		rare := s.more()
		rare.outage, rare.keys, rare.evicted, rare.refused = report.Outage, report.Keys, report.Evicted, report.Refused
		rare.warning = report.Warning
	}
	s.wrote(report.Files)
}

// HadOutage reports whether an outage has begun between the last report and a new one.
func (s *Status) HadOutage(report *lane.Report) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state > lane.Initialized && report.Counters.Outages > s.counters().Outages
}

func (s *Status) count(c lane.Counters) {
	if s.slips == nil && c != (lane.Counters{Steps: c.Steps}) {
		s.slips = new(lane.Counters)
	}
	if s.slips != nil {
		*s.slips = c
	}
	s.steps = c.Steps
}

func (s *Status) counters() lane.Counters {
	if s.slips != nil {
		return *s.slips
	}
	return lane.Counters{Steps: s.steps}
}

func (s *Status) wrote(files []string) {
	for _, file := range files {
		if rare := s.more(); len(rare.files) < maxFiles && !slices.Contains(rare.files, file) {
			rare.files = append(rare.files, file)
		}
	}
}

// Failed takes in a failure that the agent's lane has counted, and reports whether it is time to log one.
func (s *Status) Failed(message string) (log bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rare := s.more()
	rare.err, log = message, time.Since(rare.logged) >= logInterval
	if log {
		rare.logged = time.Now()
	}
	return log
}

// Lost takes in that the agent has gone down with its lane.
func (s *Status) Lost(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state, s.more().err = lane.Failed, cause.Error()
	s.rare.outside.Failures++
}

// Closed takes in what the agent had left to say when it was closed.
func (s *Status) Closed(farewell lane.Farewell) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.more().outside.Add(farewell.Notes)
	s.wrote(farewell.Notes.Files)
	if farewell.Error != "" {
		s.state, s.rare.err = lane.Failed, farewell.Error
	}
}

// Recount replaces the counters of an agent whose lane will not report again.
func (s *Status) Recount(counters lane.Counters) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count(counters)
}

// Overrun shows samples as dropped which the agent's lane is too stalled to count.
func (s *Status) Overrun(samples uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rare := s.more()
	rare.leastDropped = max(rare.leastDropped, s.counters().Dropped+rare.outside.Dropped+samples)
}

// Tasks returns the tally of an agent that has tasks.
func (s *Status) Tasks() *task.Tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.more().tasks == nil {
		s.rare.tasks = new(task.Tally)
	}
	return s.rare.tasks
}

// Describe returns the status as users see it. Speed is a core's operations a second.
func (s *Status) Describe(a *spec.Agent, speed float64) managers.AgentStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.counts()
	out := managers.AgentStatus{
		Name: a.Name, Class: a.Class, State: s.state.String(),
		Steps: c.Steps, Missed: c.Missed, Late: c.Late, Dropped: c.Dropped, Skipped: c.Skipped, Failures: c.Failures, Outages: c.Outages,
	}
	out.Lateness.P50, out.Lateness.P99 = s.p50.Microseconds(), s.p99.Microseconds()
	if demand, known := s.demand(a.Shape.Period, speed); known {
		out.Demand = &demand
	}
	if rare := s.rare; rare != nil {
		out.Keys, out.Evicted, out.Refused = rare.keys, rare.evicted, rare.refused
		out.Error, out.Outage, out.Warning, out.Files = rare.err, rare.outage, rare.warning, slices.Clone(rare.files)
	}
	return out
}
