// Package storage keeps agents' attributes, their recent history and their checkpoints in memory,
// and saves the checkpoints to a data folder.
//
// Values are opaque bytes of any size. The store keeps none of the slices that it is given, and
// those that it returns are the caller's, but for the data of a [Piece]. All methods may be called
// concurrently.
package storage

import (
	"errors"
	"fmt"
	"sync"
)

var (
	// ErrNotFound says that nothing is stored under a name.
	ErrNotFound = errors.New("not found")
	// ErrClosed says that a store or a data folder has been closed.
	ErrClosed = errors.New("storage is closed")
)

// An Entry is a named value.
type Entry struct {
	Name string
	Data []byte
}

// maxName bounds the names of runs and entries, which a data folder's log must be able to read again.
const maxName = 16 << 10

func checkNames(run string, entries []Entry) error {
	longest := run
	for _, e := range entries {
		if len(e.Name) > len(longest) {
			longest = e.Name
		}
	}
	if len(longest) > maxName {
		return fmt.Errorf("the name that starts with %.40q is longer than %d bytes", longest, maxName)
	}
	return nil
}

// A Store holds the data of any number of runs.
type Store struct {
	// mu makes each method atomic, however many transactions it takes.
	mu      sync.RWMutex
	db      *database // nil once closed
	history history
	// The pages of both tables are in db.
	attributes, checkpoints *table
	// unsaved is nil until a Dir has asked for changes.
	unsaved *unsaved
	changed chan struct{}
	writes  uint64
}

// Open returns an empty store.
func Open() (*Store, error) {
	db, err := openDatabase()
	if err != nil {
		return nil, fmt.Errorf("open the attribute store: %w", err)
	}
	return &Store{
		db: db, history: newHistory(), attributes: newTable(attributesKind), checkpoints: newTable(checkpointKind), changed: make(chan struct{}),
	}, nil
}

// Close discards the store's contents. Closing it again does nothing.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return nil
	}
	err := errors.Join(s.db.close(), s.history.ring.close())
	s.db, s.history, s.attributes.slots, s.checkpoints.slots = nil, history{}, nil, nil
	s.announce()
	return err
}

// PutAttributes replaces the attributes of the named agents.
func (s *Store) PutAttributes(run string, entries []Entry) error {
	if err := checkNames(run, entries); err != nil {
		return err
	}
	return s.update(s.attributes, func(w *pageWriter) {
		for _, e := range entries {
			w.put(entryID{run, e.Name}, e.Data)
		}
		s.announce()
	})
}

// Attributes returns an agent's latest attributes, or [ErrNotFound].
func (s *Store) Attributes(run, agent string) ([]byte, error) {
	return s.get(s.attributes, entryID{run, agent})
}

// Changed returns a channel that is closed at the next PutAttributes, AppendHistory or Close.
// Take it before reading, so as to miss no change.
func (s *Store) Changed() <-chan struct{} {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.changed
}

// Forget removes everything of a run.
func (s *Store) Forget(run string) error {
	return s.update(s.checkpoints, func(w *pageWriter) {
		for name := range w.slots[run] {
			s.putEntry(w, entryID{run, name}, content{})
		}
		s.attributes.write(w.t, func(w *pageWriter) { s.forgetValues(w, run) })
	})
}

// ForgetValues is [Store.Forget], but leaves the run's checkpoint.
func (s *Store) ForgetValues(run string) error {
	return s.update(s.attributes, func(w *pageWriter) { s.forgetValues(w, run) })
}

func (s *Store) forgetValues(w *pageWriter, run string) {
	for name := range w.slots[run] {
		w.delete(entryID{run, name})
	}
	w.t.err = errors.Join(w.t.err, s.history.forget(run))
}

// ForgetAgent removes an agent's attributes and history. Its next record is numbered zero.
func (s *Store) ForgetAgent(run, agent string) error {
	if err := checkNames(run, []Entry{{Name: agent}}); err != nil {
		return err
	}
	return s.update(s.attributes, func(w *pageWriter) {
		w.delete(entryID{run, agent})
		delete(s.history.trails, agentID{run, agent})
	})
}

func (s *Store) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Store) get(from *table, id entryID) (data []byte, err error) {
	err = s.view(func(t *txn) { data = from.get(t, id) })
	if err == nil && data == nil {
		err = ErrNotFound
	}
	return data, err
}

func (s *Store) view(read func(*txn)) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.db == nil {
		return ErrClosed
	}
	return s.db.view(read)
}

func (s *Store) update(into *table, write func(*pageWriter)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return ErrClosed
	}
	s.writes++
	return s.db.update(func(t *txn) { into.write(t, write) })
}

// Stats tell how much a store is used.
type Stats struct {
	// Writes counts the calls that have changed attributes or checkpoints.
	Writes       uint64
	HistoryBytes uint64
}

// Stats returns the store's present figures.
func (s *Store) Stats() Stats {
	s.mu.RLock()
	defer s.mu.RUnlock()
	stats := Stats{Writes: s.writes}
	if owners := s.history.owners; len(owners) > 0 {
		stats.HistoryBytes = s.history.ring.end - owners[0].records[0].at
	}
	return stats
}

// Rest stops an empty store's background work until its next use. Badger's compactors wake forty
// times a second, which would be a third of an idle node's work.
func (s *Store) Rest() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return ErrClosed
	}
	return s.db.rest()
}
