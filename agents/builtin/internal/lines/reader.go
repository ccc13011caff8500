// Package lines reads a text file or a pipe line by line, in any encoding and in bounded memory.
package lines

import (
	"bytes"
	"errors"
	"io"
)

const (
	bufferSize = 64 << 10
	// maxLength bounds a line, with those that extend it.
	maxLength = 4 << 20
)

var (
	// ErrNotYet says that a pipe holds no whole line at present.
	ErrNotYet = errors.New("no line has come yet")
	// ErrTooLong is returned once for a line that is then passed over.
	ErrTooLong = errors.New("the line is longer than 4 MiB")
)

// A Position is the start of a line.
type Position struct {
	// Offset counts the bytes before it, after decoding.
	Offset int64
	// Before counts the lines before it.
	Before int
}

// Line returns the line's number, from 1.
func (p Position) Line() int { return p.Before + 1 }

// A Reader splits text at LF, CRLF and CR.
type Reader struct {
	in  io.Reader
	err error

	buffer []byte
	// base is the offset of buffer[0].
	base int64
	// start and next index the current line and the one after it.
	start, next int
	// before and count are the numbers of lines before start and next.
	before, count int
	// lf and cr index the next of those bytes, or the buffer's end. Below next they are out of date.
	lf, cr int
	// afterCR is set while the LF of a CRLF may be still to come.
	afterCR bool
	// overlong is set while the rest of a line is passed over.
	overlong bool
}

// NewReader reads UTF-8 text that begins at the given position.
func NewReader(in io.Reader, at Position) *Reader {
	return &Reader{in: in, base: at.Offset, before: at.Before, count: at.Before, lf: -1, cr: -1}
}

// Position returns the position of the current line.
func (r *Reader) Position() Position { return Position{r.base + int64(r.start), r.before} }

// End returns the position after the current line.
func (r *Reader) End() Position { return Position{r.base + int64(r.next), r.count} }

// Next returns the next line without its end. It is valid until the reader is next used.
func (r *Reader) Next() ([]byte, error) {
	if r.next < r.cr && !r.afterCR && !r.overlong { // the fast path, for a whole line that ends in LF
		rest := r.buffer[r.next:r.cr]
		if end := bytes.IndexByte(rest, '\n'); end >= 0 {
			r.start, r.before = r.next, r.count
			r.next, r.count = r.next+end+1, r.count+1
			return rest[:end], nil
		}
	}
	for {
		r.start, r.before = r.next, r.count
		line, err := r.advance(true)
		if !r.overlong || err != nil {
			return line, err
		}
		r.overlong = false
	}
}

// Extend adds the next line to the current one, and returns both with the line end between them.
func (r *Reader) Extend() ([]byte, error) { return r.advance(false) }

// Current returns the current line with its end.
func (r *Reader) Current() []byte { return r.buffer[r.start:r.next] }

// Rewind goes back to a position, and reports whether that was still at hand. The start and all
// the ends of the current line are.
func (r *Reader) Rewind(to Position) bool {
	i := to.Offset - r.base
	if i < 0 || i > int64(len(r.buffer)) {
		return false
	}
	r.start, r.next, r.before, r.count = int(i), int(i), to.Before, to.Before
	r.lf, r.cr, r.afterCR = -1, -1, i > 0 && r.buffer[i-1] == '\r'
	return true
}

func (r *Reader) advance(first bool) ([]byte, error) {
	for {
		if r.afterCR && r.next < len(r.buffer) {
			r.afterCR = false
			if r.buffer[r.next] == '\n' {
				if r.next++; first {
					r.start = r.next
				}
			}
		}
		if r.lf < r.next {
			r.lf = r.find('\n')
		}
		if r.cr < r.next {
			r.cr = r.find('\r')
		}
		end := min(r.lf, r.cr)
		switch {
		case end < len(r.buffer):
			r.afterCR = end == r.cr
			r.next = end + 1
		case r.err == io.EOF && r.next < end: //nolint:errorlint // readers return io.EOF itself
			r.next = end
		case r.err != nil:
			return nil, r.err
		default:
			if err := r.fill(first); err != nil {
				return nil, err
			}
			continue
		}
		r.count++
		return r.buffer[r.start:end], nil
	}
}

func (r *Reader) find(c byte) int {
	if i := bytes.IndexByte(r.buffer[r.next:], c); i >= 0 {
		return r.next + i
	}
	return len(r.buffer)
}

// fill reads more text, and keeps the current line.
func (r *Reader) fill(first bool) error {
	if r.overlong {
		r.start, r.next = len(r.buffer), len(r.buffer)
	}
	if len(r.buffer)-r.start >= maxLength {
		r.overlong = first
		return ErrTooLong
	}
	if len(r.buffer) == cap(r.buffer) {
		kept := r.buffer[r.start:]
		if size := max(2*len(kept), bufferSize); size > cap(r.buffer) {
			r.buffer = make([]byte, 0, size)
		}
		r.buffer = append(r.buffer[:0], kept...)
		r.base += int64(r.start)
		r.start, r.next = 0, r.next-r.start
	}
	n, err := r.in.Read(r.buffer[len(r.buffer):cap(r.buffer)])
	r.buffer = r.buffer[:len(r.buffer)+n]
	r.lf, r.cr = -1, -1
	if errors.Is(err, ErrNotYet) {
		return err
	}
	r.err = err
	return nil
}
