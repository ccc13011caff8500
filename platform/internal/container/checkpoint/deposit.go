package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// A restore puts a backup's records on the shelves before the cluster's state names their runs. The agents then fetch
// them as after a failover.

// reservationTime is how long a node keeps such records after it has last heard of the restore.
const reservationTime = 10 * time.Minute

var depositService = mesh.Service[deposit, depositAnswer]("checkpoint.deposit")

type deposit struct {
	// Clear names runs to reserve, of which the node is to forget what it has.
	Clear   []string
	Run     string
	Records []storage.Bundle
	// Outboxes is a portion of the run's.
	Outboxes []byte
}

// Outboxes are those of a node.
type Outboxes interface {
	Forget(run string) error
	Import(portion []byte) error
}

type depositAnswer struct{}

// reservations are the runs that are being restored.
type reservations struct {
	mu    sync.Mutex
	runs  map[string]bool
	until time.Time
}

// renew adds runs, and gives all of them their whole time.
func (r *reservations) renew(runs ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Now().After(r.until) {
		r.runs = map[string]bool{}
	}
	for _, run := range runs {
		r.runs[run] = true
	}
	r.until = time.Now().Add(reservationTime)
}

func (r *reservations) has(run string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.runs[run] && time.Now().Before(r.until)
}

// Reserved returns the runs that are being restored.
func (k *Keeper) Reserved() []string {
	k.reserved.mu.Lock()
	defer k.reserved.mu.Unlock()
	if time.Now().After(k.reserved.until) {
		return nil
	}
	return slices.Collect(maps.Keys(k.reserved.runs))
}

// Stored returns this node's record of an agent, or [storage.ErrNotFound].
func (r *Run) Stored(a *spec.Agent, slot *managers.Slot) (storage.Bundle, error) {
	rec, err := r.keeper.shelf.get(r.info.ID, agentPrefix+a.Name)
	if err == nil && stampOf(rec.Data).Epoch < slot.Born { // it is left of an earlier agent of that name
		return rec, storage.ErrNotFound
	}
	return rec, err
}

// Reserve makes all live nodes ready for the records of runs that the cluster does not have. They forget what
// an earlier restore has left of them.
func (k *Keeper) Reserve(ctx context.Context, runs []string) error {
	return k.depositOn(ctx, k.config.Cluster.Peers().Alive, deposit{Clear: runs})
}

// Deposit puts records of a reserved run on the disks of this node and of those that hold its copies. Their agents will
// go on from the next tick, and not from the one that was due.
func (k *Keeper) Deposit(ctx context.Context, run string, records []storage.Bundle) error {
	for i := range records {
		rec, err := decodeRecord(records[i].Data)
		if err != nil {
			return err
		}
		endAbsence(rec)
		records[i].Data = encodeRecord(rec, rec.Snapshot.Append(nil))
	}
	return k.depositOn(ctx, k.holders(), deposit{Run: run, Records: records})
}

// DepositOutboxes is Deposit for a portion of a run's outboxes.
func (k *Keeper) DepositOutboxes(ctx context.Context, run string, portion []byte) error {
	return k.depositOn(ctx, k.holders(), deposit{Run: run, Outboxes: portion})
}

func (k *Keeper) holders() []string {
	peers := k.config.Cluster.Peers()
	next, _ := slices.BinarySearch(peers.Alive, k.config.Node)
	holders := slices.Concat(peers.Alive[next:], peers.Alive[:next])
	return holders[:min(len(holders), peers.Copies)]
}

func (k *Keeper) depositOn(ctx context.Context, peers []string, d deposit) error {
	failures := mesh.Gather(slices.Values(append(slices.Clone(peers), k.config.Node)), func(node string) (failure, _ error) {
		if node == k.config.Node {
			_, failure = k.serveDeposit(ctx, d)
		} else {
			_, failure = depositService.Call(ctx, k.config.Cluster.Mesh, node, d)
		}
		return failure, nil
	})
	for _, node := range slices.Sorted(maps.Keys(failures)) {
		if failures[node] != nil {
			return fmt.Errorf("store the agents' state on node %s: %w", node, failures[node])
		}
	}
	return nil
}

func (k *Keeper) serveDeposit(_ context.Context, d deposit) (depositAnswer, error) {
	if k.config.Cluster.Busy() {
		return depositAnswer{}, errors.New("it runs a model")
	}
	k.reserved.renew(d.Clear...)
	outboxes := k.config.Cluster.Outboxes
	for _, run := range d.Clear {
		if err := k.shelf.remove(run); err != nil {
			return depositAnswer{}, err
		}
		k.shelf.admit(run)
		if outboxes == nil {
			continue
		}
		if err := outboxes.Forget(run); err != nil {
			return depositAnswer{}, err
		}
	}
	if len(d.Records)+len(d.Outboxes) == 0 {
		return depositAnswer{}, nil
	}
	if !k.reserved.has(d.Run) {
		return depositAnswer{}, errors.New("it has restarted meanwhile")
	}
	if len(d.Outboxes) > 0 && outboxes != nil {
		return depositAnswer{}, outboxes.Import(d.Outboxes)
	}
	for records := d.Records; len(records) > 0; {
		// The shelf tells apart agents that have had the same name, if they come one after the other.
		n, names := 0, map[string]bool{}
		for ; n < len(records) && !names[records[n].Name]; n++ {
			names[records[n].Name] = true
		}
		if _, err := k.shelf.putCopies(d.Run, records[:n], nil); err != nil {
			return depositAnswer{}, err
		}
		records = records[n:]
	}
	return depositAnswer{}, k.saver.begin().wait()
}
