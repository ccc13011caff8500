package container

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/storage"
)

// errDeposed says that a checkpoint holds an agent which another node has taken over. The new owner
// starts from an earlier one, so the samples that this one covers must not be acknowledged.
var errDeposed = errors.New("another node has taken over one of its agents")

// claims holds the highest epoch at which any node has asked this one for an agent's checkpoint.
type claims struct {
	mu     sync.Mutex
	epochs map[claim]uint64
	// noted, unless nil, is closed at the next note.
	noted chan struct{}
}

// A claim names a record in the store.
type claim struct{ run, record string }

// note must come before the checkpoints are read, so that a later copy finds the claim.
func (c *claims) note(req fetchRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.epochs == nil {
		c.epochs = map[claim]uint64{}
	}
	for name, epoch := range req.Epochs {
		key := claim{req.Run, agentPrefix + name}
		c.epochs[key] = max(c.epochs[key], epoch)
	}
	if c.noted != nil {
		close(c.noted)
		c.noted = nil
	}
}

// await returns once an agent has been claimed at an epoch, or ctx has ended.
func (c *claims) await(ctx context.Context, run, agent string, epoch uint64) {
	for ctx.Err() == nil {
		c.mu.Lock()
		if c.noted == nil {
			c.noted = make(chan struct{})
		}
		claimed, noted := c.epochs[claim{run, agentPrefix + agent}], c.noted
		c.mu.Unlock()
		if claimed >= epoch {
			return
		}
		select {
		case <-noted:
		case <-ctx.Done():
		}
	}
}

// deposed reports whether any of the records is from before a claim.
func (c *claims) deposed(run string, records []storage.Bundle) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(records, func(e storage.Bundle) bool {
		return len(e.Data) >= recordHeader && field(e.Data, 0) < c.epochs[claim{run, e.Name}]
	})
}

func (c *claims) retain(runs []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.epochs, func(key claim, _ uint64) bool { return !slices.Contains(runs, key.run) })
}
