package checkpoint

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// State that is set aside stays on the shelves that have it. When a later agent takes the same name, the shelf moves the
// earlier one's record to a former name. So it makes no difference when a node hears of the change.

// formerPrefix comes before the name of such an agent, which is followed by "@" and the epoch of its birth.
const formerPrefix = "former/"

func formerName(record string, born uint64) string {
	return formerPrefix + strings.TrimPrefix(record, agentPrefix) + "@" + strconv.FormatUint(born, 10)
}

// agentOf returns the agent or part that an entry of the store is a record of, if it is a record.
func agentOf(entry string) (agent string, isRecord bool) {
	if former, is := strings.CutPrefix(entry, formerPrefix); is {
		agent, _, _ = strings.Cut(former, "@")
		return agent, true
	}
	return strings.CutPrefix(entry, agentPrefix)
}

// displaced returns the records of earlier agents that some bundles would overwrite, under their former names. The
// bundles' names must have been looked up.
func (s *shelf) displaced(run string, bundles []storage.Bundle, heads []head) (records []storage.Bundle, theirs []head) {
	for i, h := range heads {
		held := s.heads[run][bundles[i].Name]
		if !held.held || held.Epoch >= h.born {
			continue
		}
		name := formerName(bundles[i].Name, held.born)
		if rec, err := s.store.Bundle(run, bundles[i].Name); err == nil && held.replaces(s.head(run, name)) {
			rec.Name = name
			restamp(rec.Data, held.stamp)
			records, theirs = append(records, rec), append(theirs, held)
		}
	}
	return records, theirs
}

// An epochRange holds the epochs from first up to end, at which one agent has written its records.
type epochRange struct{ first, end uint64 }

func (e epochRange) has(h head) bool { return h.held && e.first <= h.Epoch && h.Epoch < e.end }

func epochsOf(aside *managers.Aside, k *managers.KeptAgent) epochRange {
	return epochRange{k.Born, aside.Version}
}

// eachKept passes on the records that the shelf has of an aside's agents and of their parts, under the names that they had.
func (s *shelf) eachKept(aside *managers.Aside, each func(storage.Bundle) error) error {
	entries, err := s.store.CheckpointNames(aside.Run)
	if err != nil {
		return err
	}
	wanted := make(map[string]epochRange, len(aside.Agents))
	for i := range aside.Agents {
		wanted[aside.Agents[i].Name] = epochsOf(aside, &aside.Agents[i])
	}
	listed := map[string]bool{}
	for _, entry := range entries {
		if strings.HasPrefix(entry, formerPrefix) {
			listed[entry] = true
		}
	}
	for _, entry := range entries {
		agent, isRecord := agentOf(entry)
		whole, _ := spec.SplitPart(agent)
		epochs, isWanted := wanted[whole]
		if !isRecord || !isWanted {
			continue
		}
		rec, err := s.get(aside.Run, entry)
		if former := formerName(agent, epochs.first); err == nil && headOf(&rec).Epoch >= epochs.end && !listed[former] {
			rec, err = s.get(aside.Run, former) // it may just have been displaced
		}
		if err == nil && epochs.has(headOf(&rec)) {
			rec.Name = agentPrefix + agent
			err = each(rec)
		}
		if err != nil && !errors.Is(err, storage.ErrNotFound) {
			return err
		}
	}
	return nil
}

// Classes returns the class of each whole agent that a run has a record of, and the latest epoch of any of its records.
func (k *Keeper) Classes(run string) (classes map[string]string, latest uint64, err error) {
	entries, err := k.config.Store.CheckpointNames(run)
	classes = map[string]string{}
	for _, entry := range entries {
		agent, isRecord := strings.CutPrefix(entry, agentPrefix)
		if !isRecord {
			continue
		}
		stored, err := k.shelf.get(run, entry)
		if err != nil {
			return nil, 0, err
		}
		latest = max(latest, stampOf(stored.Data).Epoch)
		if _, suffix := spec.SplitPart(agent); suffix == "" {
			rec, err := decodeRecord(stored.Data)
			if err != nil {
				return nil, 0, fmt.Errorf("restore agent %q: %w", agent, err)
			}
			classes[agent] = rec.Snapshot.Class
		}
	}
	return classes, latest, err
}

// SizeOf returns the bytes that this node holds in the records of an aside.
func (k *Keeper) SizeOf(aside *managers.Aside) (size int) {
	_ = k.shelf.eachKept(aside, func(rec storage.Bundle) error { // what cannot be read cannot be counted
		size += len(rec.Data) + sizeOf(rec.Pieces)
		return nil
	})
	return size
}

// Sweep removes the records of a run that belong to no agent of its deployment, which may be nil, and to no aside.
func (k *Keeper) Sweep(run string, d *managers.Deployment, inventory managers.Inventory) error {
	names, err := k.config.Store.CheckpointNames(run)
	if err != nil || len(names) == 0 {
		return err
	}
	running, wanted := map[string]bool{}, map[string][]epochRange{}
	for i := 0; d != nil && i < len(d.Slots); i++ {
		a := &d.Model.Agents[i]
		if running[agentPrefix+a.Name] = true; a.Keyed != nil || a.Role == spec.Merger { // its former shards may have keys to hand over
			wanted[a.Name] = append(wanted[a.Name], epochRange{d.Slots[i].Born, math.MaxUint64})
		}
	}
	for _, aside := range inventory.Asides {
		for i := 0; aside.Run == run && i < len(aside.Agents); i++ {
			wanted[aside.Agents[i].Name] = append(wanted[aside.Agents[i].Name], epochsOf(aside, &aside.Agents[i]))
		}
	}
	return k.shelf.sweep(run, slices.DeleteFunc(names, func(name string) bool { return running[name] }), func(name string, h head) bool {
		agent, isRecord := agentOf(name)
		whole, _ := spec.SplitPart(agent)
		return !isRecord || h.Epoch > inventory.Revision || slices.ContainsFunc(wanted[whole], func(e epochRange) bool { return e.has(h) })
	})
}

// sweep removes those of some entries that are not wanted.
func (s *shelf) sweep(run string, names []string, wanted func(name string, h head) bool) error {
	var errs []error
	for some := range slices.Chunk(names, 1024) { // checkpoints go on in between
		var gone []storage.Entry
		s.mu.Lock()
		for _, name := range some {
			if name != progressName && !wanted(name, s.head(run, name)) {
				gone = append(gone, storage.Entry{Name: name})
				delete(s.heads[run], name)
			}
		}
		if len(gone) > 0 {
			errs = append(errs, s.store.PutCheckpoint(run, gone))
		}
		s.mu.Unlock()
	}
	return errors.Join(errs...)
}
