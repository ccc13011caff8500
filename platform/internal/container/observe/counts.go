package observe

import "github.com/tsdlplatform/tsdl-platform/internal/lane"

// Counts are the events of one agent.
type Counts struct {
	lane.Counters
	Evicted uint64
}

func (c *Counts) all() [8]*uint64 {
	return [...]*uint64{&c.Steps, &c.Missed, &c.Late, &c.Dropped, &c.Skipped, &c.Failures, &c.Outages, &c.Evicted}
}

// Add adds other counts to these.
func (c *Counts) Add(other Counts) {
	more := other.all()
	for i, n := range c.all() {
		*n += *more[i]
	}
}

// counts returns what the agent's lane has counted, with what has happened outside it.
func (s *Status) counts() Counts {
	c := Counts{Counters: s.counters()}
	if rare := s.rare; rare != nil {
		c.Dropped = max(c.Dropped+rare.outside.Dropped, rare.leastDropped)
		c.Skipped += rare.outside.Skipped
		c.Late += rare.outside.Late
		c.Failures += rare.outside.Failures
		c.Evicted = rare.evicted
	}
	return c
}

// Inherit takes in the counters that an agent brings along from another node or process.
func (s *Status) Inherit(counters lane.Counters) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count(counters)
	if s.taken == nil {
		s.taken = new(Counts)
	}
	s.taken.Add(Counts{Counters: counters})
}

// TakeCounts returns what has happened on this node since the last call. A counter that has fallen, because the
// agent was reset or has gone back to a checkpoint, counts on from its new value.
func (s *Status) TakeCounts() (risen Counts) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken == nil {
		s.taken = new(Counts)
	}
	now := s.counts()
	before, after := s.taken.all(), now.all()
	for i, n := range risen.all() {
		*n = *after[i] - min(*before[i], *after[i])
	}
	*s.taken = now
	return risen
}
