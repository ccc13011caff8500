package node

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

const (
	// asideRoom bounds the bytes that a node holds of state that was set aside, beside the latest.
	asideRoom = 256 << 20
	// revisionRoom bounds the bytes that it holds of the tables and plugins of earlier revisions.
	revisionRoom = 2 << 30
	// asideInterval is how often it looks for any whose time is over.
	asideInterval = time.Minute
)

// tendAsides has revisions and state that was set aside forgotten when they are too old or too large, until ctx ends.
func (n *Node) tendAsides(ctx context.Context) {
	// An aside is measured once a later one has come, and so after its last records have.
	sizes := map[uint64]int{}
	for ticks := time.Tick(asideInterval); ; {
		changed, inventory, measured := n.managers.Changed(), n.managers.Inventory(), map[uint64]bool{}
		err := n.managers.Expire(ctx, asideRoom, func(aside *managers.Aside) int {
			if _, known := sizes[aside.Version]; !known && !n.Witness() {
				sizes[aside.Version] = n.container.SizeOf(aside)
			}
			measured[aside.Version] = true
			return sizes[aside.Version]
		})
		maps.DeleteFunc(sizes, func(version uint64, _ int) bool { return !measured[version] })
		if err = errors.Join(err, n.managers.ForgetRevisions(ctx, revisionRoom, n.content.Size)); err != nil {
			n.config.Log.Debug("forget revisions, or state that was set aside", "error", err)
			changed = nil // the next tick is soon enough
		}
		if n.cluster == nil { // a cluster's managers do so with each state that they save
			if err := n.container.Retain(inventory); err != nil {
				n.config.Log.Error("update the data folder", "error", err)
			}
		}
		select {
		case <-changed:
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}
