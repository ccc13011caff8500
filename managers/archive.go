package managers

import (
	"context"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
)

// AsideTime is how long state that has been set aside is kept.
const AsideTime = contract.AsideTime

type (
	// An Archive holds what it takes to undo changes.
	Archive = contract.Archive
	// A Revision is one apply or rollback of a model.
	Revision = contract.Revision
	// An Aside lists the state that one change has taken away from a run.
	Aside = contract.Aside
	// A KeptAgent is one agent of an aside.
	KeptAgent = contract.KeptAgent
	// Kept is an agent in an aside.
	Kept = contract.Kept
	// An Origin names an agent's state through all renames and rollbacks.
	Origin = contract.Origin
	// An Inventory lists all whose checkpoints and outboxes the nodes must keep.
	Inventory = contract.Inventory
	// A Legacy is what a single node's process leaves to the next one of a model.
	Legacy = contract.Legacy
	// A Succession is a change of a model, as [Archive.Trace] needs to know it.
	Succession = contract.Succession
	// A Descent says where the agents of a model get their state from.
	Descent = contract.Descent
)

// Archive returns what this node knows of the revisions and asides, and the revision of the state that has them.
func (m *Managers) Archive() (archive *Archive, version uint64) {
	s := m.state()
	return &s.Archive, s.Revision
}

// Inventory lists all whose checkpoints and outboxes this node must keep.
func (m *Managers) Inventory() Inventory { return m.state().Inventory() }

// Legacy returns what a single node's next process needs of a model, which may have been stopped.
func (m *Managers) Legacy(model string) *Legacy { return m.state().Legacy(model) }

// Expire has the cluster forget the asides whose time is over, and the oldest of those that do not fit in a room on this node.
func (m *Managers) Expire(ctx context.Context, room int, size func(*Aside) int) error {
	archive, now := &m.state().Archive, m.config.Now()
	req := Request{Action: contract.Expire, Node: m.config.Self.Name, Asides: archive.Excess(now, room, size)}
	if len(archive.Overdue(now, req.Asides, req.Node)) == 0 {
		return nil
	}
	_, err := m.Request(ctx, req)
	return err
}

// ForgetRevisions has the cluster forget the oldest revisions, whose tables and plugins do not fit in a room on this node.
func (m *Managers) ForgetRevisions(ctx context.Context, room int64, size func(hash string) int64) error {
	excess := m.state().ExcessRevisions(room, size)
	if len(excess) == 0 || !m.Current() {
		return nil
	}
	_, err := m.Request(ctx, Request{Action: contract.Expire, Node: m.config.Self.Name, Revisions: excess})
	return err
}

// ListNames lists the first of some names, for a note.
func ListNames(names []string) string { return contract.ListNames(names) }
