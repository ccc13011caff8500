package task

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

const (
	// A task is worth the trip if it takes longer than tripTime, and tripByte for each of its bytes.
	tripTime = 200 * time.Microsecond
	tripByte = 10 * time.Nanosecond
	// Short tasks share a negotiation, in parcels of about parcelTime.
	parcelTime  = 25 * time.Millisecond
	parcelBytes = 4 << 20
	// A stage starts new searches while it has fewer than maxSearches, and fewer than maxEnvoys
	// searches and parcels in all.
	maxSearches = 4
	maxEnvoys   = 128
	// retryPause follows a refusal or a loss.
	retryPause = 100 * time.Millisecond
	// maxGuests bounds the parcels from peers. Negotiation keeps them far below it.
	maxGuests = 1024
)

// Peers are the other nodes, as one agent's tasks see them.
type Peers interface {
	// Find searches for a node with room for so much work, until the offer's time is up or ctx ends.
	Find(ctx context.Context, work time.Duration) (taker managers.Taker, found bool)
	// Send has [Queue.Host] run tasks on a node. It fails if that node is lost, or ctx ends.
	Send(ctx context.Context, node string, tasks [][]byte) (Outcome, error)
}

// A parcel holds tasks that a peer has been given.
type parcel struct {
	entries []*entry
	// open counts those without a result. Once there are none, cancel spares the peer the rest.
	open   int
	cancel context.CancelFunc
}

func (p *parcel) settle() {
	if p.open--; p.open == 0 {
		p.cancel()
	}
}

// offload starts searches for the stages that have tasks to spare. The lock must be held.
func (q *Queue) offload() {
	for _, s := range q.stages {
		for s.searching < maxSearches && s.envoys < maxEnvoys && s.surplus() > s.searching*s.parcelSize() {
			s.envoys++
			s.searching++
			s.leaving.Go(s.envoy)
		}
	}
}

// surplus returns how many of the stage's tasks should go to peers. The lock must be held.
func (s *Stage) surplus() int {
	if s.agent.Peers == nil || len(s.waiting) == 0 {
		return 0
	}
	// Before the first result nothing is known, and that may be because tasks take very long.
	if cost := s.tally.cost; cost != 0 && cost < tripTime+tripByte*time.Duration(len(s.waiting[0].Data)) {
		return 0
	}
	return min(len(s.waiting), s.queue.waiting()-s.agent.Limit)
}

// parcelSize grows with the time that a search takes, so that a slow strategy keeps peers busy too.
func (s *Stage) parcelSize() int { return s.tally.within(max(parcelTime, s.search/2)) }

// envoy takes one parcel after another to peers. So each that comes back is followed by an offer,
// just when its peer has room again.
func (s *Stage) envoy() {
	q := s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	for s.surplus() > 0 {
		if s.trip() {
			continue
		}
		if s.searching > maxSearches {
			break
		}
		s.unlocked(func() { wakeup.Sleep(s.ctx, retryPause) })
	}
	s.envoys--
	s.searching--
}

func (s *Stage) unlocked(do func()) {
	s.queue.mu.Unlock()
	defer s.queue.mu.Lock()
	do()
}

// trip makes one offer, and reports whether all went well. Tasks are chosen only once there is a
// taker, so until then they keep their place at home. The lock must be held.
func (s *Stage) trip() (ok bool) {
	var taker managers.Taker
	work, began := s.tally.cost*time.Duration(min(s.parcelSize(), s.surplus())), time.Now()
	s.tally.offers++
	if s.unlocked(func() { taker, ok = s.agent.Peers.Find(s.ctx, work) }); !ok {
		return false
	}
	defer s.unlocked(taker.Release)
	s.tally.taken++
	s.tally.hops += uint64(taker.Hops)
	s.search += (time.Since(began) - s.search) / 4
	surplus := s.surplus()
	return surplus <= 0 || s.send(taker.Node, s.take(min(s.parcelSize(), (surplus+1)/2), parcelBytes))
}

// send has a node run tasks, and queues them again if it does not. The lock must be held.
func (s *Stage) send(node string, entries []*entry) (ok bool) {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	p := &parcel{entries: entries, open: len(entries), cancel: cancel}
	for _, e := range entries {
		e.parcel = p
	}
	s.parcels = append(s.parcels, p)
	s.searching--
	s.queue.offload()
	s.queue.staff()

	var outcome Outcome
	var err error
	s.unlocked(func() { outcome, err = s.agent.Peers.Send(ctx, node, dataOf(entries)) })

	s.searching++
	s.parcels = slices.DeleteFunc(s.parcels, func(other *parcel) bool { return other == p })
	for _, e := range entries {
		e.parcel = nil
	}
	if err == nil && len(outcome.Results) == len(entries) {
		s.finish(entries, outcome, node)
		return true
	}
	if s.ctx.Err() == nil {
		s.tally.retries += uint64(s.putBack(entries))
		s.queue.staff()
	}
	return p.open == 0
}

// reclaim returns a task that a peer has, for a core with nothing else to do. It is the newest,
// which the peer is least likely to have begun. The lock must be held.
func (s *Stage) reclaim() *entry {
	for _, p := range slices.Backward(s.parcels) {
		for _, e := range slices.Backward(p.entries) {
			if !e.done && !e.running {
				return e
			}
		}
	}
	return nil
}

// Host runs a peer's tasks, and returns a result for each.
func (q *Queue) Host(ctx context.Context, work Work, tasks [][]byte) (Outcome, error) {
	entries, progress := make([]*entry, len(tasks)), wakeup.New()
	for i, data := range tasks {
		entries[i] = new(entry)
		entries[i].Data = data
	}
	guest := &line{ctx: ctx, work: work, tally: &Tally{guest: true}, waiting: slices.Clone(entries), finished: progress.Raise}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.guests) >= maxGuests {
		return Outcome{}, errors.New("the queue of tasks is full")
	}
	q.guests = append(q.guests, guest)
	defer func() { q.guests = slices.DeleteFunc(q.guests, func(other *line) bool { return other == guest }) }()
	q.staff()
	var outcome Outcome
	for _, e := range entries {
		for !e.done {
			if ctx.Err() != nil {
				return Outcome{}, ctx.Err()
			}
			q.mu.Unlock()
			select {
			case <-progress:
			case <-ctx.Done():
			}
			q.mu.Lock()
		}
		outcome.Results = append(outcome.Results, e.Result)
	}
	outcome.Time, outcome.Retries = guest.tally.spent, int(guest.tally.retries)
	return outcome, nil
}
