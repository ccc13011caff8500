package file

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

const (
	// maxOpen bounds a sink's open files. The one that was used longest ago is closed first.
	maxOpen = 128
	// maxReplaced bounds the files that a sink replaces, each of which it must remember.
	maxReplaced = 100_000
	// maxAppended bounds the files that an appending sink remembers.
	maxAppended = 4096
)

// A ledger is a sink's state: which files the run has written, and how far.
type ledger struct {
	// Began is when the run first started, in Unix nanoseconds by the wall clock.
	Began int64
	Sizes map[string]int64
}

// outputs are the files of one sink.
type outputs struct {
	env      agents.Env
	ledger   *ledger
	header   []byte
	appends  bool
	standard bool

	open   map[string]*output
	latest *output
	turns  uint64
}

func (o *outputs) write(name, row []byte) error {
	out := o.latest
	if out == nil || out.name != string(name) {
		var err error
		if out, err = o.use(name, row); err != nil {
			o.env.Drop(1)
			return err
		}
	}
	return out.write(row)
}

// use makes the named file the latest, and opens it if need be. Row is the next for it, if known.
func (o *outputs) use(name, row []byte) (*output, error) {
	out := o.open[string(name)]
	if out == nil {
		err := o.makeRoom()
		if err == nil {
			out, err = o.begin(string(name), row)
		}
		if err != nil {
			return nil, err
		}
		if o.open == nil {
			o.open = map[string]*output{}
		}
		o.open[out.name] = out
	}
	o.turns++
	o.latest, out.turn = out, o.turns
	return out, nil
}

func (o *outputs) makeRoom() error {
	if len(o.open) < maxOpen {
		return nil
	}
	oldest := o.latest
	for _, out := range o.open {
		if out.turn < oldest.turn {
			oldest = out
		}
	}
	err := o.closeOne(oldest)
	if o.appends && len(o.ledger.Sizes) > maxAppended {
		maps.DeleteFunc(o.ledger.Sizes, func(name string, _ int64) bool { return o.open[name] == nil })
	}
	return err
}

// begin opens a file, and gives it the header if it needs one.
func (o *outputs) begin(name string, row []byte) (*output, error) {
	_, known := o.ledger.Sizes[name]
	out := &output{env: o.env, name: name, file: os.Stdout, shared: o.standard}
	if !o.standard {
		if !known && len(o.ledger.Sizes) >= maxReplaced {
			return nil, fmt.Errorf("the path has led to %d files; use an input with fewer values in it, or set append to true", maxReplaced)
		}
		if err := out.open(known || o.appends); err != nil {
			return nil, err
		}
	}
	if out.size > 0 {
		if known || !o.env.Replays() || out.modified.UnixNano() < o.ledger.Began-int64(fileClockLag) {
			row = nil
		}
		if err := out.prepareAppend(o.header, row); err != nil {
			return nil, errors.Join(err, out.file.Close())
		}
	}
	if out.size == 0 && (out.regular || !known) {
		out.header, out.buffer = o.header, slices.Clone(o.header)
	}
	o.ledger.Sizes[name] = out.size
	if !o.standard {
		o.env.Wrote(out.path())
	}
	return out, nil
}

// takeBack cuts every file to its size in the ledger.
func (o *outputs) takeBack() error {
	if o.standard {
		return nil
	}
	for name, size := range o.ledger.Sizes {
		if err := cutBack(o.env, name, size); err != nil {
			return err
		}
	}
	return nil
}

func (o *outputs) flush() (err error) {
	for _, out := range o.open {
		err = errors.Join(err, out.flush())
	}
	return err
}

// sync brings the files and the ledger up to date.
func (o *outputs) sync() (err error) {
	for _, out := range o.open {
		err = errors.Join(err, out.sync())
		o.ledger.Sizes[out.name] = out.size
	}
	return err
}

func (o *outputs) close() (err error) {
	for _, name := range slices.Sorted(maps.Keys(o.open)) {
		err = errors.Join(err, o.closeOne(o.open[name]))
	}
	return err
}

func (o *outputs) closeOne(out *output) error {
	err := out.close()
	o.ledger.Sizes[out.name] = out.size
	delete(o.open, out.name)
	if o.latest == out {
		o.latest = nil
	}
	return err
}
