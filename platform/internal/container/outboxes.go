package container

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/boxes"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes"
)

// pinTime bounds how long a backup keeps outboxes from making room, should its reader stall.
const pinTime = 10 * time.Minute

func (c *Container) pinOutboxes(ctx context.Context) (unpin func()) {
	if c.node.outboxes == nil {
		return func() {}
	}
	unpin = c.node.outboxes.Pin(ctx)
	overdue := time.AfterFunc(pinTime, unpin)
	context.AfterFunc(ctx, func() { overdue.Stop() })
	return unpin
}

// An OutboxCut is the messages that wait in outboxes, for a backup.
type OutboxCut struct {
	store *outboxes.Store
	// keys are this node's, and saved are the same as a cluster has them.
	keys, saved []outboxes.Key
	clustered   bool
	began       time.Time
	unpin       func()
}

// OpenOutboxCut has this node keep all entries of outboxes, until they have been exported or ctx ends.
func (c *Container) OpenOutboxCut(ctx context.Context, inventory managers.Inventory) *OutboxCut {
	cut := &OutboxCut{store: c.node.outboxes, clustered: c.node.Cluster != nil, began: time.Now(), unpin: c.pinOutboxes(ctx)}
	if cut.store != nil {
		cut.saved = boxes.Keys(inventory, true)
		if cut.keys = cut.saved; !cut.clustered {
			cut.keys = boxes.Keys(inventory, false)
		}
	}
	return cut
}

// Gather copies to this node what the others hold. Call it once the agents' records have been taken.
func (c *OutboxCut) Gather(ctx context.Context) error {
	if c.store == nil || !c.clustered {
		return nil
	}
	if err := c.store.Copy(ctx, c.keys, func([]string) bool { return true }); err != nil {
		return fmt.Errorf("copy the outboxes: %w", err)
	}
	return nil
}

// Export passes on the entries in portions, each with the run that its outbox is of.
func (c *OutboxCut) Export(each func(run string, portion []byte) error) error {
	defer c.unpin()
	done := map[outboxes.Key]bool{}
	for i, as := range c.saved {
		if done[as] { // an heir's is listed with its aside too
			continue
		}
		err := c.store.Export(c.keys[i], as, func(portion []byte) error {
			done[as] = true
			return each(as.Run, portion)
		})
		if err != nil {
			return err
		}
	}
	if len(c.saved) > 0 && time.Since(c.began) >= pinTime {
		return errors.New("the outboxes could not be kept as they were for so long")
	}
	return nil
}

// DepositOutboxes is [checkpoint.Keeper.DepositOutboxes].
func (c *Container) DepositOutboxes(ctx context.Context, run string, portion []byte) error {
	return c.node.checkpoints.DepositOutboxes(ctx, run, portion)
}
