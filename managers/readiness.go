package managers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
)

const (
	// secureTime bounds one try to get the copies back. The pause before the next doubles up to securePause.
	secureTime  = 30 * time.Second
	securePause = 2 * time.Second
)

var errUncopied = errors.New("it does not hold its copies of the other nodes' state yet")

// Unready tells why another node should not be stopped yet, as far as this one is concerned.
func (m *Managers) Unready() error {
	c := m.cluster
	switch {
	case c == nil:
		return nil
	case c.leaving.Load():
		return errors.New("it is shutting down")
	case m.replica.Halted() != nil:
		return errors.New("it " + stoppedFollowing)
	case m.Leader() == "":
		return errors.New(m.leaderless())
	case !m.caughtUp():
		return errors.New("it has not caught up with its cluster")
	}
	if uncopied := c.uncopied.Load(); uncopied != nil {
		return *uncopied
	}
	if n := m.state().Nodes[m.config.Self.Name]; !n.Ready() || n.Starting || n.Behind != 0 {
		return errUncopied
	}
	return nil
}

// keepCopies gets the node its copies after its start, and again whenever the cluster has given it up.
func (m *Managers) keepCopies() {
	c := m.cluster
	select {
	case <-c.ready:
	case <-m.ctx.Done():
	}
	for pause := retryPause; m.ctx.Err() == nil; {
		s, changed := m.replica.State()
		var again <-chan time.Time
		if n := s.Nodes[m.config.Self.Name]; n != nil && (!n.Alive || n.Starting || n.Behind != 0) {
			c.uncopied.CompareAndSwap(nil, &errUncopied)
		}
		if n := s.Nodes[m.config.Self.Name]; n.Ready() && c.uncopied.Load() != nil {
			if err := m.regainCopies(s, n); err != nil {
				c.uncopied.Store(new(fmt.Errorf("%w: %w", errUncopied, err)))
				changed, again, pause = nil, time.After(pause), min(2*pause, securePause)
			} else {
				c.uncopied.Store(nil)
				pause = retryPause
			}
		}
		select {
		case <-changed:
		case <-again:
		case <-m.ctx.Done():
		}
	}
}

// regainCopies makes one try to get the node ready as of a state, and tells the leader if it is.
func (m *Managers) regainCopies(s *global.State, self *Node) error {
	ctx, cancel := context.WithTimeout(m.ctx, secureTime)
	defer cancel()
	if err := m.local.Reach(ctx, s.Revision); err != nil {
		return err
	}
	if !self.Witness {
		if err := m.askForCopies(ctx, s, self); err != nil {
			return err
		}
	}
	if !self.Starting && self.Behind == 0 {
		return nil
	}
	change, err := m.Request(ctx, Request{Action: contract.CatchUp, Node: self.Name, Version: self.DiedAt})
	if err == nil {
		err = m.local.Reach(ctx, change.Version)
	}
	return err
}

// askForCopies has each live node secure its state anew, once it knows that this one is alive. That needs no node
// to be ready, so nodes that start together do not wait for each other in a circle.
func (m *Managers) askForCopies(ctx context.Context, s *global.State, self *Node) error {
	if stranded := s.Stranded(); stranded != nil {
		return errors.New(global.ExplainStranded(stranded[0]))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Nodes)) {
		if n := s.Nodes[name]; n.Alive && !n.Witness && n != self {
			if _, err := m.post.Request(ctx, name, self.Name, name, &Request{Action: contract.Secure, Node: self.Name, Version: s.Revision}); err != nil {
				return fmt.Errorf("node %s: %w", name, err)
			}
		}
	}
	// The nodes have just answered, so content that none of them gives is really missing.
	if err := m.config.Fetch(ctx); err != nil {
		return err
	}
	share := Scarce
	if self.Behind != 0 {
		share = Everything
	}
	for _, aside := range s.Archive.Asides { // no checkpoint brings these
		if err := m.config.CopyAside(ctx, aside, share); err != nil {
			return err
		}
	}
	return nil
}

// secureFor answers [contract.Secure].
func (m *Managers) secureFor(ctx context.Context, requester string) error {
	if !slices.Contains(m.Peers().Alive, requester) {
		return fmt.Errorf("it has not heard from node %s yet", requester)
	}
	return m.config.Secure(ctx)
}
