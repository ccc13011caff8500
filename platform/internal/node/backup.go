package node

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/backup"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/timekeeper"
)

// serveBackups lets other nodes back up this one's agents, and makes the node ready for a restore.
func (n *Node) serveBackups() {
	backup.Serve(n.cluster.mesh, n.openPart)
	n.restorer = &backup.Target{
		Managers: n.managers, Content: n.content, Shelves: n.container, Disk: n.config.Disk, DataDir: n.config.DataDir,
		Clock: n.time.Clock, Pin: n.cluster.Key.APIPin(), Reach: n.reach, FindFiles: n.findFiles,
	}
	n.restorer.Tidy()
}

func (n *Node) openPart(ctx context.Context, run string, version uint64) (backup.Part, error) {
	return n.container.OpenCut(ctx, run, version)
}

func (n *Node) opener(node string) backup.Opener {
	switch peers := n.managers.Peers(); {
	case node == n.config.Name:
		return n.openPart
	case slices.Contains(peers.Alive, node), slices.Contains(peers.Missed, node):
		return backup.Remote(n.cluster.mesh, node)
	}
	return nil
}

func (n *Node) refuseAsWitness() error {
	if !n.Witness() {
		return nil
	}
	return managers.Wrong.Errorf("node %s is a witness, and handles no agent's state; ask one of %s", n.config.Name, strings.Join(n.managers.Peers().Alive, ", "))
}

// Backup writes a backup of the whole cluster, whose key has the given pin. It calls begin once it has all that
// is likely to fail, and writes to the result.
func (n *Node) Backup(ctx context.Context, pin key.Pin, begin func() io.Writer) error {
	if err := n.refuseAsWitness(); err != nil {
		return err
	}
	source := &backup.Source{
		Managers: n.managers, Content: n.content, Clock: n.time.Clock, Pin: pin, Opener: n.opener, Collect: n.container.Collect,
		Events: n.CommandEvents,
		Outboxes: func(ctx context.Context, inventory managers.Inventory) backup.Outboxes {
			return n.container.OpenOutboxCut(ctx, inventory)
		},
	}
	taken, err := source.Take(ctx)
	if err != nil {
		return err
	}
	defer taken.Close()
	n.recordCommand(ctx, managers.Event{Kind: managers.EventBackup, Node: n.config.Name})
	return taken.Write(ctx, begin())
}

// Restore loads a backup into the cluster, which must be empty.
func (n *Node) Restore(ctx context.Context, from io.Reader) (backup.Summary, error) {
	if n.cluster == nil {
		return backup.Summary{}, managers.Wrong.Errorf("this is a run on one machine; a backup is restored into an empty cluster, such as one new `platform node --bootstrap`")
	}
	if err := n.refuseAsWitness(); err != nil {
		return backup.Summary{}, err
	}
	return n.restorer.Restore(ctx, from)
}

// reach returns once the clocks of all live nodes have reached a time. A clock that is far behind leaps, and otherwise it waits.
func (n *Node) reach(ctx context.Context, now int64) error {
	question := timekeeper.Question{Running: now}
	answers := clockService.CallAll(ctx, n.cluster.mesh, n.managers.Others(), question)
	answers[n.config.Name], _ = n.time.Answer(ctx, question) // it cannot fail
	var wait time.Duration
	for node, answer := range answers {
		if !answer.Aligned {
			return fmt.Errorf("node %s is still joining", node)
		}
		wait = max(wait, time.Duration(now-answer.Now))
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
