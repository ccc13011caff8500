package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
)

// A backup is [Magic], a byte of its version, and blocks. A block is its kind; its length as four little-endian bytes, and
// again with all bits inverted; its data; and the SHA-256 of all the file up to there. So a reader passes on only what it
// has checked, and can tell a damaged file from one that is cut short.
const (
	// Magic begins every backup.
	Magic     = "TSDL backup\n"
	version   = 1
	blockHead = 1 + 4 + 4
	maxBlock  = 256 << 10
)

// The kinds of block.
const (
	// The dataBlocks together hold the entries.
	dataBlock = iota + 1
	// endBlock is empty, and ends a whole backup.
	endBlock
	// abortBlock ends one that could not be finished, with the cause.
	abortBlock
)

// A blockWriter cuts a stream into blocks.
type blockWriter struct {
	to      io.Writer
	sum     hash.Hash
	pending []byte
	// err is the first failure, after which nothing more is written.
	err error
}

func newBlockWriter(to io.Writer) *blockWriter {
	w := &blockWriter{sum: sha256.New()}
	w.to = io.MultiWriter(to, w.sum)
	w.emit(append([]byte(Magic), version))
	return w
}

func (w *blockWriter) emit(data []byte) {
	if w.err == nil {
		_, w.err = w.to.Write(data)
	}
}

func (w *blockWriter) block(kind byte, data []byte) {
	size := uint32(len(data))
	w.emit(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32([]byte{kind}, size), ^size))
	w.emit(data)
	w.emit(w.sum.Sum(nil))
}

func (w *blockWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), maxBlock-len(w.pending))
		w.pending, rest = append(w.pending, rest[:n]...), rest[n:]
		if len(w.pending) == maxBlock {
			w.block(dataBlock, w.pending)
			w.pending = w.pending[:0]
		}
	}
	return len(p), w.err
}

// close ends the file, which is whole unless there is a cause.
func (w *blockWriter) close(cause error) error {
	if cause != nil {
		text := cause.Error()
		w.block(abortBlock, []byte(text[:min(len(text), maxBlock)]))
		return cause
	}
	w.block(dataBlock, w.pending)
	w.block(endBlock, nil)
	return w.err
}

// A blockReader gives back the stream. It returns [io.EOF] only at the end of a whole file.
type blockReader struct {
	from   io.Reader
	sum    hash.Hash
	offset int64
	// unread is the end of the latest block, which is in buffer.
	buffer, unread []byte
	err            error
}

func newBlockReader(from io.Reader) (*blockReader, error) {
	r := &blockReader{sum: sha256.New(), buffer: make([]byte, maxBlock)}
	r.from = io.TeeReader(from, r.sum)
	head := make([]byte, len(Magic)+1)
	err := r.fill(head)
	switch known := min(int(r.offset), len(Magic)); {
	case string(head[:known]) != Magic[:known] && bytes.HasPrefix(head, []byte(Magic[:len(Magic)-1]+"\r")):
		return nil, errors.New("its line ends were changed, as by a transfer in text mode")
	case string(head[:known]) != Magic[:known]:
		return nil, errors.New("it is not a backup")
	case err != nil:
		return nil, err
	case head[len(Magic)] != version:
		return nil, fmt.Errorf("its format is version %d, and this program reads version %d; use the release that made it, or a later one", head[len(Magic)], version)
	}
	return r, nil
}

func (r *blockReader) fill(p []byte) error {
	n, err := io.ReadFull(r.from, p)
	r.offset += int64(n)
	switch ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); {
	case ended && r.offset == 0:
		return errors.New("it is empty")
	case ended:
		return fmt.Errorf("it is cut short after %d bytes", r.offset)
	}
	return err
}

func (r *blockReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 && r.err == nil {
		r.err = r.next()
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *blockReader) next() error {
	start, head := r.offset, make([]byte, blockHead)
	if err := r.fill(head); err != nil {
		return err
	}
	size := binary.LittleEndian.Uint32(head[1:])
	if size != ^binary.LittleEndian.Uint32(head[5:]) || size > maxBlock {
		return fmt.Errorf("it is damaged between bytes %d and %d", start, r.offset)
	}
	data := r.buffer[:size]
	if err := r.fill(data); err != nil {
		return err
	}
	want, got := r.sum.Sum(nil), make([]byte, sha256.Size)
	if err := r.fill(got); err != nil {
		return err
	}
	switch {
	case !bytes.Equal(got, want) || head[0] < dataBlock || head[0] > abortBlock:
		return fmt.Errorf("it is damaged between bytes %d and %d", start, r.offset)
	case head[0] == abortBlock:
		return fmt.Errorf("the node could not finish it: %q", data)
	case head[0] == dataBlock:
		r.unread = data
		return nil
	}
	if n, _ := io.ReadFull(r.from, head[:1]); n > 0 { // whatever else the read says, the file was whole
		return fmt.Errorf("it is damaged: something follows its end, at byte %d", r.offset)
	}
	return io.EOF
}
