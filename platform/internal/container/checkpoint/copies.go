package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

const (
	// copyTime bounds the copying of a small checkpoint to another node.
	copyTime = 2 * time.Second
	// copyRate is the number of bytes for which a copy may take one second more.
	copyRate = 2 << 20
)

var copyService = mesh.Service[checkpointCopy, copyAnswer]("checkpoint.copy")

type checkpointCopy struct {
	Run, Model string
	// Records have no data in the pieces that the node should have.
	Records []storage.Bundle
	// Unchanged stands for the records that it should have, by their names.
	Unchanged map[string]stamp
}

func (c *checkpointCopy) stamps() iter.Seq2[string, stamp] {
	return func(yield func(string, stamp) bool) {
		for i := range c.Records {
			if !yield(c.Records[i].Name, stampOf(c.Records[i].Data)) {
				return
			}
		}
		maps.All(c.Unchanged)(yield)
	}
}

type copyAnswer struct {
	// Saved says that the copy is on disk. One in memory serves for failover too.
	Saved bool
	// Deposed is as in [errDeposed].
	Deposed bool
	Lacks   shortfall
}

func (k *Keeper) serveCopy(_ context.Context, copied checkpointCopy) (copyAnswer, error) {
	if d, _ := k.config.Cluster.Deployment(copied.Model); k.claims.failedOver(&copied, d) {
		return copyAnswer{Deposed: true}, nil
	}
	if lacks, err := k.shelf.putCopies(copied.Run, copied.Records, copied.Unchanged); err != nil || lacks.any() {
		return copyAnswer{Lacks: lacks}, err
	}
	unsaved := k.saver.await(k.saver.begin()) // this node reports its own disk
	// Until it has caught up after a restart, a node cannot tell whether an agent was claimed before.
	d, current := k.config.Cluster.Deployment(copied.Model)
	return copyAnswer{Saved: unsaved == nil, Deposed: !current || k.claims.deposed(&copied, d)}, nil
}

// copyOut sends a checkpoint to the next nodes by name, and reports whether it is on a disk of theirs.
func (r *Run) copyOut(p *Pending) (saved bool, err error) {
	cluster := r.keeper.config.Cluster
	peers := cluster.Peers()
	alive, wanted := peers.Alive, min(peers.Copies, peers.All-peers.GivenUp)
	next, _ := slices.BinarySearch(alive, r.keeper.config.Node)
	errs := make([]error, min(wanted, len(alive)))
	var onDisk atomic.Bool
	var copying sync.WaitGroup
	for i := range errs {
		copying.Go(func() {
			node := alive[(next+i)%len(alive)]
			answer, err := p.send(func(ctx context.Context, copied checkpointCopy) (copyAnswer, error) {
				copied.Run, copied.Model = r.info.ID, r.info.Model
				return copyService.Call(ctx, cluster.Mesh, node, copied)
			})
			switch {
			case err != nil:
				errs[i] = fmt.Errorf("copy it to node %s: %w", node, err)
			case answer.Deposed:
				errs[i] = errDeposed
			case answer.Saved:
				onDisk.Store(true)
			}
		})
	}
	copying.Wait()
	if len(errs) < wanted {
		return onDisk.Load(), errors.New("too few other nodes are in reach to hold its copies")
	}
	return onDisk.Load(), errors.Join(errs...)
}

// send gives a node what has changed in a checkpoint, and then again with all that it turns out to lack.
func (p *Pending) send(call func(context.Context, checkpointCopy) (copyAnswer, error)) (copyAnswer, error) {
	wanted := shortfall{Pieces: maps.Clone(p.fresh)}
	// The unchanged records may have pieces that the node lacks too, so it can take three tries.
	for range 3 {
		copied, size := p.copyWith(wanted)
		ctx, cancel := context.WithTimeout(context.Background(), copyTime+time.Duration(size)*time.Second/copyRate)
		answer, err := call(ctx, copied)
		cancel()
		if err != nil || !answer.Lacks.any() {
			return answer, err
		}
		maps.Copy(wanted.Pieces, answer.Lacks.Pieces)
		wanted.Records = wanted.Records || answer.Lacks.Records
	}
	return copyAnswer{}, errors.New("it has lost parts of the checkpoint meanwhile")
}

// copyWith leaves out the unchanged records and the data of pieces, unless they are wanted.
func (p *Pending) copyWith(wanted shortfall) (copied checkpointCopy, size int) {
	copied.Records, copied.Unchanged = make([]storage.Bundle, 0, len(p.records)), map[string]stamp{}
	for i, rec := range p.records {
		if !p.changed[i] && !wanted.Records {
			copied.Unchanged[rec.Name] = stampOf(rec.Data)
			continue
		}
		rec.Pieces = slices.Clone(rec.Pieces)
		for j := range rec.Pieces {
			if !wanted.Pieces[rec.Pieces[j].ID] {
				rec.Pieces[j].Data = nil
			}
			size += len(rec.Pieces[j].Data)
		}
		copied.Records, size = append(copied.Records, rec), size+len(rec.Data)
	}
	return copied, size
}
