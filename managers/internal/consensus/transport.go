package consensus

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/tsdlplatform/tsdl-platform/internal/longlock"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
)

// transport is raft's own, with better timing. It only delays and repeats messages, as any network
// may, so raft's guarantees stand.
type transport struct {
	*raft.NetworkTransport
	log    *Log
	ready  chan struct{} // closed once log.raft is set
	opened time.Time

	mu       sync.Mutex
	answered map[string]time.Time              // when each follower last did
	current  map[string]time.Time              // when each last had all that was committed
	canvass  map[raft.ServerID]uint64          // counts the requests for each server's pre-vote
	lines    map[raft.ServerID]*longlock.Mutex // see turn
}

func newTransport(l *Log, logger hclog.Logger) *transport {
	return &transport{
		NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream: l.config.Stream, Logger: logger, Timeout: 10 * l.config.Patience, MsgpackUseNewTimeFormat: true,
			MaxPool: 2, MaxRPCsInFlight: 1, // no pipeline, so that all entries pass through AppendEntries
		}),
		log: l, ready: make(chan struct{}), opened: time.Now(),
		answered: map[string]time.Time{}, current: map[string]time.Time{}, canvass: map[raft.ServerID]uint64{}, lines: map[raft.ServerID]*longlock.Mutex{},
	}
}

// AppendEntries sends non-voters fewer heartbeats, and all together, which keeps the leader of a
// large cluster idle. It also keeps calling a follower that fails, because after a failure raft would
// ignore its return for up to ten seconds.
func (t *transport) AppendEntries(id raft.ServerID, target raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	<-t.ready
	patience := t.log.config.Patience
	heartbeat := request.PrevLogEntry == 0 && len(request.Entries) == 0 && request.LeaderCommitIndex == 0
	if heartbeat {
		t.awaitListenerBeat(id)
	}
	listener := t.listens(id)
	for heartbeat && t.log.stuck() { // so that the others elect a leader
		if !t.nextBeat(patience / 5) {
			return raft.ErrRaftShutdown
		}
	}
	for failed := false; ; failed = true {
		done := t.turn(id, listener)
		err := t.NetworkTransport.AppendEntries(id, target, request, response)
		done()
		if err == nil {
			t.mu.Lock()
			t.answered[string(id)] = time.Now()
			if response.LastLog >= t.log.raft.CommitIndex() {
				t.current[string(id)] = time.Now()
			}
			t.mu.Unlock()
			if failed {
				t.log.committed.Raise() // it may have restarted
			}
			return nil
		}
		t.mu.Lock()
		delete(t.answered, string(id))
		delete(t.current, string(id))
		t.mu.Unlock()
		if !t.nextBeat(patience / 5) {
			return err
		}
		if _, member := t.server(id); !member || !t.still(raft.Leader, request.Term) {
			return err
		}
	}
}

func (t *transport) listens(id raft.ServerID) bool {
	s, _ := t.server(id)
	return s.Suffrage == raft.Nonvoter
}

// awaitListenerBeat holds back a non-voter's heartbeat. A promotion ends the wait, because a voter
// gives up on its leader much sooner.
func (t *transport) awaitListenerBeat(id raft.ServerID) {
	due := time.Now().Add(t.untilBeat(listenerBeat * t.log.config.Patience))
	for changed := t.log.Changed(); t.listens(id); changed = t.log.Changed() {
		select {
		case <-changed:
		case <-time.After(time.Until(due)):
			return
		case <-t.log.ctx.Done():
			return
		}
	}
}

// turn lets the calls to a non-voter go one at a time, so that they share a connection, for each of
// which raft keeps 256 kB. A voter's heartbeats must not wait for its disk.
func (t *transport) turn(id raft.ServerID, listener bool) (done func()) {
	if !listener {
		return func() {}
	}
	t.mu.Lock()
	line := cmp.Or(t.lines[id], new(longlock.Mutex))
	t.lines[id] = line
	t.mu.Unlock()
	line.Lock()
	return line.Unlock
}

// RequestPreVote makes elections quick. Voters notice a leader's death at different moments and
// refuse until they have, so a hurried candidate asks again. Candidates then act on a yes in the
// order of their names, so that they do not split the vote.
func (t *transport) RequestPreVote(id raft.ServerID, target raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) error {
	<-t.ready
	patience := t.log.config.Patience
	round := t.round(id, 1)
	for {
		err := t.NetworkTransport.RequestPreVote(id, target, request, response)
		suspect, hurried := t.log.hurried()
		if err == nil && response.Granted {
			rivals := slices.DeleteFunc(t.log.voters(), func(name string) bool { return name == suspect || name >= t.log.config.Name })
			wakeup.Sleep(t.log.ctx, time.Duration(len(rivals))*patience/10)
			return nil
		}
		if !hurried || err == nil && response.Term > request.Term {
			return err
		}
		if !wakeup.Sleep(t.log.ctx, patience/50) || t.round(id, 0) != round || !t.still(raft.Candidate, request.Term-1) {
			return err
		}
	}
}

func (t *transport) round(id raft.ServerID, advance uint64) uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.canvass[id] += advance
	return t.canvass[id]
}

func (t *transport) still(state raft.RaftState, term uint64) bool {
	return t.log.raft.State() == state && t.log.raft.CurrentTerm() == term
}

func (t *transport) server(id raft.ServerID) (_ raft.Server, found bool) {
	for _, s := range t.log.raft.GetConfiguration().Configuration().Servers {
		if s.ID == id {
			return s, true
		}
	}
	return raft.Server{}, false
}

// liveliest returns the follower that answered last, or "" if none of them has lately.
func (t *transport) liveliest(names []string) string { return t.latest(t.answered, names) }

// fittest is like liveliest, among the followers that have lately had the whole log.
func (t *transport) fittest(names []string) string { return t.latest(t.current, names) }

func (t *transport) latest(times map[string]time.Time, names []string) (found string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	latest := time.Now().Add(-t.log.config.Patience)
	for _, name := range names {
		if at := times[name]; at.After(latest) {
			found, latest = name, at
		}
	}
	return found
}

// nextBeat sleeps until a multiple of the period, so that all who wait wake together.
func (t *transport) nextBeat(period time.Duration) bool {
	return wakeup.Sleep(t.log.ctx, t.untilBeat(period))
}

func (t *transport) untilBeat(period time.Duration) time.Duration {
	return period - time.Since(t.opened)%period
}
