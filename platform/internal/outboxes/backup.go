package outboxes

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes/journal"
)

// Pin keeps all entries on this node from being released, until ctx ends or unpin is called.
func (s *Store) Pin(ctx context.Context) (unpin func()) {
	s.pins.Add(1)
	unpin = sync.OnceFunc(func() { s.pins.Add(-1) })
	context.AfterFunc(ctx, unpin)
	return unpin
}

// Export passes on what this node holds of an outbox, as that of another key, in portions for [Store.Import].
func (s *Store) Export(k, as Key, each func(portion []byte) error) error {
	if err := s.journal.Load(); err != nil {
		return err
	}
	return s.readBeyond(k.name(), as.name(), outbox.Cursor{}, each)
}

// CheckExport refuses a portion that is not of the outboxes of a run.
func CheckExport(run string, portion []byte) error {
	batches, err := journal.Decode(portion)
	if err == nil && slices.ContainsFunc(batches, func(b journal.Batch) bool {
		return b.Term == nil || !strings.HasPrefix(b.Term.Outbox, runPrefix(run))
	}) {
		return errors.New("it is of another run")
	}
	return err
}

// Import puts a portion on this node's disk.
func (s *Store) Import(portion []byte) error {
	batches, err := journal.Decode(portion)
	if err != nil {
		return err
	}
	return s.journal.Store(batches, nil)
}
