package managers

import (
	"context"
	"maps"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
)

// A Share says which of the state that is set aside a node copies.
type Share int

const (
	// InTurn is what too few live nodes have, as far as it falls to this node when all do the same.
	InTurn Share = iota
	// Scarce is all that too few live nodes have.
	Scarce
	// Everything is all that the node lacks.
	Everything
)

const (
	// spreadDelay lets the last checkpoints of a new aside reach their nodes, and is also the pause after a failure.
	spreadDelay = 5 * time.Second
	// spreadTime bounds one try to copy an aside.
	spreadTime = 5 * time.Minute
)

// spreadAsides sees that state which is set aside has its copies again, whenever the nodes that hold data have changed.
func (m *Managers) spreadAsides() {
	select {
	case <-m.cluster.ready:
	case <-m.ctx.Done():
	}
	// Done has the versions of the asides that have been seen to since the holders last changed.
	var holders map[string]string
	var done map[uint64]bool
	for m.ctx.Err() == nil {
		s, changed := m.replica.State()
		if now := holdersOf(s); done == nil || !maps.Equal(now, holders) {
			holders, done = now, map[uint64]bool{}
		}
		var due []*Aside
		listed := map[uint64]bool{}
		for _, aside := range s.Archive.Asides {
			if listed[aside.Version] = done[aside.Version]; !done[aside.Version] {
				due = append(due, aside)
			}
		}
		var delay <-chan time.Time
		if done = listed; len(due) > 0 {
			changed, delay = nil, time.After(spreadDelay)
		}
		select {
		case <-changed:
		case <-m.ctx.Done():
		case <-delay:
			if s, _ = m.replica.State(); !maps.Equal(holdersOf(s), holders) {
				holders = holdersOf(s)
				clear(done)
			}
			for _, aside := range due {
				done[aside.Version] = m.spread(aside)
			}
		}
	}
}

// spread reports whether the node has done its part for an aside.
func (m *Managers) spread(aside *Aside) bool {
	ctx, cancel := context.WithTimeout(m.ctx, spreadTime)
	defer cancel()
	if !m.Current() {
		return false
	}
	err := m.config.CopyAside(ctx, aside, InTurn)
	if err != nil {
		m.config.Log.Debug("copy state that was set aside", "error", err)
	}
	return err == nil
}

// holdersOf gives the present process of each live node that holds data.
func holdersOf(s *global.State) map[string]string {
	boots := map[string]string{}
	for name, n := range s.Nodes {
		if n.Alive && !n.Witness {
			boots[name] = n.Boot
		}
	}
	return boots
}
