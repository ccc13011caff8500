package local

import (
	"context"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
)

// renewInterval leaves most of a lease for riding out an election.
const renewInterval = contract.LeaseTime / 8

// KeepLeases renews the node's lease while it has agents that need one, until ctx ends.
func (m *Manager) KeepLeases(ctx context.Context) {
	for ctx.Err() == nil {
		s, changed := m.Replica.State()
		var again <-chan time.Time
		if m.needsLease(s) {
			again = time.After(renewInterval)
			m.renew(ctx)
		}
		select {
		case <-again:
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (m *Manager) needsLease(s *global.State) bool {
	for _, d := range s.Models {
		for i, slot := range d.Slots {
			if slot.Node == m.Node && d.Leased(i) {
				return true
			}
		}
	}
	return false
}

// renew dates the lease from before the request. The leader's answer proves that no agent had
// been taken from this node by then, beyond what the answer's revision shows.
func (m *Manager) renew(ctx context.Context) {
	until := time.Now().Add(contract.LeaseTime)
	ctx, cancel := context.WithTimeout(ctx, contract.LeaseTime/2)
	defer cancel()
	answer, err := m.Ask(ctx, contract.Request{Action: contract.Renew, Node: m.Node})
	if err != nil {
		return
	}
	if s, err := m.Replica.Await(ctx, answer.Version); err == nil {
		for _, d := range s.Models {
			m.Container.Lease(d, until)
		}
	}
}
