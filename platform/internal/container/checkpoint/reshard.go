package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// ErrOutdated says that another node already follows a later deployment, which this one is about to hear of.
var ErrOutdated = errors.New("the deployment is outdated")

// Reshard converts the records of the keyed agent at index i, if they were made for another number of shards.
// None of its parts may be running on this node in their old form.
//
// The record under the agent's own name says how many shards it had. The new records of all parts are stored
// and copied as one, so the handover either has happened or can be done again from the old ones. Several nodes may
// do it at once, with the same result.
func (r *Run) Reshard(ctx context.Context, d *managers.Deployment, i int) error {
	if err := r.reshard(ctx, d, i); err != nil {
		return fmt.Errorf("hand over the keys of agent %q: %w", d.Model.Agents[i].Name, err)
	}
	return nil
}

func (r *Run) reshard(ctx context.Context, d *managers.Deployment, i int) error {
	a, shards := &d.Model.Agents[i], d.Model.KeyHolder(i).Keyed.Shards
	// A change of shards gives all parts a new epoch. So the lowest ends the old parts, and disturbs no new one.
	epoch := d.Slots[i].Epoch
	for _, slot := range d.Slots[i-shards : i] {
		epoch = min(epoch, slot.Epoch)
	}
	if shards > 0 { // otherwise the record has come with the agent
		if err := r.fetchParts(ctx, d, a, 0, epoch); err != nil {
			return err
		}
	}
	own, err := r.Load(a, &d.Slots[i])
	if own == nil || own.Snapshot.Shards(a.Name) == shards {
		return err
	}
	if err := r.fetchParts(ctx, d, a, own.Snapshot.Shards(a.Name), epoch); err != nil {
		return err
	}
	old, err := r.loadParts(a, &d.Slots[i])
	if len(old) == 0 || len(old) == shards+1 {
		return err
	}
	var records []storage.Bundle
	// A record of the new epoch shows that another node has been quicker.
	if !r.clustered() || !slices.ContainsFunc(old, func(rec *Record) bool { return rec != nil && rec.stamp.Epoch >= epoch }) {
		if records, err = r.convert(d, i, old, epoch); err != nil {
			return err
		}
	}
	err = r.keeper.claims.unlessClaimed(r.info.ID, a.Name, d.Slots[i].Epoch, func() error { return r.storeConverted(records) })
	if err != nil || len(records) == 0 {
		return err
	}
	r.secureConverted(records)
	var surplus []string
	for n := shards; n < len(old)-1; n++ {
		surplus = append(surplus, spec.ShardName(a.Name, n))
	}
	return r.Forget(surplus)
}

// fetchParts is [Run.Fetch] for an agent and so many of its shards.
func (r *Run) fetchParts(ctx context.Context, d *managers.Deployment, a *spec.Agent, shards int, epoch uint64) error {
	if !r.clustered() {
		return nil
	}
	epochs := map[string]uint64{a.Name: epoch}
	for n := range shards {
		epochs[spec.ShardName(a.Name, n)] = epoch
	}
	_, err := r.Fetch(ctx, d, epochs, a.Container == "")
	return err
}

// loadParts returns the records of the shards that an agent last had, of which any may be nil, and then its own.
func (r *Run) loadParts(a *spec.Agent, slot *managers.Slot) ([]*Record, error) {
	own, err := r.Load(a, slot)
	if own == nil {
		return nil, err
	}
	records := make([]*Record, own.Snapshot.Shards(a.Name))
	for n := range records {
		if records[n], err = r.Load(&spec.Agent{Name: spec.ShardName(a.Name, n), Class: a.Class}, slot); err != nil {
			return nil, err
		}
	}
	return append(records, own), nil
}

// convert returns the records of the new parts.
func (r *Run) convert(d *managers.Deployment, i int, old []*Record, epoch uint64) ([]storage.Bundle, error) {
	last := len(old) - 1
	given := make([]*lane.Part, len(old))
	for n, rec := range old {
		if rec == nil {
			r.log.Warn("a shard has left no checkpoint, so its keys start afresh", "agent", spec.ShardName(d.Model.Agents[i].Name, n))
			continue
		}
		given[n] = &lane.Part{Snapshot: rec.Snapshot, Keys: dataOf(rec.pieces), Chunks: rec.Chunks}
	}
	resharding := lane.Resharding{Model: d.Model, Agent: i, Start: d.Start, Own: given[last], Shards: given[:last]}
	parts, err := resharding.Parts()
	if err != nil {
		return nil, err
	}
	s := stamp{Epoch: epoch, Serial: handedOver, Time: old[last].stamp.Time}
	if !d.Started { // the run is being resumed, so it has been stopped
		s.Serial = r.serial.Add(1)
	}
	records := make([]storage.Bundle, len(parts))
	for n, part := range parts {
		j := i + 1 - len(parts) + n
		data := encodeRecord(&Record{stamp: s, since: d.Slots[j].Since, born: d.Slots[j].Born, Chunks: part.Chunks}, part.Snapshot.Append(nil))
		records[n].Entry = storage.Entry{Name: agentPrefix + d.Model.Agents[j].Name, Data: data}
		for _, keys := range part.Keys {
			records[n].Pieces = append(records[n].Pieces, storage.NewPiece(keys))
		}
	}
	return records, nil
}

func (r *Run) storeConverted(records []storage.Bundle) error {
	if !r.clustered() {
		return r.keeper.shelf.replace(r.info.ID, records)
	}
	_, err := r.keeper.shelf.putCopies(r.info.ID, records, nil)
	return err
}

// secureConverted copies all new records to other nodes, before any one part can replace its old record there.
func (r *Run) secureConverted(records []storage.Bundle) {
	if !r.clustered() {
		return
	}
	if err := r.secureRecords(records); err != nil {
		r.log.Warn("the keys that were handed over could not be secured; the run goes on", "error", err)
	}
}
