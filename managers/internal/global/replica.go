package global

import (
	"context"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// A Replica is one node's copy of the state.
type Replica struct {
	// Events, unless nil, is given those of each new state, so that it misses none of a command. It must not block.
	Events func([]contract.Event)

	mu sync.Mutex
	// logged is what the node's own log has led to. State is that, or a later one which the node has been told.
	logged, state *State
	changed       chan struct{}
	halted        error
	// expected are the edits that this node has proposed, and that have yet to come back through the log.
	expected map[string]*contract.Edit
}

// NewReplica returns the state before any command.
func NewReplica() *Replica {
	s := &State{}
	return &Replica{logged: s, state: s, changed: make(chan struct{})}
}

// State returns the present state, and a channel that is closed when it is replaced.
func (r *Replica) State() (*State, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state, r.changed
}

// Logged returns the state that belongs in a snapshot of the node's log.
func (r *Replica) Logged() *State {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logged
}

// Await returns the first state that it sees at or after a revision.
func (r *Replica) Await(ctx context.Context, revision uint64) (*State, error) {
	for {
		s, changed := r.State()
		if s.Revision >= revision {
			return s, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Apply carries out a committed command. It reads no clock and does no I/O.
func (r *Replica) Apply(c *Command) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, edit := range c.Edits {
		edit.Share(r.expected[name])
	}
	next, err := r.logged.apply(c)
	if err == nil {
		r.log(next)
	}
	return err
}

func (r *Replica) expect(edits map[string]*contract.Edit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expected = edits
}

// Restore replaces the state with that of a snapshot.
func (r *Replica) Restore(s *State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.halted = nil
	r.log(s)
}

// Tell gives the replica a committed state that its own log may not have reached.
func (r *Replica) Tell(s *State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.halted == nil && s.Revision > r.state.Revision {
		r.replace(s)
	}
}

// Halt notes why the state will stay as it is, until a snapshot replaces it. It counts as a change.
func (r *Replica) Halt(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.halted = cause
	r.replace(r.state)
}

// Halted returns what [Replica.Halt] was told, or nil while the replica follows its cluster.
func (r *Replica) Halted() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.halted
}

func (r *Replica) log(s *State) {
	if r.state == r.logged || s.Revision >= r.state.Revision {
		r.replace(s)
	}
	r.logged = s
}

func (r *Replica) replace(s *State) {
	if r.Events != nil {
		r.Events(s.Events)
	}
	r.state = s
	close(r.changed)
	r.changed = make(chan struct{})
}
