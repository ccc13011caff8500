package storage

import (
	"maps"
	"slices"
	"strings"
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
	return s.update(func(t *txn) {
		for i, e := range entries {
			if pieces := piecesOf(i); len(pieces) > 0 && e.Data != nil {
				s.pieces[entryID{run, e.Name}] = pieces
			} else {
				delete(s.pieces, entryID{run, e.Name})
			}
			if k := keyOf(checkpointKind, run, e.Name); e.Data == nil {
				t.delete(k)
			} else {
				t.replace(k, e.Data)
			}
		}
	})
}

// Checkpoint returns one entry of a run's checkpoint, or [ErrNotFound].
func (s *Store) Checkpoint(run, name string) ([]byte, error) {
	return s.get(keyOf(checkpointKind, run, name))
}

// Checkpoints returns all entries of a run's checkpoint, sorted by name.
func (s *Store) Checkpoints(run string) ([]Entry, error) {
	im, err := s.checkpoints(runPrefix(checkpointKind, run))
	return im.runs[run], err
}

// Runs lists the runs that have a checkpoint, sorted by name.
func (s *Store) Runs() ([]string, error) {
	runs := map[string]bool{}
	err := s.view(func(t *txn) {
		for _, k := range t.keys([]byte{byte(checkpointKind)}) {
			run, _ := k.names()
			runs[run] = true
		}
	})
	return slices.Sorted(maps.Keys(runs)), err
}

// checkpoints copies the entries whose keys start with prefix.
func (s *Store) checkpoints(prefix []byte) (image, error) {
	im := image{runs: map[string][]Entry{}}
	err := s.view(func(t *txn) {
		im.pieces = maps.Clone(s.pieces)
		for _, k := range t.keys(prefix) {
			run, name := k.names()
			im.runs[run] = append(im.runs[run], Entry{name, t.get(k)})
		}
	})
	for _, entries := range im.runs {
		slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	}
	return im, err
}
