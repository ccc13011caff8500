package container

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

const (
	// copyTime bounds the copying of a checkpoint to another node.
	copyTime = 2 * time.Second
	// handoverTime bounds the wait for an agent's last owner, whose step may take its timeout.
	handoverTime = 15 * time.Second
	// heirTime bounds how long an agent that has been moved steps on until its new owner asks for it.
	heirTime     = 50 * time.Millisecond
	refetchPause = 100 * time.Millisecond
)

// A Cluster is how a container reaches other nodes.
type Cluster struct {
	Mesh *mesh.Mesh
	// Peers returns the other nodes that are alive, in order, and how many others there are.
	Peers func() (alive []string, all int)
	// Led tells whether this node knows of a leader.
	Led func() bool
	// Offer, unless nil, searches for a peer that will run some tasks.
	Offer func(context.Context, managers.TaskOffer) (managers.Taker, bool)
	// Locate finds an agent of another model: its run, and its node.
	Locate func(model, agent string) (run, node string, ok bool)
}

var (
	copyService  = mesh.Service[checkpointCopy, copyAnswer]("checkpoint.copy")
	fetchService = mesh.Service[fetchRequest, fetchAnswer]("checkpoint.fetch")
)

type checkpointCopy struct {
	Run string
	// Records have no data in the pieces that the node should have.
	Records []storage.Bundle
}

type copyAnswer struct {
	// Saved says that the copy is on disk. One in memory serves for failover too.
	Saved bool
	// Deposed is as in [errDeposed].
	Deposed bool
	// Lacks lists the pieces for want of which the node has taken none of the records.
	Lacks pieceSet
}

type fetchRequest struct {
	Run string
	// Epochs names the agents, with the epochs at which the asking node is to run them.
	Epochs map[string]uint64
}

type fetchAnswer struct {
	Records []storage.Bundle
	// Released holds the leased agents that the node has run and stopped.
	Released map[string]release
}

// A release ends an epoch. Fence is how much longer its own predecessor's lease might last.
type release struct {
	Epoch uint64
	Fence time.Duration
}

func (c *Container) serveCluster() {
	copyService.Handle(c.Cluster.Mesh, c.serveCopy)
	fetchService.Handle(c.Cluster.Mesh, c.serveFetch)
	c.Cluster.Mesh.Handle(linkService, c.serveLink)
}

func (c *Container) serveCopy(ctx context.Context, copied checkpointCopy) (copyAnswer, error) {
	if lacks, err := c.keepNewest(copied.Run, copied.Records); err != nil || len(lacks) > 0 {
		return copyAnswer{Lacks: lacks}, err
	}
	unsaved := c.saver.await(c.saver.begin()) // this node reports its own disk
	if c.wasRemoved(copied.Run) {             // other nodes take their last checkpoints as they hear of the removal
		return copyAnswer{}, c.Remove(ctx, copied.Run)
	}
	return copyAnswer{Saved: unsaved == nil, Deposed: c.claims.deposed(copied.Run, copied.Records)}, nil
}

// keepNewest stores the records that are newer than those in the store, unless it lacks pieces of any.
func (c *Container) keepNewest(run string, records []storage.Bundle) (lacks pieceSet, err error) {
	c.keeping.Lock()
	defer c.keeping.Unlock()
	newer, lacks := make([]storage.Bundle, 0, len(records)), pieceSet{}
	for _, rec := range records {
		if held, err := c.Store.Bundle(run, rec.Name); err != nil || replaces(rec, held) {
			complete(rec.Pieces, held.Pieces, lacks)
			newer = append(newer, rec)
		}
	}
	if len(lacks) > 0 {
		return lacks, nil
	}
	return nil, c.Store.PutBundles(run, newer)
}

// Retain implements [managers.Container].
func (c *Container) Retain(ids []string) error {
	c.claims.retain(ids)
	runs, err := c.Store.Runs()
	for _, id := range runs {
		if !slices.Contains(ids, id) && c.run(id) == nil {
			err = errors.Join(err, c.Store.Forget(id))
		}
	}
	return errors.Join(err, c.retainOutboxes(ids), c.rest())
}

// copiesAmong returns how many of some other nodes get a copy: as many as the cluster can lose.
func copiesAmong(others int) int {
	if others >= 4 {
		return 2
	}
	return min(others, 1)
}

// copyOut sends a checkpoint to the next nodes by name, and reports whether it is on a disk of theirs.
func (r *run) copyOut(c *draft) (saved bool, err error) {
	alive, all := r.c.Cluster.Peers()
	wanted := copiesAmong(all)
	next, _ := slices.BinarySearch(alive, r.c.Node)
	errs := make([]error, min(wanted, len(alive)))
	var onDisk atomic.Bool
	var copying sync.WaitGroup
	for i := range errs {
		copying.Go(func() {
			node := alive[(next+i)%len(alive)]
			call := copier(func(ctx context.Context, copied checkpointCopy) (copyAnswer, error) {
				return copyService.Call(ctx, r.c.Cluster.Mesh, node, copied)
			})
			if answer, err := call.send(r.info.ID, c); err != nil {
				errs[i] = fmt.Errorf("copy it to node %s: %w", node, err)
			} else if answer.Deposed {
				errs[i] = errDeposed
			} else if answer.Saved {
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

// fetch brings the newest checkpoints of arriving agents into the store, from whichever live nodes
// have them. A node that still runs one answers once it has stopped it.
func (r *run) fetch(ctx context.Context, d *managers.Deployment, arriving []int) error {
	req, began := fetchRequest{Run: d.ID, Epochs: map[string]uint64{}}, time.Now()
	for _, i := range arriving {
		req.Epochs[d.Model.Agents[i].Name] = d.Slots[i].Epoch
	}
	r.c.claims.note(req)
	ctx, cancel := context.WithTimeout(ctx, handoverTime)
	defer cancel()
	inherits := slices.ContainsFunc(arriving, func(i int) bool { return d.Slots[i].Prior != 0 && d.Model.Agents[i].Container == "" })
	answers, everyone, cutOff := r.c.askPeers(ctx, req)
	for inherits && cutOff && ctx.Err() == nil {
		time.Sleep(refetchPause)
		answers, everyone, cutOff = r.c.askPeers(ctx, req)
	}
	if inherits && cutOff {
		r.log.Warn("too few nodes are in reach; arriving agents may not have their latest state")
	}
	r.stored.Store(true)
	for _, answer := range answers {
		if _, err := r.c.keepNewest(d.ID, answer.Records); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, i := range arriving {
		name, slot := d.Model.Agents[i].Name, d.Slots[i]
		if !d.Leased(i) {
			continue
		}
		l := r.leaseOf(name, slot.Epoch)
		if l.settled = true; !everyone || slot.Prior != 0 {
			l.from = began.Add(managers.Fence)
		}
		for _, answer := range answers {
			if released, ok := answer.Released[name]; ok && released.Epoch == slot.Prior {
				l.from = time.Now().Add(released.Fence)
			}
		}
	}
	return nil
}

// awaitHeirs lets the agents that a deployment takes from this node step on until their new owners
// are ready to fetch them. So their pause does not depend on which node hears of the move first.
func (r *run) awaitHeirs(ctx context.Context, d *managers.Deployment) {
	ctx, cancel := context.WithTimeout(ctx, heirTime)
	defer cancel()
	for i, slot := range d.Slots {
		name := d.Model.Agents[i].Name
		r.mu.Lock()
		a := r.agents[name]
		ours := a != nil && a.driver != nil && a.slot.Epoch == slot.Prior
		r.mu.Unlock()
		if ours && slot.Node != "" && slot.Node != r.c.Node {
			r.c.claims.await(ctx, d.ID, name, slot.Epoch)
		}
	}
}

// askPeers returns the answers of the live nodes. CutOff says that all copies of a checkpoint could
// be on the silent ones, and that the cluster has not given those up.
func (c *Container) askPeers(ctx context.Context, req fetchRequest) (answers []fetchAnswer, everyone, cutOff bool) {
	peers, all := c.Cluster.Peers()
	answers = slices.Collect(maps.Values(fetchService.CallAll(ctx, c.Cluster.Mesh, peers, req)))
	silent := all - len(answers)
	return answers, silent == 0, silent > copiesAmong(all) && (len(answers) < len(peers) || !c.Cluster.Led())
}

func (c *Container) serveFetch(ctx context.Context, req fetchRequest) (fetchAnswer, error) {
	c.claims.note(req)
	answer := fetchAnswer{Released: map[string]release{}}
	if r := c.run(req.Run); r != nil {
		if err := r.awaitRelease(ctx, req.Epochs, answer.Released); err != nil {
			return answer, err
		}
	}
	for name := range req.Epochs {
		rec, err := c.Store.Bundle(req.Run, agentPrefix+name)
		if err == nil {
			answer.Records = append(answer.Records, rec)
		} else if !errors.Is(err, storage.ErrNotFound) {
			return answer, err
		}
	}
	return answer, nil
}

// awaitRelease returns once this node runs none of the agents at an earlier epoch.
func (r *run) awaitRelease(ctx context.Context, epochs map[string]uint64, released map[string]release) error {
	for {
		r.mu.Lock()
		running, changed := false, r.changed
		for name, epoch := range epochs {
			if a := r.agents[name]; a != nil && (a.driver != nil && a.slot.Epoch < epoch || a.leaving) {
				running = true
			} else if l := r.leases[name]; l != nil && l.settled && l.epoch < epoch {
				l.revoked = true // the agent may have been about to start
				released[name] = release{Epoch: l.epoch, Fence: max(time.Until(l.from), 0)}
			}
		}
		r.mu.Unlock()
		if !running {
			return nil
		}
		select {
		case <-changed:
		case <-r.ended:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
