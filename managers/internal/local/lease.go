package local

import (
	"context"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
)

// renewInterval leaves most of a lease for riding out lost messages and a busy machine.
const renewInterval = contract.LeaseTime / 8

// hastyInterval takes its place while a node is shutting down, and for hastyTime after that. A source that loses the
// last holder of its copies goes on only after the next renewal.
const hastyInterval, hastyTime = 20 * time.Millisecond, time.Second

// KeepLeases renews the node's lease while it has agents that need one, until ctx ends.
func (m *Manager) KeepLeases(ctx context.Context) {
	var hastyUntil time.Time
	for ctx.Err() == nil {
		s, changed := m.Replica.State()
		if anyLeaving(s) {
			hastyUntil = time.Now().Add(hastyTime)
		}
		var again <-chan time.Time
		if m.needsLease(s) {
			again = time.After(renewInterval)
			if time.Now().Before(hastyUntil) {
				again = time.After(hastyInterval)
			}
			m.renew(ctx)
		}
		select {
		case <-again:
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func anyLeaving(s *global.State) bool {
	for _, n := range s.Nodes {
		if n.Leaving && n.Alive {
			return true
		}
	}
	return false
}

func (m *Manager) needsLease(s *global.State) bool {
	for _, d := range s.Models {
		for i, slot := range d.Slots {
			if slot.Node == m.Node && d.Contested(i) {
				return true
			}
		}
	}
	return false
}

// renew dates the lease from before it catches up. The state then shows every agent that had been
// taken from this node by that time, and the new owner of any other waits for the lease to end.
func (m *Manager) renew(ctx context.Context) {
	until := time.Now().Add(contract.LeaseTime)
	ctx, cancel := context.WithTimeout(ctx, contract.LeaseTime/2)
	defer cancel()
	if m.CatchUp(ctx) != nil {
		return
	}
	s, _ := m.Replica.State()
	for _, d := range s.Models {
		m.Container.Lease(d, until)
	}
}
