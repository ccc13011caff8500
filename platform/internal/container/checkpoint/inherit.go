package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// An Inheritance tells how some heirs have come by their records.
type Inheritance struct {
	// Unsure says that a node has not answered, so their predecessors may still be running there.
	Unsure bool
	// Lost names those that start afresh although they should have had state.
	Lost []string
}

// Inherit gives a record to each heir among some agents and parts, unless it has one of its own. It collects the record
// that was set aside, converts it, and secures it. Several nodes may do that at once or in turn, with the same result.
func (r *Run) Inherit(ctx context.Context, d *managers.Deployment, agents []int) (result Inheritance, err error) {
	s := r.succession.Load()
	pending := map[string]*heir{}
	for _, i := range agents {
		whole, _ := spec.SplitPart(d.Model.Agents[i].Name)
		if h := s.heirs[whole]; h != nil && !r.hasOwn(d, i) {
			pending[whole] = h
		}
	}
	var records []storage.Bundle
	for age := 0; len(pending) > 0; age++ {
		found, silent, err := r.collectSources(ctx, pending, age)
		if err != nil {
			return result, err
		}
		result.Unsure = result.Unsure || silent
		for _, name := range slices.Sorted(maps.Keys(pending)) {
			h := pending[name]
			switch {
			case age < len(h.sources) && found[h.sources[age].aside].Has(h.sources[age].kept.Name):
				converted, err := r.convertKept(d, s, h, h.sources[age], found[h.sources[age].aside])
				if err != nil {
					return result, fmt.Errorf("bring back the state of agent %q: %w", name, err)
				}
				records = append(records, converted...)
			case age+1 < len(h.sources) && found[h.sources[age].aside].Conclusive():
				continue
			case age < len(h.sources) && found[h.sources[age].aside].Awaited: // it is this node that may be cut off
				return result, fmt.Errorf("agent %q waits for its state, because too few nodes are in reach", name)
			case silent || len(h.sources) == 0 || h.sources[age].away: // otherwise it was renamed before its first checkpoint
				result.Lost = append(result.Lost, name)
			}
			delete(pending, name)
		}
	}
	return result, r.storeInherited(records)
}

// InheritSplit is Inherit for keyed agents with shards, whose parts may be on other nodes. It must come before [Run.Reshard].
func (r *Run) InheritSplit(ctx context.Context, d *managers.Deployment, mergers []int) (Inheritance, error) {
	for _, i := range mergers {
		if slot := &d.Slots[i]; slot.Inherited != 0 && !r.hasOwn(d, i) {
			if err := r.fetchParts(ctx, d, &d.Model.Agents[i], 0, slot.Born); err != nil {
				return Inheritance{}, err
			}
		}
	}
	return r.Inherit(ctx, d, mergers)
}

// hasOwn reports whether the shelf has a record of an agent from after its birth.
func (r *Run) hasOwn(d *managers.Deployment, i int) bool {
	h := r.keeper.shelf.headOf(r.info.ID, agentPrefix+d.Model.Agents[i].Name)
	return h.held && h.Epoch >= d.Slots[i].Born
}

// collectSources gathers one source of each heir, counting from the newest. Silent says that a node has not answered.
func (r *Run) collectSources(ctx context.Context, heirs map[string]*heir, age int) (found map[*managers.Aside]*Collection, silent bool, err error) {
	wanted := map[*managers.Aside][]managers.KeptAgent{}
	for _, h := range heirs {
		if age < len(h.sources) {
			wanted[h.sources[age].aside] = append(wanted[h.sources[age].aside], *h.sources[age].kept)
		}
	}
	found = map[*managers.Aside]*Collection{}
	for aside, agents := range wanted {
		some := *aside
		some.Agents, some.Settings = agents, nil
		if found[aside], err = r.keeper.collectFinal(ctx, &some); err != nil {
			return nil, false, fmt.Errorf("collect the state that was set aside: %w", err)
		}
		silent = silent || found[aside].Silent > 0
	}
	return found, silent, nil
}

// convertKept returns the records of an heir and of its parts.
func (r *Run) convertKept(d *managers.Deployment, s *succession, h *heir, from source, found *Collection) ([]storage.Bundle, error) {
	a, slot := &d.Model.Agents[h.index], &d.Slots[h.index]
	// The first serial says that the agent has stood still. Any record that it writes has a higher one.
	serial := uint64(handedOver)
	if from.away || !d.Started {
		serial++
	}
	load := func(suffix string) (*Record, error) {
		stored := found.records[agentPrefix+from.kept.Name+suffix]
		if stored.Data == nil {
			return nil, nil
		}
		rec, err := decodeRecord(stored.Data)
		if err != nil {
			return nil, err
		}
		if from.away {
			s.rejoin(rec, h, from)
			endAbsence(rec)
		} else {
			s.rewire(rec)
		}
		rec.Snapshot.Stopped, rec.Snapshot.Finished = false, false
		rec.Snapshot.Forces = keptForces(rec.Snapshot.Forces, d, h.index)
		rec.pieces = slices.DeleteFunc(slices.Clone(stored.Pieces), storage.Piece.Lost)
		rec.stamp.Epoch, rec.stamp.Serial, rec.born, rec.since = slot.Born, serial, slot.Born, slot.Inherited
		return rec, nil
	}
	own, err := load("")
	if err != nil {
		return nil, err
	}
	var names []string
	for n := range own.Snapshot.Shards(a.Name) {
		names = append(names, spec.ShardName(a.Name, n))
	}
	shards := len(names)
	if a.Tasks != nil {
		names = append(names, spec.PackerName(a.Name))
	}
	old := make([]*Record, len(names), len(names)+1)
	for n, name := range names {
		if old[n], err = load(name[len(a.Name):]); err != nil {
			return nil, err
		}
	}
	old, names = append(old, own), append(names, a.Name)
	var records []storage.Bundle
	if holder := d.Model.KeyHolder(h.index); holder != nil && holder.Keyed.Shards != shards {
		records, err = r.convert(d, h.index, old, slot.Born)
		for _, rec := range records {
			restamp(rec.Data, own.stamp)
		}
		return records, err
	}
	for n, rec := range old {
		if rec == nil {
			r.log.Warn("a part of an agent has left no checkpoint, so it starts afresh", "agent", names[n])
			continue
		}
		entry := storage.Entry{Name: agentPrefix + names[n], Data: encodeRecord(rec, rec.Snapshot.Append(nil))}
		records = append(records, storage.Bundle{Entry: entry, Pieces: rec.pieces})
	}
	return records, nil
}

// endAbsence makes the time since a record a gap, in which the agent has missed no tick.
func endAbsence(rec *Record) {
	s := rec.Snapshot
	s.Running, s.Period, s.Tick = cmp.Or(s.Running, rec.stamp.Time), 0, lane.Never
}

// keptForces returns a snapshot's forces as those of agent i, if they still hold. A keyed agent ends the others itself.
func keptForces(forces []spec.Operation, d *managers.Deployment, i int) (kept []spec.Operation) {
	for _, force := range forces {
		if force.Agent = d.Model.Agents[i].Name; d.Model.KeyHolder(i) != nil || slices.Contains(d.Operations, force) {
			kept = append(kept, force)
		}
	}
	return kept
}

func (r *Run) storeInherited(records []storage.Bundle) error {
	if len(records) == 0 {
		return nil
	}
	r.stored.Store(true)
	if !r.clustered() {
		return r.keeper.shelf.replace(r.info.ID, records)
	}
	if _, err := r.keeper.shelf.putCopies(r.info.ID, records, nil); err != nil {
		return err
	}
	if err := r.secureRecords(records); err != nil {
		r.log.Warn("the state that agents have taken over could not be secured; the run goes on", "error", err)
	}
	return nil
}
