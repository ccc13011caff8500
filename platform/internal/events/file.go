package events

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/longlock"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/managers/protocol"
)

// FileName is that of the journal in a data folder.
const FileName = "events.journal"

// The file is the magic, a byte for the version, and frames. A frame is the marker, the length of a record, the
// record, and its CRC-32. After damage, a reader goes on at the next marker, which no text holds since it is not UTF-8.
const (
	magic   = "TSDLEVT"
	version = 1
	marker  = "\xff\xe5"
)

const (
	// saveInterval is how long further events gather after some have been written.
	saveInterval = 100 * time.Millisecond
	// retryInterval is how soon a failure is tried again, and events that a flood holds back are looked at.
	retryInterval = time.Second
	// hurryFrames is how many are written at once, so that the file keeps up with the few that the cluster's state holds.
	hurryFrames = 32
	// slackBytes is how much the file may hold beyond twice the journal, and the most that waits to be appended.
	slackBytes = 1 << 20
)

// A record holds one event or, at the end of a file that is written whole, what has been dropped.
type record struct {
	// Number and Copied are the journal's, after this record.
	Number, Copied uint64
	Event          *managers.Event
	Dropped        []Dropped
	// From names the node whose event this is a copy of.
	From string
}

var recordCodec = protocol.For[record]("EventRecord")

func appendFrame(b []byte, r *record) []byte {
	body := recordCodec.Encode(r)
	b = slices.Grow(b, len(marker)+binary.MaxVarintLen32+len(body)+crc32.Size)
	return binary.LittleEndian.AppendUint32(wire.AppendBytes(append(b, marker...), body), crc32.ChecksumIEEE(body))
}

// readFrame returns the record that data begins with, and the size of its frame.
func readFrame(data []byte) (r record, size int, err error) {
	rest, marked := bytes.CutPrefix(data, []byte(marker))
	reader := wire.Reader{Data: rest}
	body := reader.Bytes()
	if !marked || len(body) == 0 || len(reader.Data) < crc32.Size || crc32.ChecksumIEEE(body) != binary.LittleEndian.Uint32(reader.Data) {
		return r, 0, wire.ErrDamaged
	}
	r, err = recordCodec.Decode(body)
	return r, len(data) - len(reader.Data) + crc32.Size, err
}

// A file is where a journal is appended to. The journal's lock guards all but size.
type file struct {
	disk  disk.Disk
	path  string
	log   *slog.Logger
	hurry wakeup.Signal

	// unsaved holds that many frames, and own says that raft does not have them all.
	unsaved []byte
	frames  int
	own     bool
	// stale says that the file must be written whole.
	stale bool

	writing longlock.Mutex
	size    int
}

func (f *file) queue(frame []byte, own bool) {
	f.frames, f.own = f.frames+1, f.own || own
	if f.stale = f.stale || len(f.unsaved) > slackBytes; !f.stale {
		f.unsaved = append(f.unsaved, frame...)
	}
	if f.frames == hurryFrames {
		f.hurry.Raise()
	}
}

// Open returns the journal in a data folder. It writes nothing before [Journal.Serve] or [Journal.Close].
func Open(d disk.Disk, dataDir, node string, date func() time.Time, log *slog.Logger) (*Journal, error) {
	j := New(node, date)
	j.file = &file{disk: d, path: filepath.Join(dataDir, FileName), log: log, hurry: wakeup.New()}
	data, err := d.ReadFile(j.file.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the events: %w", err)
	}
	damaged, err := j.load(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", j.file.path, err)
	}
	if damaged > 0 {
		log.Warn("the file of events is damaged or cut short, as after a loss of power; the rest of it is kept", "file", j.file.path, "bytes", damaged)
	}
	j.file.size, j.file.stale = len(data), damaged > 0 || len(data) == 0
	return j, nil
}

// load adds all that is sound in a file, and counts the bytes that are not.
func (j *Journal) load(data []byte) (damaged int, err error) {
	if rest, found := bytes.CutPrefix(data, []byte(magic)); found && len(rest) > 0 {
		if rest[0] > version {
			return 0, fmt.Errorf("its format is version %d, and this program reads version %d", rest[0], version)
		}
		data = rest[1:]
	}
	for len(data) > 0 {
		r, size, err := readFrame(data)
		if err != nil {
			data, damaged = data[1:], damaged+1
			continue
		}
		const unsavedAtMost = 1 << 24
		j.number, j.copied = max(j.number, r.Number+unsavedAtMost), r.Copied
		if r.Event != nil && j.admit(r.Event) {
			j.shelve(&r, slices.Clone(data[:size]))
		}
		for _, d := range r.Dropped {
			j.countDropped(d)
		}
		data = data[size:]
	}
	return damaged, nil
}

// Serve collects what is recorded and writes it to the file, until ctx ends.
func (j *Journal) Serve(ctx context.Context) {
	var hurry wakeup.Signal
	if j.file != nil {
		hurry = j.file.hurry
	}
	for failing := false; ; {
		var retry <-chan time.Time
		if failing || !j.flood.quiet() {
			retry = time.After(retryInterval)
		}
		select {
		case <-j.added:
		case <-retry:
		case <-ctx.Done():
			return
		}
		j.collect(false)
		err := j.save(false)
		if err != nil && !failing {
			j.file.log.Warn("cannot write the events; they are kept in memory meanwhile", "error", err)
		}
		pause := saveInterval
		if failing = err != nil; failing {
			pause = retryInterval
		}
		select {
		case <-time.After(pause):
		case <-hurry:
		case <-ctx.Done():
			return
		}
	}
}

// SaveOwn writes the events that only this node has. Call it before a checkpoint, after which they would not come
// again. It leaves a failure for [Journal.Serve] to report and to mend.
func (j *Journal) SaveOwn() {
	j.collect(false)
	if j.save(true) != nil {
		j.added.Raise()
	}
}

// Close writes all that is left. [Journal.Serve] must have returned.
func (j *Journal) Close() {
	j.collect(true)
	if err := j.save(false); err != nil {
		j.file.log.Warn("the last events could not be written", "error", err)
	}
}

// save appends the new events. It writes the file whole only when most of that has been dropped.
func (j *Journal) save(onlyForOwn bool) error {
	f := j.file
	if f == nil {
		return nil
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	j.mu.Lock()
	if f.frames == 0 || onlyForOwn && !f.own {
		j.mu.Unlock()
		return nil
	}
	data, frames, own, live := f.unsaved, f.frames, f.own, 0
	for _, s := range j.shelves {
		live += s.bytes
	}
	whole := f.stale || f.size > 2*live+slackBytes
	if whole {
		data = j.appendWhole(make([]byte, 0, live+1024))
	}
	f.unsaved, f.frames, f.own, f.stale = nil, 0, false, false
	j.mu.Unlock()

	err := f.write(data, whole)
	if err != nil { // a reader skips what has been written in part, or twice
		j.mu.Lock()
		defer j.mu.Unlock()
		f.frames, f.own, f.stale = f.frames+frames, f.own || own, f.stale || whole || errors.Is(err, fs.ErrNotExist)
		if !f.stale {
			f.unsaved = append(data, f.unsaved...)
		}
	}
	return err
}

func (j *Journal) appendWhole(b []byte) []byte {
	b = append(append(b, magic...), version)
	for _, s := range j.shelves {
		for i := range s.entries {
			b = append(b, s.entries[i].frame...)
		}
	}
	return appendFrame(b, &record{Number: j.number, Copied: j.copied, Dropped: sortedTallies(j.dropped)})
}

func (f *file) write(data []byte, whole bool) error {
	if whole {
		err := disk.WriteFile(f.disk, f.path, data)
		if err == nil {
			f.size = len(data)
		}
		return err
	}
	out, err := f.disk.OpenFile(f.path, os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return err
	}
	written, err := out.Write(data)
	f.size += written
	return errors.Join(err, out.Sync(), out.Close())
}
