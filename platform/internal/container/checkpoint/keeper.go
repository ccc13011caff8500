// Package checkpoint keeps the state of a node's agents: in the store, on its disk, and in copies on other nodes.
//
// Each checkpoint of a run holds a record for each agent. Once it is secured, the samples that it covers are
// acknowledged, and their producers may forget them.
package checkpoint

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/lease"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/lapses"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// Config holds what a keeper needs.
type Config struct {
	Node  string
	Store *storage.Store
	// Persist, unless nil, saves the store's checkpoints to disk.
	Persist func() error
	// Cluster is nil on a single machine, and needs Persist otherwise.
	Cluster *Cluster
	Log     *slog.Logger
}

// A Cluster is how a keeper reaches other nodes.
type Cluster struct {
	Mesh  *mesh.Mesh
	Peers func() managers.Peers
	// Led tells whether this node knows of a leader.
	Led func() bool
	// Deployment returns what this node knows of a model, or nil. It is current if the node has had the
	// cluster's state since it started.
	Deployment func(model string) (d *managers.Deployment, current bool)
	// Busy tells whether this node has any run.
	Busy func() bool
	// Outboxes take their part of a backup that is restored. They are nil on a node without any.
	Outboxes Outboxes
	// Release returns once this node runs none of some agents at an earlier epoch than the given one, with
	// the leases that it has given up.
	Release func(ctx context.Context, run string, epochs map[string]uint64) (map[string]lease.Release, error)
	// Trails returns the lapses of some agents that this node knows of.
	Trails func(run string, epochs map[string]uint64) []lapses.Trail
}

// A Keeper looks after the checkpoints of all runs on a node. It is safe for concurrent use.
type Keeper struct {
	config   Config
	shelf    *shelf
	saver    saver
	claims   claims
	reserved reservations
	// These count checkpoints.
	secured, unsecured atomic.Uint64
}

// New returns a keeper, which answers other nodes from then on. One without a store can only collect their records.
func New(config Config) *Keeper {
	k := &Keeper{config: config, shelf: newShelf(config.Store)}
	k.saver.persist, k.saver.log = config.Persist, config.Log
	if config.Cluster != nil && config.Store != nil {
		copyService.Handle(config.Cluster.Mesh, k.serveCopy)
		depositService.Handle(config.Cluster.Mesh, k.serveDeposit)
		fetchService.Handle(config.Cluster.Mesh, k.serveFetch)
		collectService.HandleStream(config.Cluster.Mesh, k.serveCollect)
	}
	return k
}

// Remove forgets all that the store has of a run, on disk too.
func (k *Keeper) Remove(run string) error {
	if err := k.shelf.remove(run); err != nil || k.config.Persist == nil {
		return err
	}
	return k.saver.begin().wait()
}

// Retain forgets the runs that are not wanted.
func (k *Keeper) Retain(wanted func(run string) bool) error {
	k.claims.retain(wanted)
	return k.shelf.retain(func(run string) bool { return wanted(run) || k.reserved.has(run) })
}

// Counts returns how many checkpoints have been secured since the node started, and how many could not be.
func (k *Keeper) Counts() (secured, unsecured uint64) { return k.secured.Load(), k.unsecured.Load() }

// DiskTrouble says why checkpoints do not reach the disk, if they do not.
func (k *Keeper) DiskTrouble() error { return k.saver.health.Trouble() }

// Close waits for the disk.
func (k *Keeper) Close() { k.saver.close() }
