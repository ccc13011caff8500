package lines

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// A Source is a file, a pipe, or with the path "-" standard input.
type Source struct {
	Files agents.Files
	Path  string
	// Sent, unless nil, stands in for the file.
	Sent []byte
	// Encoding is nil unless the user has named one.
	Encoding encoding.Encoding
	// Live says that the run is in real time, where nothing waits for a pipe that has gone quiet.
	Live bool
	// Start is where the first reader of a live pipe begins, since such a pipe does not repeat what
	// it gave an earlier process.
	Start Position
}

// Name names the source in messages.
func (s Source) Name() string {
	if s.Path == "-" {
		return "standard input"
	}
	return s.Files.Path(s.Path)
}

// A File is an open source.
type File struct {
	*Reader
	// Pipe tells whether the source can be read only once.
	Pipe bool
	// Partial tells whether a preview ends before its source does.
	Partial bool
	close   func() error
}

// Close closes a regular file. A pipe is kept for the next reader in this process.
func (f *File) Close() error {
	if f.close == nil {
		return nil
	}
	return f.close()
}

// Preview opens the source without using it up. Of a pipe it gives only the first lines.
func (s Source) Preview() (*File, error) { return s.PreviewAt(Position{}) }

// PreviewAt is like Preview, and begins at a position.
func (s Source) PreviewAt(at Position) (*File, error) {
	f, p, err := s.open()
	if err != nil {
		return nil, err
	}
	if p == nil {
		return s.enter(f, at)
	}
	head, whole, err := p.preview(s.Live)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.Name(), err)
	}
	head = head[min(at.Offset, int64(len(head))):]
	return &File{Reader: NewReader(bytes.NewReader(head), at), Pipe: true, Partial: !whole}, nil
}

// Forget uses up a pipe whose preview was all of it, so that the next reader opens it anew.
func (s Source) Forget() { pipes.Delete(s.Name()) }

// Open opens the source at a position. A pipe that is already past it continues where it is.
// A live pipe returns [ErrNotYet] instead of waiting, and calls ready when more has come.
func (s Source) Open(at Position, ready func()) (*File, error) {
	f, p, err := s.open()
	if err != nil {
		return nil, err
	}
	if p == nil {
		return s.enter(f, at)
	}
	start := s.Start
	if !s.Live {
		start, ready = at, nil
	}
	r, err := p.claim(start, at, ready)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.Name(), err)
	}
	return &File{Reader: r, Pipe: true, close: p.release}, nil
}

// open returns either a regular file or a pipe.
func (s Source) open() (io.ReadSeekCloser, *pipe, error) {
	if s.Sent != nil {
		return inMemory{bytes.NewReader(s.Sent)}, nil, nil
	}
	if p := findPipe(s.Name()); p != nil {
		return nil, p, nil
	}
	if s.Path == "-" {
		return nil, newPipe(s.Name(), io.NopCloser(os.Stdin), s.Encoding), nil
	}
	f, err := s.Files.Open(s.Path)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = fmt.Errorf("%s is a folder, not a file", s.Name())
	case info.Mode().IsRegular():
		return f, nil, nil
	default:
		return nil, newPipe(s.Name(), f, s.Encoding), nil
	}
	return nil, nil, errors.Join(err, f.Close())
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

func (s Source) enter(f io.ReadSeekCloser, at Position) (*File, error) {
	text, skipped, err := decode(f, s.Encoding)
	if err == nil && at.Offset > 0 {
		before := at.Offset - 1
		if skipped >= 0 {
			text = f
			_, err = f.Seek(skipped+before, io.SeekStart)
		} else {
			_, err = io.CopyN(io.Discard, text, before)
		}
		if errors.Is(err, io.EOF) || err == nil && !atLineEnd(text) {
			err = fmt.Errorf("it has changed, so that line %d is no longer where it was", at.Line())
		}
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("read %s: %w", s.Name(), err), f.Close())
	}
	return &File{Reader: NewReader(text, at), close: f.Close}, nil
}

// atLineEnd reads one byte, and reports whether it ends a line or the text.
func atLineEnd(text io.Reader) bool {
	var b [1]byte
	if _, err := io.ReadFull(text, b[:]); err != nil {
		return false
	}
	if b[0] == '\n' || b[0] == '\r' {
		return true
	}
	_, err := io.ReadFull(text, b[:])
	return errors.Is(err, io.EOF)
}
