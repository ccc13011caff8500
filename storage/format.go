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
const (
	magic      = "TSDLCKPT"
	format     = 1
	headerSize = len(magic) + 4 + crc32.Size
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// An image is the content of a checkpoint file.
type image struct {
	saved time.Time
	runs  map[string][]Entry
}

// A newerFormat is the number of a format that only a later release reads.
type newerFormat uint32

func (f newerFormat) Error() string {
	return fmt.Sprintf("it is in format %d, but this release reads only format %d; use a newer release or another data folder", uint32(f), format)
}

func header(format uint32) []byte {
	b := binary.LittleEndian.AppendUint32([]byte(magic), format)
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

func (im image) encode(file io.Writer) error {
	if _, err := file.Write(header(format)); err != nil {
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
			field(e.Data)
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
	return decodeBody(body)
}

func decodeBody(body []byte) (image, error) {
	r := reader{rest: body}
	im := image{saved: time.Unix(0, int64(r.number())), runs: map[string][]Entry{}}
	for runs := r.number(); runs > 0 && !r.failed; runs-- {
		run := string(r.field())
		for entries := r.number(); entries > 0 && !r.failed; entries-- {
			im.runs[run] = append(im.runs[run], Entry{Name: string(r.field()), Data: r.field()})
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

func (r *reader) field() []byte {
	size := r.number()
	if size > uint64(len(r.rest)) {
		r.failed = true
		return nil
	}
	field := r.rest[:size]
	r.rest = r.rest[size:]
	return field
}
