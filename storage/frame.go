package storage

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/tsdlplatform/tsdl-platform/internal/wire"
)

// Format 3 is a log. The header is followed by one frame for each save. The first frame holds all
// entries, and each later one the changes since the frame before.
//
// A frame is the size of its body in eight bytes, a checksum of that size, the body, and a checksum
// of the body. The body is the save's number, its time in Unix nanoseconds, a number that says
// whether the rest is compressed with Zstandard (1) or not (0), and the changes.
const (
	frameHeader = 8 + crc32.Size
	// compressFrom is the size of changes below which compression cannot save much of a disk's page.
	compressFrom = 1024
)

// errUnfinished describes the end that a log may have after a crash.
var errUnfinished = errors.New("its last save is cut short")

// A framer makes the frames of one log.
type framer struct{ compressor *zstd.Encoder }

func (f *framer) compress(b, changes []byte) []byte {
	if f.compressor == nil { // its options are valid, so it cannot fail
		f.compressor, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(128<<10), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false))
	}
	return f.compressor.EncodeAll(changes, b)
}

// A frame is one save, as it was read from a log.
type frame struct {
	number     uint64
	saved      time.Time
	compressed bool
	payload    []byte
}

func (f *framer) appendFrame(b []byte, number uint64, saved time.Time, changes []byte) []byte {
	start := len(b)
	b = append(b, make([]byte, frameHeader)...)
	b = binary.AppendVarint(binary.AppendUvarint(b, number), saved.UnixNano())
	if len(changes) < compressFrom {
		b = append(append(b, 0), changes...)
	} else {
		b = f.compress(append(b, 1), changes)
	}
	size := binary.LittleEndian.AppendUint64(nil, uint64(len(b)-start-frameHeader))
	copy(b[start:], appendChecksum(size, 0))
	return appendChecksum(b, start+frameHeader)
}

func (f frame) changes() ([]byte, error) {
	if !f.compressed {
		return f.payload, nil
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(f.payload, nil)
}

// readFrames returns the frames that follow a log's header, up to the first flaw.
func readFrames(rest []byte) (frames []frame, flaw error) {
	for len(rest) > 0 && flaw == nil {
		var f frame
		f, rest, flaw = readFrame(rest)
		if flaw == nil && len(frames) > 0 && f.number != frames[len(frames)-1].number+1 {
			flaw = errors.New("its saves are out of order")
		}
		if flaw == nil {
			frames = append(frames, f)
		}
	}
	if len(frames) == 0 && (flaw == nil || errors.Is(flaw, errUnfinished)) {
		flaw = errCutShort // a log gets its name only once its first frame is on disk
	}
	return frames, flaw
}

// readFrame allows for a power cut that has left zeros in place of the end of a file.
func readFrame(b []byte) (f frame, rest []byte, flaw error) {
	corrupt := errors.New("it is corrupt, as a checksum does not match")
	if len(b) < frameHeader+crc32.Size || allZeros(b[frameHeader-1:]) {
		return f, nil, errUnfinished
	}
	head, sound := checked(b[:frameHeader])
	if !sound {
		return f, nil, corrupt
	}
	size := binary.LittleEndian.Uint64(head)
	if size > uint64(len(b)-frameHeader-crc32.Size) {
		return f, nil, errUnfinished
	}
	end := frameHeader + int(size) + crc32.Size
	body, sound := checked(b[frameHeader:end])
	if !sound && allZeros(b[end-crc32.Size:]) {
		return f, nil, errUnfinished
	} else if !sound {
		return f, nil, corrupt
	}
	r := wire.Reader{Data: body}
	f.number, f.saved, f.compressed = r.Uint(), time.Unix(0, r.Int()), r.Uint() == 1
	if r.Err != nil {
		return f, nil, errMalformed
	}
	f.payload = r.Data
	return f, b[end:], nil
}
