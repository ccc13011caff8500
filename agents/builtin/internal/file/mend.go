package file

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// fileClockLag is how far the times of files may trail the wall clock.
const fileClockLag = 20 * time.Millisecond

// cutBack shortens a file to the given size. One that is already shorter loses only a broken
// last row, and a missing one stays missing.
func cutBack(env agents.Env, name string, size int64) error {
	files := env.Shape().Files
	f, err := files.OpenFile(name, os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) {
		env.Log().Warn("a file that the run had written is gone", "file", files.Path(name))
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == size {
		return err
	}
	if info.Size() < size {
		env.Log().Warn("a file has lost rows that the run had written", "file", files.Path(name), "bytes", info.Size(), "expected", size)
		if size, err = findCut(f, nil); err != nil {
			return err
		}
	}
	return f.Truncate(size)
}

// findCut returns where the last run of lines that begin row starts or, if there is none, where
// the last whole line ends.
func findCut(r io.Reader, row []byte) (int64, error) {
	row = row[:bytes.IndexByte(row, '\n')+1]
	in := bufio.NewReaderSize(r, max(len(row), flushSize))
	var offset, whole int64
	found, matching := int64(-1), false
	for {
		line, err := in.ReadSlice('\n')
		offset += int64(len(line))
		switch {
		case err == nil:
			matches := offset-whole == int64(len(row)) && bytes.Equal(line, row)
			if matches && !matching {
				found = whole
			}
			whole, matching = offset, matches
		case errors.Is(err, bufio.ErrBufferFull):
		case !errors.Is(err, io.EOF):
			return 0, err
		case found >= 0:
			return found, nil
		default:
			return whole, nil
		}
	}
}

// prepareAppend checks that a file with content has the header, and makes it end in a line break.
//
// A file that was begun after the checkpoint from which the run resumes has no size in the ledger.
// For such a file, repeated is the first row to come again, and the file is cut where that stands.
func (o *output) prepareAppend(header, repeated []byte) error {
	f, err := o.env.Shape().Files.OpenFile(o.name, os.O_RDWR)
	if err != nil {
		return err
	}
	defer f.Close()
	if repeated != nil {
		if o.size, err = findCut(f, repeated); err != nil {
			return err
		}
	}
	if o.size > 0 {
		if err := o.checkHeader(f, header); err != nil {
			return err
		}
		var last [1]byte
		if _, err := f.ReadAt(last[:], o.size-1); err != nil {
			return err
		}
		if last[0] != '\n' {
			if _, err := f.WriteAt([]byte{'\n'}, o.size); err != nil {
				return err
			}
			o.size++
		}
	}
	if repeated != nil {
		return f.Truncate(o.size)
	}
	return nil
}

func (o *output) checkHeader(f *os.File, header []byte) error {
	if len(header) == 0 {
		return nil
	}
	want := bytes.TrimSuffix(header, []byte("\n"))
	head := make([]byte, len(want)+200)
	n, err := f.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	head = bytes.TrimPrefix(head[:n], []byte("\uFEFF"))
	if rest, ok := bytes.CutPrefix(head, want); ok && (len(rest) == 0 || rest[0] == '\n' || rest[0] == '\r') {
		return nil
	}
	got, _, _ := bytes.Cut(head, []byte("\n"))
	return fmt.Errorf("cannot add to %s: its header is %q, and the new rows need %q; move the file away or choose another path",
		o.path(), bytes.TrimSpace(got), want)
}
