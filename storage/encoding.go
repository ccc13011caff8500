package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// A checkpoint file has a header that is the same in every format: the magic, the format's number
// and a checksum of the two, which tells a newer file from a damaged one.
//
// In all formats, checksums are CRC-32C, and numbers of a fixed size are little-endian. Other numbers
// are varints. Lists, names and data start with their length.
const (
	magic      = "TSDLCKPT"
	logFormat  = 3
	headerSize = len(magic) + 4 + crc32.Size
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errCutShort  = errors.New("it is cut short")
	errMalformed = errors.New("its entries are malformed")
)

// A newerFormat is the number of a format that only a later release reads.
type newerFormat uint32

func (f newerFormat) Error() string {
	return fmt.Sprintf("it is in format %d, but this release reads only formats up to %d; use a newer release or another data folder", uint32(f), logFormat)
}

func header(format uint32) []byte {
	return appendChecksum(binary.LittleEndian.AppendUint32([]byte(magic), format), 0)
}

// formatOf reads a file's header. An error other than a newerFormat says how the file is damaged.
func formatOf(file []byte) (uint32, error) {
	switch {
	case len(file) == 0:
		return 0, errors.New("it is empty")
	case allZeros(file):
		return 0, errors.New("it holds only zeros")
	case len(file) < headerSize:
		return 0, errCutShort
	}
	format := binary.LittleEndian.Uint32(file[len(magic):])
	switch {
	case format == 0 || !bytes.HasPrefix(file, header(format)):
		return 0, errors.New("its header is corrupt")
	case format > logFormat:
		return 0, newerFormat(format)
	}
	return format, nil
}

func allZeros(b []byte) bool { return len(bytes.TrimLeft(b, "\x00")) == 0 }

// appendChecksum adds the checksum of b[from:].
func appendChecksum(b []byte, from int) []byte {
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b[from:], castagnoli))
}

// checked returns b without the checksum that it ends with, and whether that matches.
func checked(b []byte) ([]byte, bool) {
	end := len(b) - crc32.Size
	if end < 0 {
		return nil, false
	}
	return b[:end], crc32.Checksum(b[:end], castagnoli) == binary.LittleEndian.Uint32(b[end:])
}
