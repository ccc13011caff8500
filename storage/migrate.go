package storage

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// Formats 1 and 2 are only read. A file holds one whole checkpoint, and a second file the one before.
//
// After the header, format 1 has the time of saving in Unix nanoseconds, a list of runs, and a
// checksum of the two. A run is a name and a list of entries, and an entry is a name and data.
// In format 2 each entry ends with the list of its pieces' IDs, of which one of zeros stands for a
// lost piece. Each piece's data is in a file that is named by its ID.
const (
	latestFile   = "checkpoint"
	previousFile = "checkpoint.previous"
	piecesFolder = "pieces"
)

// A candidate is what a file in format 1 or 2 has to offer.
type candidate struct {
	path  string
	image image
	saved time.Time
	// flaw says why it offers nothing.
	flaw error
	lost []lostPiece
}

// readEarlierFormats returns the newest of the checkpoints that have lost the fewest pieces, and sets
// damaged files aside. The image is empty if there is none.
func (f folder) readEarlierFormats() (im image, recovery Recovery, err error) {
	found, err := f.candidates()
	if err != nil {
		return nil, recovery, err
	}
	best, im := len(found), image{}
	for i, c := range slices.Backward(found) {
		if c.flaw == nil && (best == len(found) || len(c.lost) <= len(found[best].lost)) {
			best, im, recovery.Saved, recovery.lost = i, c.image, c.saved, c.lost
		}
	}
	for _, c := range found[:best] {
		if c.flaw == nil {
			c.flaw = fmt.Errorf("its piece %s is %s", c.lost[0].file, c.lost[0].cause)
		}
		damage := Damage{file: c.path, keptAs: f.asideName(c.path), cause: c.flaw.Error()}
		if err := f.setAside(damage); err != nil {
			return nil, recovery, err
		}
		recovery.Damaged = append(recovery.Damaged, damage)
	}
	for _, c := range found {
		for _, p := range c.lost {
			_ = f.disk.Rename(p.file, f.asideName(p.file)) // if it is there
		}
	}
	return im, recovery, nil
}

// candidates reads the checkpoint files, newest first, until one is whole.
func (f folder) candidates() (found []candidate, err error) {
	for _, path := range []string{f.file(latestFile), f.file(previousFile)} {
		data, err := f.disk.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		c := candidate{path: path}
		c.image, c.saved, c.flaw = decodeEarlier(data)
		if errors.As(c.flaw, new(newerFormat)) {
			return nil, fmt.Errorf("%s: %w", path, c.flaw)
		}
		if c.lost, err = f.readPieces(c.image); err != nil {
			return nil, err
		}
		found = append(found, c)
		if c.flaw == nil && c.lost == nil {
			break
		}
	}
	return found, nil
}

// decodeEarlier returns an image whose pieces lack their data.
func decodeEarlier(file []byte) (image, time.Time, error) {
	format, err := formatOf(file)
	if err != nil {
		return nil, time.Time{}, err
	}
	body, sound := checked(file[headerSize:])
	if !sound {
		return nil, time.Time{}, errors.New("it is cut short or corrupt, as its checksum does not match")
	}
	r := wire.Reader{Data: body}
	im, saved := image{}, time.Unix(0, int64(r.Uint()))
	for runs := r.Uint(); runs > 0 && r.Err == nil; runs-- {
		run := r.Text()
		for entries := r.Uint(); entries > 0 && r.Err == nil; entries-- {
			id, c := entryID{run, r.Text()}, content{data: r.Bytes()}
			if format == 2 {
				c.pieces = readPieceIDs(&r)
			}
			im[id] = c
		}
	}
	if r.Err != nil || len(r.Data) > 0 {
		return nil, time.Time{}, errMalformed
	}
	return im, saved, nil
}

func readPieceIDs(r *wire.Reader) (pieces []Piece) {
	for n := r.Uint(); n > 0 && r.Err == nil; n-- {
		var p Piece
		copy(p.ID[:], r.Take(uint64(len(p.ID))))
		pieces = append(pieces, p)
	}
	return pieces
}

func (f folder) pieceFile(id PieceID) string { return filepath.Join(f.path, piecesFolder, id.String()) }

// readPieces fills in the data of an image's pieces, and replaces damaged ones with lost ones.
func (f folder) readPieces(im image) (lost []lostPiece, err error) {
	for id, c := range im {
		for i, p := range c.pieces {
			if p.Lost() {
				continue
			}
			data, err := f.disk.ReadFile(f.pieceFile(p.ID))
			cause := "cut short or corrupt"
			if errors.Is(err, fs.ErrNotExist) {
				cause = "missing"
			} else if err != nil {
				return nil, err
			}
			c.pieces[i] = NewPiece(data)
			if c.pieces[i].ID != p.ID {
				c.pieces[i], lost = Piece{}, append(lost, lostPiece{file: f.pieceFile(p.ID), cause: cause, entry: id.name})
			}
		}
	}
	slices.SortFunc(lost, func(a, b lostPiece) int { return cmp.Or(cmp.Compare(a.entry, b.entry), cmp.Compare(a.file, b.file)) })
	return lost, nil
}

// removeEarlierFormats may be called once the log is durable. What it cannot delete is left for the next start.
func (f folder) removeEarlierFormats() {
	_ = f.disk.Remove(f.file(previousFile))
	names, _ := f.disk.List(f.file(piecesFolder))
	for _, name := range names {
		if id, err := hex.DecodeString(strings.TrimSuffix(name, disk.DraftSuffix)); err == nil && len(id) == len(PieceID{}) {
			_ = f.disk.Remove(filepath.Join(f.file(piecesFolder), name))
		}
	}
	_ = f.disk.Remove(f.file(piecesFolder)) // unless something else is in it
}
