package storage

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
)

// A PieceID is the SHA-256 hash of a piece's data.
type PieceID [sha256.Size]byte

func (id PieceID) String() string { return hex.EncodeToString(id[:]) }

// A Piece is a part of a large checkpoint entry that outlasts many checkpoints. Its data is shared
// instead of copied, so nobody may change it. It stays out of Badger, which would copy it at every
// compaction and keep it long after its deletion.
type Piece struct {
	ID   PieceID
	Data []byte
}

// NewPiece takes over data.
func NewPiece(data []byte) Piece { return Piece{ID: sha256.Sum256(data), Data: data} }

// Lost reports whether the piece only holds the place of one whose file was damaged.
func (p Piece) Lost() bool { return p.ID == PieceID{} }

func samePieces(a, b []Piece) bool {
	return slices.EqualFunc(a, b, func(p, q Piece) bool { return p.ID == q.ID })
}

// A Bundle is an entry of a checkpoint with its pieces, which are replaced and deleted with it.
type Bundle struct {
	Entry
	Pieces []Piece
}

// An entryID names an entry of a checkpoint.
type entryID struct{ run, name string }

func (id entryID) compare(other entryID) int {
	return cmp.Or(cmp.Compare(id.run, other.run), cmp.Compare(id.name, other.name))
}

// PutBundles is [Store.PutCheckpoint] for entries with pieces.
func (s *Store) PutBundles(run string, bundles []Bundle) error {
	entries := make([]Entry, len(bundles))
	for i, b := range bundles {
		entries[i] = b.Entry
	}
	return s.putCheckpoint(run, entries, func(i int) []Piece { return slices.Clone(bundles[i].Pieces) })
}

// Bundle returns one entry of a run's checkpoint with its pieces, or [ErrNotFound].
func (s *Store) Bundle(run, name string) (Bundle, error) {
	b := Bundle{Entry: Entry{Name: name}}
	err := s.view(func(t *txn) {
		if b.Data = s.checkpoints.get(t, entryID{run, name}); b.Data != nil {
			b.Pieces = slices.Clone(s.checkpoints.slots[run][name].pieces)
		}
	})
	if err == nil && b.Data == nil {
		err = ErrNotFound
	}
	return b, err
}
