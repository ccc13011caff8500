package storage

import (
	"maps"
	"slices"
)

// PutCheckpoint replaces the named entries of a run's checkpoint, all at once, and leaves the
// others. An entry with nil Data is deleted. One that has not changed costs only a hash.
func (s *Store) PutCheckpoint(run string, entries []Entry) error {
	return s.putCheckpoint(run, entries, func(int) []Piece { return nil })
}

func (s *Store) putCheckpoint(run string, entries []Entry, piecesOf func(entry int) []Piece) error {
	if err := checkNames(run, entries); err != nil {
		return err
	}
	return s.update(s.checkpoints, func(w *pageWriter) {
		for i, e := range entries {
			s.putEntry(w, entryID{run, e.Name}, content{e.Data, piecesOf(i)})
		}
	})
}

// unsaved names the entries that have changed since a Dir last asked.
type unsaved struct {
	written []namedSlot
	deleted map[entryID]bool
}

type namedSlot struct {
	id entryID
	*slot
}

// putEntry writes or deletes an entry, and notes it for the next save if that is a change.
func (s *Store) putEntry(w *pageWriter, id entryID, c content) {
	if c.data == nil {
		if w.delete(id) && s.unsaved != nil {
			s.unsaved.deleted[id] = true
		}
		return
	}
	held, changed := w.put(id, c.data)
	changed = changed || !samePieces(held.pieces, c.pieces)
	held.pieces = c.pieces
	if changed && !held.unsaved && s.unsaved != nil {
		held.unsaved, s.unsaved.written = true, append(s.unsaved.written, namedSlot{id, held})
		delete(s.unsaved.deleted, id)
	}
}

// restore puts an image's entries in the store.
func (s *Store) restore(im image) error {
	return s.update(s.checkpoints, func(w *pageWriter) {
		for _, c := range im.changes() {
			s.putEntry(w, c.id, c.content)
		}
	})
}

// takeChanges returns the entries that were written or deleted since the last call, or else all entries.
func (s *Store) takeChanges(all bool) (changes []change, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return nil, ErrClosed
	}
	taken := s.unsaved
	s.unsaved = &unsaved{deleted: map[entryID]bool{}}
	if all {
		taken = &unsaved{}
		for _, run := range slices.Sorted(maps.Keys(s.checkpoints.slots)) {
			taken.written = append(taken.written, s.slotsOf(run)...)
		}
	}
	changes = make([]change, 0, len(taken.deleted)+len(taken.written))
	for _, id := range slices.SortedFunc(maps.Keys(taken.deleted), entryID.compare) {
		changes = append(changes, change{id: id})
	}
	if len(taken.written) == 0 {
		return changes, nil // without waking a database that rests
	}
	err = s.db.view(func(t *txn) {
		r := pageReader{table: s.checkpoints, t: t}
		for _, c := range taken.written {
			if c.unsaved = false; c.page != nil {
				changes = append(changes, change{c.id, content{r.read(c.slot), c.pieces}})
			}
		}
	})
	return changes, err
}

// slotsOf lists the entries of a run's checkpoint by name.
func (s *Store) slotsOf(run string) (slots []namedSlot) {
	for name, c := range s.checkpoints.slots[run] {
		slots = append(slots, namedSlot{entryID{run, name}, c})
	}
	slices.SortFunc(slots, func(a, b namedSlot) int { return a.id.compare(b.id) })
	return slots
}

// Checkpoint returns one entry of a run's checkpoint, or [ErrNotFound].
func (s *Store) Checkpoint(run, name string) ([]byte, error) {
	return s.get(s.checkpoints, entryID{run, name})
}

// Checkpoints returns all entries of a run's checkpoint, sorted by name.
func (s *Store) Checkpoints(run string) ([]Entry, error) {
	var entries []Entry
	err := s.view(func(t *txn) {
		for _, c := range s.slotsOf(run) {
			entries = append(entries, Entry{c.id.name, s.checkpoints.get(t, c.id)})
		}
	})
	return entries, err
}

// CheckpointNames returns the names of the entries of a run's checkpoint, in the order in which they are quickest to read.
func (s *Store) CheckpointNames(run string) ([]string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.db == nil {
		return nil, ErrClosed
	}
	byPage := map[*page][]string{}
	for name, c := range s.checkpoints.slots[run] {
		byPage[c.page] = append(byPage[c.page], name)
	}
	return slices.Concat(slices.Collect(maps.Values(byPage))...), nil
}

// Runs lists the runs that have a checkpoint, sorted by name.
func (s *Store) Runs() ([]string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.db == nil {
		return nil, ErrClosed
	}
	return slices.Sorted(maps.Keys(s.checkpoints.slots)), nil
}
