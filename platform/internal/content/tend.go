package content

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A State tells a store what is in use.
type State interface {
	// Content lists every hash in use.
	Content() []string
	// Dormant lists those of them that only a rollback would need, and that may be large.
	Dormant() []string
	// Current reports whether the node follows its cluster, so that Content leaves nothing out.
	Current() bool
	// Changed returns a channel that is closed when Content may have changed.
	Changed() <-chan struct{}
}

const (
	tendInterval = time.Minute
	retryPause   = 2 * time.Second
)

// Tend collects what the state does not name and fetches what it does, until ctx ends.
func (s *Store) Tend(ctx context.Context, state State) {
	for pause, warned := retryPause, false; ; {
		changed := state.Changed()
		trouble := s.collect(state) // not after fetching, which may outlast the grace of what has come meanwhile
		if !s.relay {
			trouble = errors.Join(trouble, s.CatchUp(ctx, state))
		}
		wait := tendInterval
		if trouble == nil {
			pause, warned = retryPause, false
		} else {
			changed, wait, pause = nil, pause, min(2*pause, tendInterval)
		}
		if trouble != nil && pause == tendInterval && !warned && ctx.Err() == nil {
			warned = true
			s.log.Warn("cannot keep this node's copies of models' files up to date", "error", trouble)
		}
		select {
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

func (s *Store) collect(state State) error {
	current := state.Current()
	var used []string
	if !s.relay {
		used = state.Content()
	}
	s.folder.use(used)
	if !current {
		return nil
	}
	if err := s.folder.collect(); err != nil {
		return fmt.Errorf("remove what is no longer used: %w", err)
	}
	return nil
}

// CatchUp fetches what the state names. Dormant content comes last, and only while the disk has ample room.
// The error is [ErrMissing] only if nothing else has gone wrong.
func (s *Store) CatchUp(ctx context.Context, state State) (trouble error) {
	missing := s.folder.lacks(state.Content())
	if len(missing) == 0 {
		return nil
	}
	dormant := map[string]bool{}
	for _, hash := range state.Dormant() {
		dormant[hash] = true
	}
	first := slices.DeleteFunc(slices.Clone(missing), func(hash string) bool { return dormant[hash] })
	last := slices.DeleteFunc(missing, func(hash string) bool { return !dormant[hash] })
	for _, hash := range slices.Concat(first, last) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if dormant[hash] && s.folder.hasLessRoomThan(ampleRoom) {
			if !s.cramped.Swap(true) {
				s.log.Warn("the disk is short of room, so this node leaves the tables and plugins of earlier revisions to the others", "needs_mib", ampleRoom>>20)
			}
			break
		}
		if err := s.Fetch(ctx, hash); err != nil && (trouble == nil || errors.Is(trouble, ErrMissing)) {
			trouble = err
		}
	}
	return trouble
}
