package task

import (
	"maps"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

// A Tally counts what has become of one agent's tasks. It outlives the agent's stages, and the
// queue's lock guards it.
type Tally struct {
	// cost is how long a task takes of late, or zero before the first.
	cost                         time.Duration
	offers, taken, hops, retries uint64
	ran                          map[string]uint64
	// guest says that it counts one parcel from a peer, and spent how long its tasks have run.
	guest bool
	spent time.Duration
}

func (t *Tally) add(o Outcome, node string, first int) {
	t.retries += uint64(o.Retries)
	if t.spent += o.Time; len(o.Results) > 0 {
		if cost := max(o.Time/time.Duration(len(o.Results)), 1); t.cost == 0 {
			t.cost = cost
		} else {
			t.cost += (cost - t.cost) / 4
		}
	}
	if first > 0 {
		if t.ran == nil {
			t.ran = map[string]uint64{}
		}
		t.ran[node] += uint64(first)
	}
}

// within returns how many tasks take about so long, and at least one.
func (t *Tally) within(d time.Duration) int {
	if t.cost == 0 {
		return 1
	}
	return int(max(d/t.cost, 1))
}

// Status describes the tasks that a tally counts.
func (q *Queue) Status(t *Tally) *managers.TaskStatus {
	q.mu.Lock()
	defer q.mu.Unlock()
	status := &managers.TaskStatus{Offers: t.offers, Taken: t.taken, Retries: t.retries, Seconds: t.cost.Seconds(), Ran: map[string]uint64{}}
	if maps.Copy(status.Ran, t.ran); t.taken > 0 {
		status.MeanHops = float64(t.hops) / float64(t.taken)
	}
	for _, s := range q.stages {
		if s.tally == t {
			status.Waiting += len(s.waiting)
			for _, p := range s.parcels {
				status.Away += p.open
			}
		}
	}
	return status
}

// Load tells how busy the queue is.
func (q *Queue) Load() managers.TaskLoad {
	q.mu.Lock()
	defer q.mu.Unlock()
	load := managers.TaskLoad{Cores: q.cores, Waiting: q.waiting(), Running: q.workers - q.hosting}
	for _, s := range q.stages {
		load.Backlog += time.Duration(len(s.waiting)) * s.tally.cost
		load.Depth = max(load.Depth, time.Duration(s.agent.Limit)*s.tally.cost/time.Duration(q.cores))
	}
	for _, g := range q.guests {
		load.Guests += len(g.waiting)
	}
	return load
}
