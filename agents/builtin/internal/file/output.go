package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// flushSize is how much a file's buffer holds before it is written.
const flushSize = 32 << 10

// standardOutput keeps the rows of several sinks whole.
var standardOutput sync.Mutex

// An output is one open file. It is only ever sent whole rows.
type output struct {
	env  agents.Env
	name string
	file *os.File
	// shared marks standard output, and regular a file that is neither pipe nor device.
	shared, regular bool
	// modified is the file's time when it was opened.
	modified time.Time
	// size counts the bytes in the file, of which synced are known to be on the disk.
	size, synced int64
	// header begins the file, unless that was done before it was opened.
	header, buffer []byte
	rows           int
	// turn tells how recently the file was used.
	turn uint64
}

func (o *output) path() string {
	if o.shared {
		return "standard output"
	}
	return o.env.Shape().Files.Path(o.name)
}

func (o *output) open(keep bool) (err error) {
	flag := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !keep {
		flag |= os.O_TRUNC
	}
	if o.file, err = o.env.Shape().Files.OpenFile(o.name, flag); err != nil {
		return err
	}
	info, err := o.file.Stat()
	if err != nil {
		return errors.Join(err, o.file.Close())
	}
	if o.regular = info.Mode().IsRegular(); o.regular {
		o.size, o.modified = info.Size(), info.ModTime()
	}
	return nil
}

func (o *output) write(row []byte) error {
	if o.size == 0 && len(o.buffer) == 0 {
		o.buffer = append(o.buffer, o.header...) // a failed write has lost it
	}
	o.buffer = append(o.buffer, row...)
	o.rows++
	if len(o.buffer) < flushSize {
		return nil
	}
	return o.flush()
}

// flush writes the buffer. If that fails, its rows are dropped, and none is left in part.
func (o *output) flush() error {
	if len(o.buffer) == 0 {
		return nil
	}
	if o.shared {
		standardOutput.Lock()
		defer standardOutput.Unlock()
	}
	buffer, rows := o.buffer, o.rows
	o.buffer, o.rows = o.buffer[:0], 0
	n, err := o.file.Write(buffer)
	if err == nil {
		o.size += int64(n)
		return nil
	}
	o.env.Drop(rows)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	err = fmt.Errorf("write %s: %w (rows lost: %d)", o.path(), err, rows)
	switch {
	case o.shared, errors.Is(err, syscall.EPIPE):
		return agents.Fatal(err)
	case o.regular && n > 0:
		err = errors.Join(err, cutBack(o.env, o.name, o.size))
	}
	return err
}

func (o *output) sync() error {
	if err := o.flush(); err != nil || !o.regular || o.synced == o.size || !o.env.Durable() {
		return err
	}
	o.synced = o.size
	return o.file.Sync()
}

func (o *output) close() error {
	if o.shared {
		return o.flush()
	}
	return errors.Join(o.sync(), o.file.Close())
}
