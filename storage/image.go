package storage

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// An image holds entries of checkpoints, of any runs.
type image map[entryID]content

// The content of an entry is never changed once it is in an image.
type content struct {
	data   []byte
	pieces []Piece
}

func (c content) equal(other content) bool {
	return (c.data == nil) == (other.data == nil) && bytes.Equal(c.data, other.data) && samePieces(c.pieces, other.pieces)
}

// size is about the room that an entry takes in a log, before compression.
func (c content) size(id entryID) int64 {
	if c.data == nil {
		return 0
	}
	size := int64(len(id.run) + len(id.name) + len(c.data) + 8)
	for _, p := range c.pieces {
		size += int64(len(p.Data) + 1)
	}
	return size
}

func (im image) size() (size int64) {
	for id, c := range im {
		size += c.size(id)
	}
	return size
}

// A change gives an entry new content. Nil data stands for a deletion.
type change struct {
	id entryID
	content
}

// changes returns those that make the image out of an empty one, sorted by name.
func (im image) changes() []change {
	changes := make([]change, 0, len(im))
	for id, c := range im {
		changes = append(changes, change{id, c})
	}
	slices.SortFunc(changes, func(a, b change) int { return a.id.compare(b.id) })
	return changes
}

func (im image) apply(changes []change) {
	for _, c := range changes {
		if c.data == nil {
			delete(im, c.id)
		} else {
			im[c.id] = c.content
		}
	}
}

// In a frame, changes follow one another. Each is a run, a name, and 0 for a deletion or else 1 and:
//
//   - a delta for the data, against the entry's data before;
//   - the number of pieces that stay at the head of the entry's list;
//   - a list with one more than the size of each further piece, or 0 for a lost one;
//   - a delta for those pieces together, against the pieces that they replace. A piece that was
//     merged from others thus costs little more than what is new in it.
const (
	entryDeleted = 0
	entryWritten = 1
)

// appendChanges encodes changes to the image, each of another entry. Rebuilt is the number of bytes that replaying them produces.
func (im image) appendChanges(b []byte, changes []change) (encoded []byte, rebuilt int64) {
	for _, c := range changes {
		old := im[c.id]
		b = wire.AppendBytes(wire.AppendBytes(b, c.id.run), c.id.name)
		if c.data == nil {
			b = append(b, entryDeleted)
			continue
		}
		b = appendDelta(append(b, entryWritten), old.data, c.data)
		kept := 0
		for kept < min(len(old.pieces), len(c.pieces)) && old.pieces[kept].ID == c.pieces[kept].ID {
			kept++
		}
		b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(kept)), uint64(len(c.pieces)-kept))
		for _, p := range c.pieces[kept:] {
			size := uint64(len(p.Data)) + 1
			if p.Lost() {
				size = 0
			}
			b = binary.AppendUvarint(b, size)
		}
		added := joinPieces(c.pieces[kept:])
		b = appendDelta(b, joinPieces(old.pieces[kept:]), added)
		rebuilt += int64(len(c.data) + len(added))
	}
	return b, rebuilt
}

func joinPieces(pieces []Piece) []byte {
	if len(pieces) == 1 {
		return pieces[0].Data
	}
	parts := make([][]byte, len(pieces))
	for i, p := range pieces {
		parts[i] = p.Data
	}
	return slices.Concat(parts...)
}

// A replay builds an image from the changes in a log.
type replay struct {
	// The image's pieces get their IDs in finish. Until then, the lost ones are those with nil data.
	image image
	// spare holds each entry's data before last, whose memory its next change uses.
	spare   map[entryID][]byte
	rebuilt int64
}

func newReplay() *replay { return &replay{image: image{}, spare: map[entryID][]byte{}} }

// apply replays the changes of one save. After an error, the replay is of no further use.
func (p *replay) apply(changes []byte) error {
	r := &wire.Reader{Data: changes}
	for len(r.Data) > 0 && r.Err == nil {
		id := entryID{r.Text(), r.Text()}
		switch kind := r.Uint(); {
		case kind == entryDeleted:
			delete(p.image, id)
			delete(p.spare, id)
		case kind == entryWritten && max(len(id.run), len(id.name)) <= maxName:
			old := p.image[id]
			room := p.spare[id][:0]
			if room == nil {
				room = []byte{}
			}
			c := content{data: readDelta(r, room, old.data), pieces: p.readPieces(r, old.pieces)}
			p.image[id], p.spare[id] = c, old.data
			p.rebuilt += int64(len(c.data))
		default:
			r.Fail()
		}
	}
	if r.Err != nil {
		return errMalformed
	}
	return nil
}

func (p *replay) readPieces(r *wire.Reader, old []Piece) []Piece {
	kept := r.Uint()
	var sizes []uint64
	for n := r.Uint(); n > 0 && r.Err == nil; n-- {
		sizes = append(sizes, r.Uint())
	}
	if kept > uint64(len(old)) {
		r.Fail()
		return nil
	}
	added := wire.Reader{Data: readDelta(r, []byte{}, joinPieces(old[kept:]))}
	p.rebuilt += int64(len(added.Data))
	pieces := old[:kept]
	for _, size := range sizes {
		var piece Piece
		if size > 0 {
			piece.Data = added.Take(size - 1)
		}
		pieces = append(pieces, piece)
	}
	if added.Err != nil || len(added.Data) > 0 {
		r.Fail()
	}
	return pieces
}

// finish gives each piece its ID, and memory of its own.
func (p *replay) finish() image {
	for id, c := range p.image {
		var pieces []Piece
		for _, piece := range c.pieces {
			if piece.Data != nil {
				piece = NewPiece(bytes.Clone(piece.Data))
			}
			pieces = append(pieces, piece)
		}
		p.image[id] = content{c.data, pieces}
	}
	return p.image
}
