package storage

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"time"
)

// A checkpoint file has a header that is the same in every format: the magic, the format's number
// and a checksum of the two, which tells a newer file from a damaged one. Format 1 goes on with
// the time of saving in Unix nanoseconds, the runs, and a checksum of all that follows the header.
// A run is a name and a list of entries, and an entry is a name and data. Lists, names and data
// start with their length. Those numbers and the time are uvarints; the others have four bytes,
// little-endian. Checksums are CRC-32C.
//
// In format 2 each entry ends with the list of its pieces' IDs. A file without pieces is in format 1.
// An ID of zeros stands for a piece that was lost.
const (
	magic      = "TSDLCKPT"
	format     = 2
	headerSize = len(magic) + 4 + crc32.Size
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// An image is the content of a checkpoint file.
type image struct {
	saved time.Time
	runs  map[string][]Entry
	// pieces lack their data when the file has just been decoded.
	pieces map[entryID][]Piece
}

// A newerFormat is the number of a format that only a later release reads.
type newerFormat uint32

func (f newerFormat) Error() string {
	return fmt.Sprintf("it is in format %d, but this release reads only formats up to %d; use a newer release or another data folder", uint32(f), format)
}

func header(format uint32) []byte {
	b := binary.LittleEndian.AppendUint32([]byte(magic), format)
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

func (im image) encode(file io.Writer) error {
	version := uint32(format)
	if len(im.pieces) == 0 {
		version = 1
	}
	if _, err := file.Write(header(version)); err != nil {
		return err
	}
	sum := crc32.New(castagnoli)
	w := bufio.NewWriterSize(io.MultiWriter(file, sum), 64<<10)
	// The writer keeps its first error for Flush.
	number := func(n uint64) { _, _ = w.Write(binary.AppendUvarint(w.AvailableBuffer(), n)) }
	field := func(b []byte) { number(uint64(len(b))); _, _ = w.Write(b) }
	number(uint64(im.saved.UnixNano()))
	number(uint64(len(im.runs)))
	for _, run := range slices.Sorted(maps.Keys(im.runs)) {
		field([]byte(run))
		number(uint64(len(im.runs[run])))
		for _, e := range im.runs[run] {
			field([]byte(e.Name))
			if field(e.Data); version == 1 {
				continue
			}
			pieces := im.pieces[entryID{run, e.Name}]
			number(uint64(len(pieces)))
			for _, p := range pieces {
				_, _ = w.Write(p.ID[:])
			}
		}
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return binary.Write(file, binary.LittleEndian, sum.Sum32())
}

// decode reads a checkpoint file. An error other than a newerFormat says how it is damaged.
func decode(file []byte) (image, error) {
	switch {
	case len(file) == 0:
		return image{}, errors.New("it is empty")
	case len(bytes.TrimLeft(file, "\x00")) == 0:
		return image{}, errors.New("it holds only zeros")
	case len(file) < headerSize+crc32.Size:
		return image{}, errors.New("it is cut short")
	}
	version := binary.LittleEndian.Uint32(file[len(magic):])
	body, sum := file[headerSize:len(file)-crc32.Size], file[len(file)-crc32.Size:]
	switch {
	case !bytes.HasPrefix(file, header(version)):
		return image{}, errors.New("its header is corrupt")
	case version > format:
		return image{}, newerFormat(version)
	case crc32.Checksum(body, castagnoli) != binary.LittleEndian.Uint32(sum):
		return image{}, errors.New("it is cut short or corrupt, as its checksum does not match")
	}
	return decodeBody(body, version)
}

func decodeBody(body []byte, version uint32) (image, error) {
	r := reader{rest: body}
	im := image{saved: time.Unix(0, int64(r.number())), runs: map[string][]Entry{}, pieces: map[entryID][]Piece{}}
	for runs := r.number(); runs > 0 && !r.failed; runs-- {
		run := string(r.field())
		for entries := r.number(); entries > 0 && !r.failed; entries-- {
			e := Entry{Name: string(r.field()), Data: r.field()}
			if im.runs[run] = append(im.runs[run], e); version == 1 {
				continue
			}
			if pieces := r.pieces(); pieces != nil {
				im.pieces[entryID{run, e.Name}] = pieces
			}
		}
	}
	if r.failed || len(r.rest) > 0 {
		return image{}, errors.New("its entries are malformed")
	}
	return im, nil
}

type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) number() uint64 {
	number, n := binary.Uvarint(r.rest)
	r.rest, r.failed = r.rest[max(n, 0):], r.failed || n <= 0
	return number
}

func (r *reader) pieces() (pieces []Piece) {
	for n := r.number(); n > 0 && !r.failed; n-- {
		var p Piece
		copy(p.ID[:], r.take(uint64(len(p.ID))))
		pieces = append(pieces, p)
	}
	return pieces
}

func (r *reader) field() []byte { return r.take(r.number()) }

func (r *reader) take(size uint64) []byte {
	if size > uint64(len(r.rest)) {
		r.failed = true
		return nil
	}
	field := r.rest[:size]
	r.rest = r.rest[size:]
	return field
}
