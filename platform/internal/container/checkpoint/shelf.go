package checkpoint

import (
	"errors"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/storage"
)

const (
	// maxRemoved is how many removed runs a node remembers.
	maxRemoved = 256
	// gapCost is by how many checkpoints a whole record may be older than one that has lost a piece.
	gapCost = 2
)

// A shelf holds the newest record of each agent that a node knows, its own and its peers'. A record that is the
// same as the one before is not stored again, so that it costs the disk nothing. Only its time moves on, in memory.
type shelf struct {
	store *storage.Store
	seed  maphash.Seed

	mu sync.Mutex
	// heads are by run and by the record's name. They are read from the store when first needed.
	heads map[string]map[string]head
	// removed names the latest runs to be removed, of which copies may still arrive.
	removed []string
}

// A head is what the shelf remembers of a record.
type head struct {
	stamp
	born uint64
	// digest is zero unless this process wrote the record.
	digest uint64
	// held says that there is a record, and gap that it has lost a piece.
	held, gap bool
}

func newShelf(store *storage.Store) *shelf {
	return &shelf{store: store, seed: maphash.MakeSeed(), heads: map[string]map[string]head{}}
}

func headOf(b *storage.Bundle) head {
	return head{stamp: stampOf(b.Data), born: bornOf(b.Data), held: len(b.Data) >= timeOffset, gap: hasGap(b.Pieces)}
}

// replaces reports whether a record is better to resume from than the one that is held.
func (h head) replaces(held head) bool {
	switch {
	case !h.held || !held.held:
		return !held.held
	case h.Epoch != held.Epoch:
		return h.Epoch > held.Epoch
	case h.gap == held.gap:
		return h.Serial > held.Serial
	case h.gap:
		return h.Serial > held.Serial+gapCost
	}
	return h.Serial+gapCost >= held.Serial
}

func (s *shelf) head(run, name string) head {
	h, known := s.heads[run][name]
	if known {
		return h
	}
	if b, err := s.store.Bundle(run, name); err == nil {
		h = headOf(&b)
		s.setHead(run, name, h)
	}
	return h
}

func (h head) own() bool { return h.digest != 0 }

func (s *shelf) headOf(run, name string) head {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.head(run, name)
}

func (s *shelf) setHead(run, name string, h head) {
	if s.heads[run] == nil {
		s.heads[run] = map[string]head{}
	}
	s.heads[run][name] = h
}

// digest covers all of a record but its serial and its time.
func (s *shelf) digest(b *storage.Bundle) uint64 {
	var hash maphash.Hash
	hash.SetSeed(s.seed)
	hash.Write(b.Data[:serialOffset])
	hash.Write(b.Data[serialOffset+8 : timeOffset])
	hash.Write(b.Data[bornOffset:])
	for i := range b.Pieces {
		hash.Write(b.Pieces[i].ID[:])
	}
	return hash.Sum64()
}

// putOwn stores the records of a checkpoint that have changed, and marks those. The others get back their
// earlier serial. With them goes the progress, if any has changed or always is true. On a cluster, a record
// does not displace that of a later owner.
func (s *shelf) putOwn(run string, records []storage.Bundle, progress storage.Bundle, always, clustered bool) (changed []bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	put, heads := make([]storage.Bundle, 0, len(records)+1), make([]head, 0, len(records))
	changed = make([]bool, len(records))
	for i := range records {
		rec := &records[i]
		h, held := headOf(rec), s.head(run, rec.Name)
		h.digest = s.digest(rec)
		if changed[i] = h.digest != held.digest; !changed[i] {
			h.Serial = held.Serial
			restamp(rec.Data, h.stamp)
			s.setHead(run, rec.Name, h)
		} else if !clustered || h.replaces(held) {
			put, heads = append(put, *rec), append(heads, h)
		}
	}
	if len(put) == 0 && !always {
		return changed, nil
	}
	return changed, s.put(run, append(put, progress), heads)
}

// replace stores records, whatever the shelf holds.
func (s *shelf) replace(run string, records []storage.Bundle) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	heads := make([]head, len(records))
	for i := range records {
		heads[i] = headOf(&records[i])
	}
	return s.put(run, records, heads)
}

// put stores bundles, of which the first ones have the given heads.
func (s *shelf) put(run string, bundles []storage.Bundle, heads []head) error {
	if formers, theirs := s.displaced(run, bundles, heads); len(formers) > 0 {
		bundles, heads = append(formers, bundles...), append(theirs, heads...)
	}
	if err := s.store.PutBundles(run, bundles); err != nil {
		delete(s.heads, run)
		return err
	}
	for i, h := range heads {
		s.setHead(run, bundles[i].Name, h)
	}
	return nil
}

// A shortfall says why a node has taken none of a copy's records.
type shortfall struct {
	// Pieces came without data, and the node does not have them.
	Pieces pieceSet
	// Records says that it lacks some of the unchanged ones.
	Records bool
}

func (s shortfall) any() bool { return len(s.Pieces) > 0 || s.Records }

// putCopies stores another node's records where they are newer, all or none. Unchanged names records that the
// shelf should have already, with their latest stamps.
func (s *shelf) putCopies(run string, records []storage.Bundle, unchanged map[string]stamp) (lacks shortfall, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.removed, run) { // other nodes take their last checkpoints as they hear of the removal
		return lacks, nil
	}
	lacks.Pieces = pieceSet{}
	for name, latest := range unchanged {
		lacks.Records = lacks.Records || head{stamp: latest, held: true}.replaces(s.head(run, name))
	}
	put, heads := make([]storage.Bundle, 0, len(records)), make([]head, 0, len(records))
	for _, rec := range records {
		h := headOf(&rec)
		if h.Epoch < s.head(run, rec.Name).born { // its name has gone to a later agent
			rec.Name = formerName(rec.Name, h.born)
		}
		if !h.replaces(s.head(run, rec.Name)) {
			s.confirm(run, rec.Name, h.stamp)
			continue
		}
		if len(rec.Pieces) > 0 {
			held, _ := s.store.Bundle(run, rec.Name) // without it, all pieces are lacking
			complete(rec.Pieces, held.Pieces, lacks.Pieces)
		}
		put, heads = append(put, rec), append(heads, h)
	}
	if lacks.any() {
		return lacks, nil
	}
	for name, latest := range unchanged {
		s.confirm(run, name, latest)
	}
	return lacks, s.put(run, put, heads)
}

// confirm moves on the time of the record that is held, if the stamp is of that record.
func (s *shelf) confirm(run, name string, latest stamp) {
	if h := s.head(run, name); h.held && h.Epoch == latest.Epoch && h.Serial == latest.Serial && h.Time < latest.Time {
		h.Time = latest.Time
		s.setHead(run, name, h)
	}
}

// get returns a record with its latest time, or [storage.ErrNotFound].
func (s *shelf) get(run, name string) (storage.Bundle, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b, err := s.store.Bundle(run, name)
	if h, known := s.heads[run][name]; known && err == nil {
		restamp(b.Data, h.stamp)
	}
	return b, err
}

// forgetAgents removes the records of agents that have left a model.
func (s *shelf) forgetAgents(run string, agents []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries := make([]storage.Entry, len(agents))
	for i, agent := range agents {
		entries[i].Name = agentPrefix + agent
		delete(s.heads[run], entries[i].Name)
	}
	return s.store.PutCheckpoint(run, entries)
}

// admit lets a run that was removed have records again.
func (s *shelf) admit(run string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removed = slices.DeleteFunc(s.removed, func(removed string) bool { return removed == run })
}

// remove forgets a run, and passes over its copies from now on.
func (s *shelf) remove(run string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removed = append(s.removed[max(len(s.removed)-maxRemoved+1, 0):], run)
	delete(s.heads, run)
	return s.store.Forget(run)
}

// retain forgets the runs that are not wanted.
func (s *shelf) retain(wanted func(run string) bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	runs, err := s.store.Runs()
	for _, run := range runs {
		if !wanted(run) {
			delete(s.heads, run)
			err = errors.Join(err, s.store.Forget(run))
		}
	}
	return err
}
