package container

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
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/boxes"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container/checkpoint"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes"
)

// A Collection holds the newest records that the nodes in reach have of some agents.
type Collection = checkpoint.Collection

// Collect gathers the records of an aside's agents from all nodes in reach, and disturbs none that are running.
func (c *Container) Collect(ctx context.Context, aside *managers.Aside) (*Collection, error) {
	return c.node.checkpoints.Collect(ctx, aside)
}

// Survey is like Collect, but only finds out which records there are.
func (c *Container) Survey(ctx context.Context, aside *managers.Aside) (*Collection, error) {
	return c.node.checkpoints.Survey(ctx, aside)
}

// RecordedClasses is [checkpoint.Keeper.Classes].
func (c *Container) RecordedClasses(run string) (classes map[string]string, latest uint64, err error) {
	return c.node.checkpoints.Classes(run)
}

// SizeOf returns the bytes that this node holds for an aside, in records and outboxes.
func (c *Container) SizeOf(aside *managers.Aside) int {
	size := c.node.checkpoints.SizeOf(aside)
	if c.node.outboxes != nil {
		for _, key := range boxes.KeptKeys(aside, c.node.Cluster != nil) {
			size += c.node.outboxes.Size(key)
		}
	}
	return size
}

func (n *node) inventory() managers.Inventory {
	if n.Inventory == nil {
		return managers.Inventory{}
	}
	return n.Inventory()
}

// keptRuns returns the runs that an inventory needs the checkpoints of, and those that it needs the outboxes of. An
// heir's outbox is of the run in which its state began.
func keptRuns(inventory managers.Inventory) (records, outboxes map[string]bool) {
	records, outboxes = map[string]bool{}, map[string]bool{}
	note := func(origin managers.Origin) {
		if origin != "" {
			run, _, _ := origin.Split()
			outboxes[run] = true
		}
	}
	for _, d := range inventory.Deployments {
		records[d.ID] = true
		for i := range d.Slots {
			note(d.Slots[i].Origin)
		}
	}
	for _, aside := range inventory.Asides {
		records[aside.Run] = true
		for i := range aside.Agents {
			note(aside.Agents[i].Origin)
		}
	}
	maps.Copy(outboxes, records)
	return records, outboxes
}

// forget removes what this node has of a run that has been removed, but for what is set aside.
func (n *node) forget(id string) (err error) {
	inventory := n.inventory()
	inventory.Deployments = slices.DeleteFunc(inventory.Deployments, func(d *managers.Deployment) bool { return d.ID == id })
	records, outboxes := keptRuns(inventory)
	if records[id] {
		err = n.Store.ForgetValues(id)
	} else {
		err = n.checkpoints.Remove(id)
	}
	if n.outboxes != nil && !outboxes[id] {
		err = errors.Join(err, n.outboxes.Forget(id))
	}
	return err
}

// Retain implements [managers.Container]. A single node keeps all runs that a later process may resume.
func (c *Container) Retain(inventory managers.Inventory) error {
	n := c.node
	if n.Store == nil {
		return nil
	}
	records, boxed := keptRuns(inventory)
	err := c.sweeper.sweep(n, inventory, boxed)
	if n.Cluster == nil {
		return errors.Join(err, c.sweeper.forgetEnded(n, inventory, records))
	}
	err = errors.Join(err, n.checkpoints.Retain(func(id string) bool { return records[id] || c.run(id) != nil }))
	if n.outboxes != nil {
		c.mu.Lock()
		wanted := slices.AppendSeq(slices.Collect(maps.Keys(boxed)), maps.Keys(c.runs))
		c.mu.Unlock()
		err = errors.Join(err, n.outboxes.Retain(append(wanted, n.checkpoints.Reserved()...)))
	}
	return errors.Join(err, c.rest())
}

// A sweeper removes single records and outboxes. Only the end of an aside leaves any over, so it seldom has to look.
type sweeper struct {
	mu sync.Mutex
	// asides are the versions of those that it saw last, and swept the runs that it has swept since one ended.
	asides []uint64
	swept  map[string]bool
	// ended are the runs that it last saw set aside as a whole.
	ended []string
}

// forgetEnded removes the runs that have ended for good, once they are no longer kept.
func (s *sweeper) forgetEnded(n *node, inventory managers.Inventory, kept map[string]bool) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = slices.DeleteFunc(s.ended, func(run string) bool {
		if !kept[run] {
			err = errors.Join(err, n.forget(run))
		}
		return !kept[run]
	})
	for _, aside := range inventory.Asides {
		if aside.Whole && !slices.Contains(s.ended, aside.Run) {
			s.ended = append(s.ended, aside.Run)
		}
	}
	return err
}

func (s *sweeper) sweep(n *node, inventory managers.Inventory, kept map[string]bool) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var asides []uint64
	for _, aside := range inventory.Asides {
		asides = append(asides, aside.Version)
	}
	if s.swept == nil || len(asides) < len(s.asides) || !slices.Equal(asides[:len(s.asides)], s.asides) {
		s.swept = map[string]bool{}
	}
	s.asides = asides
	running := map[string]*managers.Deployment{}
	for _, d := range inventory.Deployments {
		running[d.ID] = d
	}
	maps.DeleteFunc(s.swept, func(run string, _ bool) bool { return !kept[run] })
	keys := sync.OnceValue(func() []outboxes.Key { return boxes.Keys(inventory, n.Cluster != nil) })
	for run := range kept {
		d := running[run]
		if s.swept[run] || d == nil && n.Cluster == nil || d != nil && (!d.Started || d.FailedToStart) { // a single node may yet resume it with another file
			continue
		}
		failure := n.checkpoints.Sweep(run, d, inventory)
		if n.outboxes != nil {
			failure = errors.Join(failure, n.outboxes.Prune(run, inventory.Revision, keys))
		}
		s.swept[run], err = failure == nil, errors.Join(err, failure)
	}
	return err
}

// inherited takes in how arriving agents have come by the state of others.
func (r *run) inherited(d *managers.Deployment, arriving []int, result checkpoint.Inheritance, began time.Time) {
	r.lost = append(r.lost, result.Lost...)
	for _, i := range arriving {
		if slot := &d.Slots[i]; result.Unsure && slot.Inherited != 0 && d.Leased(i) {
			r.leases.Settle(d.Model.Agents[i].Name, slot.Epoch, began.Add(managers.Fence))
		}
	}
}

// takeLosses returns an error if any heirs have found no state since the last call.
func (r *run) takeLosses() error {
	if len(r.lost) == 0 {
		return nil
	}
	slices.Sort(r.lost)
	names := managers.ListNames(slices.Compact(r.lost))
	r.lost = nil
	return fmt.Errorf("no node in reach has the state that was set aside for %s", names)
}

// setsAside reports whether any agent's next checkpoint is its last.
func (p *plan) setsAside() bool {
	return len(p.diff.Removed) > 0 || slices.ContainsFunc(p.diff.Agents, func(c spec.Change) bool { return c.Verdict == spec.Reset })
}

// dropReplacedStreams forgets the samples of the agents whose names have gone to heirs, whose readers must not get them.
func (r *run) dropReplacedStreams(p *plan) {
	old := r.current()
	for i, change := range p.diff.Agents {
		if slot := &p.layout.Slots[i]; slot.Inherited != 0 && (change.Verdict == spec.Added || old.Slots[change.Old].Born != slot.Born) {
			r.links.Drop(p.layout.Model.Agents[i].Name)
			delete(r.exported, p.layout.Model.Agents[i].Name)
		}
	}
}
