package storage

import (
	"cmp"
	"maps"
	"slices"
)

// The bounds on the history of all agents together.
const (
	historyBytes   = 4 << 20
	historyRecords = 1 << 15
)

// history indexes the records in a ring.
type history struct {
	ring   ring
	trails map[agentID]*trail
	// owners has the trail of each record, oldest first.
	owners []*trail
}

type agentID struct{ run, agent string }

// A trail locates one agent's records, oldest first.
type trail struct {
	records []record
	next    uint64
}

type record struct {
	number, at uint64
	size       int
}

func newHistory() history { return history{trails: map[agentID]*trail{}} }

// AppendHistory adds one record to the history of each named agent. The store keeps at most 4 MiB
// and 32,768 records in all, and evicts the oldest. A record larger than that is evicted at once.
func (s *Store) AppendHistory(run string, entries []Entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return ErrClosed
	}
	s.announce()
	for _, e := range entries {
		if err := s.history.append(agentID{run, e.Name}, e.Data); err != nil {
			return err
		}
	}
	return nil
}

// History returns an agent's records, which are numbered from zero: up to limit of those that are
// still kept and whose number is at least from. It also returns the number to go on from.
func (s *Store) History(run, agent string, from uint64, limit int) (records [][]byte, next uint64, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.db == nil {
		return nil, 0, ErrClosed
	}
	trail := s.history.trails[agentID{run, agent}]
	if trail == nil {
		return nil, 0, nil
	}
	first, _ := slices.BinarySearchFunc(trail.records, from, func(r record, n uint64) int { return cmp.Compare(r.number, n) })
	for _, r := range trail.records[first:] {
		if len(records) == limit {
			return records, r.number, nil
		}
		data := make([]byte, r.size)
		if err := s.history.ring.read(data, r.at); err != nil {
			return nil, 0, err
		}
		records = append(records, data)
	}
	return records, trail.next, nil
}

func (h *history) append(id agentID, data []byte) error {
	owner := h.trails[id]
	if owner == nil {
		owner = new(trail)
		h.trails[id] = owner
	}
	added := record{number: owner.next, at: h.ring.end, size: len(data)}
	owner.next++
	if len(data) > historyBytes {
		return nil
	}
	end := added.at + uint64(len(data))
	for len(h.owners) == historyRecords || len(h.owners) > 0 && end-h.owners[0].records[0].at > historyBytes {
		h.evictOldest()
	}
	if err := h.ring.append(data); err != nil {
		return err
	}
	owner.records, h.owners = append(owner.records, added), append(h.owners, owner)
	return nil
}

func (h *history) evictOldest() {
	owner := h.owners[0]
	h.owners[0], h.owners = nil, h.owners[1:]
	if owner.records = owner.records[1:]; len(owner.records) == 0 {
		owner.records = nil
	}
}

// forget leaves the run's bytes to be overwritten, unless no other run has a use for the ring.
func (h *history) forget(run string) error {
	maps.DeleteFunc(h.trails, func(id agentID, _ *trail) bool { return id.run == run })
	if len(h.trails) > 0 {
		return nil
	}
	err := h.ring.close()
	*h = newHistory()
	return err
}
