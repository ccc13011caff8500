package storage

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
)

const (
	lockFile = "lock"
	// closedFile is empty. It says that the log was closed in good order, so that no crash explains a short file.
	closedFile = "checkpoint.closed"
)

// The log is compacted once it is growthFactor times as large as its entries, or once a start would
// have to rebuild them replayFactor times over. The entries count as spareSize larger than they are,
// so that a small log is not compacted all the time.
const (
	growthFactor = 3
	replayFactor = 1000
	spareSize    = 128 << 10
	// compactionPause is the number of saves after which a compaction that has failed is tried again.
	compactionPause = 30
)

// A Dir is a data folder, which only one process at a time may have open. It keeps the checkpoints
// of one store in a log, and leaves alone all files that are not its own.
type Dir struct {
	folder

	mu   sync.Mutex
	lock io.Closer // nil once closed
	log  mirror
	// saved is what the log holds, or nil before it has been read. Changes are written as differences from it.
	saved image
	// savedSize is the size of saved, and rebuilt the number of bytes that replaying the log produces.
	savedSize, rebuilt int64
	// postponed is the number of saves to wait before compaction is tried again.
	postponed int
	// store is the one whose changes the log has taken so far. It is nil after a save has failed.
	store *Store
}

// OpenDir creates a data folder if need be, and locks it until Close or the end of the process.
func OpenDir(d disk.Disk, path string) (*Dir, error) {
	if err := disk.MakeFolder(d, path); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	f := folder{d, path}
	lock, err := d.Lock(f.file(lockFile))
	if errors.Is(err, disk.ErrLocked) {
		return nil, fmt.Errorf("the data folder %s is in use by another process; stop that one, or choose another folder", path)
	}
	if err != nil {
		return nil, fmt.Errorf("lock the data folder %s: %w", path, err)
	}
	return &Dir{folder: f, lock: lock}, nil
}

// Close unlocks the folder.
func (d *Dir) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	lock := d.lock
	if lock == nil {
		return nil
	}
	// Every save is durable already, so a failure here is no worse than a crash.
	if d.log.size > 0 && !d.log.stale && d.log.flush() == nil {
		if mark, err := d.disk.OpenFile(d.file(closedFile), os.O_WRONLY|os.O_CREATE); err == nil {
			_ = mark.Close()
		}
	}
	d.lock, d.saved, d.store = nil, nil, nil
	return lock.Close()
}

// Load puts the newest sound checkpoint into the store, and sets damaged files aside. A file that
// may not be read, or is in a newer format, is an error and stays where it is. A full disk is no error.
func (d *Dir) Load(s *Store) (Recovery, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lock == nil {
		return Recovery{}, ErrClosed
	}
	recovery, err := d.open()
	if err == nil {
		err = s.restore(d.saved)
	}
	if err != nil {
		return recovery, fmt.Errorf("load the checkpoint: %w", err)
	}
	return recovery, nil
}

// open reads the folder, and mends the log if it can. If not, the next save does.
func (d *Dir) open() (Recovery, error) {
	r, err := d.restore()
	if err != nil {
		return r.recovery, err
	}
	d.log, d.saved, d.savedSize, d.rebuilt, d.store = r.log, r.image, r.image.size(), r.rebuilt, nil
	for _, name := range []string{closedFile, logFiles[0] + disk.DraftSuffix, logFiles[1] + disk.DraftSuffix} {
		_ = d.disk.Remove(d.file(name))
	}
	switch {
	case d.log.size == 0: // the first change starts the log
	case d.log.stale || d.log.flush() != nil: // a process that was killed may not have synced all that was just read
		d.log.stale = true
		_ = d.compact(nil)
	default:
		d.removeEarlierFormats()
	}
	return r.recovery, nil
}

// Save makes the checkpoints of all runs durable, all at once. It writes what has changed since the
// last save, and does not touch the disk if nothing has. If it fails, what was saved before can still
// be loaded, and the next save makes up for it. A store may be saved to only one folder.
func (d *Dir) Save(s *Store) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.save(s); err != nil {
		return fmt.Errorf("save the checkpoint in %s: %w", d.path, err)
	}
	return nil
}

func (d *Dir) save(s *Store) error {
	if d.lock == nil {
		return ErrClosed
	}
	if d.saved == nil {
		if _, err := d.open(); err != nil {
			return err
		}
	}
	changes, size, err := d.collect(s)
	if err == nil && (len(changes) > 0 || d.log.stale) {
		err = d.write(changes, size)
	}
	if err != nil {
		d.store = nil
		return err
	}
	d.saved.apply(changes)
	d.store, d.savedSize = s, size
	return nil
}

// collect returns what the store has and the log lacks, and the size of the log's entries with that.
func (d *Dir) collect(s *Store) (changes []change, size int64, err error) {
	all := d.store != s
	if changes, err = s.takeChanges(all); err != nil {
		return nil, 0, err
	}
	if all {
		gone := maps.Clone(d.saved)
		for _, c := range changes {
			delete(gone, c.id)
		}
		for _, c := range gone.changes() {
			changes = append(changes, change{id: c.id})
		}
	}
	size = d.savedSize
	changes = slices.DeleteFunc(changes, func(c change) bool {
		old := d.saved[c.id]
		size += c.size(c.id) - old.size(c.id)
		return c.equal(old)
	})
	return changes, size, nil
}

// write puts changes in the log, after which its entries have the given size.
func (d *Dir) write(changes []change, size int64) error {
	if d.log.size == 0 || d.log.stale {
		return d.compact(changes)
	}
	d.postponed = max(d.postponed-1, 0)
	if d.postponed == 0 && (d.log.size > growthFactor*(size+spareSize) || d.rebuilt > replayFactor*(size+spareSize)) {
		if err := d.compact(changes); err == nil || d.log.stale {
			return err
		}
		d.postponed = compactionPause // there may still be room for the changes alone
	}
	encoded, rebuilt := d.saved.appendChanges(nil, changes)
	if err := d.log.append(encoded); err != nil {
		return err
	}
	d.rebuilt += rebuilt
	return nil
}

// compact replaces the log with one that holds just the present entries, with some changes.
func (d *Dir) compact(changes []change) error {
	entries := maps.Clone(d.saved)
	entries.apply(changes)
	encoded, rebuilt := image{}.appendChanges(make([]byte, 0, entries.size()), entries.changes())
	if err := d.log.replace(encoded); err != nil {
		return err
	}
	d.rebuilt = rebuilt
	d.removeEarlierFormats()
	return nil
}
