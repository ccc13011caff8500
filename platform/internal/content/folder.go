package content

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
)

// FolderName is that of the store's folder, in a data folder.
const FolderName = "content"

const (
	// MaxSize bounds one piece of content.
	MaxSize = 256 << 20
	// Grace is how long content stays after it was last stored, secured or in use. No request takes that long.
	Grace = time.Hour
	// Content of more than largeSize must leave spareRoom free on the disk, for checkpoints and raft.
	largeSize = 1 << 20
	spareRoom = 64 << 20
	// Dormant content is fetched only while ampleRoom is free.
	ampleRoom = 512 << 20
	pieceSize = 256 << 10
)

var (
	// ErrMissing says that no node in reach has some content.
	ErrMissing = errors.New("no node in reach has it")
	// ErrTooLarge refuses content of more than [MaxSize].
	ErrTooLarge = fmt.Errorf("it is larger than %d MiB", MaxSize>>20)
)

// A folder is one node's content: a file for each piece, which is named by its hash.
type folder struct {
	disk disk.Disk
	path string
	// maxUnused bounds the bytes that no state names.
	maxUnused int64
	grace     time.Duration

	mu    sync.Mutex
	items map[string]*item
}

type item struct {
	size int64
	// wanted is when the grace began, and used says that the state named the item when last seen.
	wanted time.Time
	used   bool
}

// openFolder gives all that it finds a new grace. The folder is made only once there is content for it.
func openFolder(d disk.Disk, path string, maxUnused int64) (*folder, error) {
	f := &folder{disk: d, path: path, maxUnused: maxUnused, grace: Grace, items: map[string]*item{}}
	names, err := d.List(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, name := range names {
		if strings.HasSuffix(name, disk.DraftSuffix) {
			_ = d.Remove(f.file(name)) // the next start tries again
		} else if size, err := d.Size(f.file(name)); err == nil && ValidHash(name) {
			f.items[name] = &item{size: size, wanted: time.Now(), used: true}
		}
	}
	if len(f.items) > 0 { // a process that was killed may have left a name unsynced
		_ = d.SyncFolder(path) // what is there can be read all the same
	}
	return f, nil
}

func (f *folder) file(name string) string { return filepath.Join(f.path, name) }

// touch reports whether the folder has some content, and gives it a new grace.
func (f *folder) touch(hash string) (size int64, found bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	it := f.items[hash]
	if it == nil {
		return 0, false
	}
	it.wanted = time.Now()
	return it.size, true
}

// write stores a stream, so that it outlasts a power cut.
func (f *folder) write(r io.Reader) (hash string, err error) {
	if err := disk.MakeFolder(f.disk, f.path); err != nil {
		return "", err
	}
	path := f.file(rand.Text() + disk.DraftSuffix)
	draft, err := f.disk.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return "", err
	}
	hash, size, err := SumOf(io.TeeReader(r, &boundedWriter{w: draft, folder: f}))
	if err == nil {
		err = draft.Sync()
	}
	if err = errors.Join(err, draft.Close()); err == nil {
		f.touch(hash) // so that no collection removes the file under its old entry
		err = f.disk.Rename(path, f.file(hash))
	}
	if err != nil {
		_ = f.disk.Remove(path) // the next start tries again
		return "", err
	}
	if err := f.disk.SyncFolder(f.path); err != nil {
		return "", err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.items[hash] == nil {
		f.items[hash] = &item{size: size, wanted: time.Now()}
	}
	return hash, nil
}

// A boundedWriter refuses what is too large for the store or its disk.
type boundedWriter struct {
	w             io.Writer
	folder        *folder
	size, checked int64
}

func (b *boundedWriter) Write(p []byte) (int, error) {
	b.size += int64(len(p))
	if b.size > MaxSize {
		return 0, ErrTooLarge
	}
	if b.size-b.checked > largeSize {
		b.checked = b.size
		if b.folder.hasLessRoomThan(spareRoom) {
			return 0, fmt.Errorf("less than %d MiB are free in %s", spareRoom>>20, b.folder.path)
		}
	}
	return b.w.Write(p)
}

// hasLessRoomThan is false if the disk does not tell.
func (f *folder) hasLessRoomThan(bytes int64) bool {
	free, _, err := f.disk.Space(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		free, _, err = f.disk.Space(filepath.Dir(f.path))
	}
	return err == nil && free < bytes
}

// checkRoom refuses more content while too much waits to be named or collected.
func (f *folder) checkRoom() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var unused int64
	for _, it := range f.items {
		if !it.used {
			unused += max(it.size, 4096) // a file takes a block
		}
	}
	if unused >= f.maxUnused {
		return fmt.Errorf("%d MiB of files that no model uses wait to be removed, which happens an hour after they were sent", unused>>20)
	}
	return nil
}

// open returns a reader of some content, which forgets it if it turns out to be damaged or gone.
func (f *folder) open(hash string) (io.Reader, int64, error) {
	size, found := f.touch(hash)
	if !found {
		return nil, 0, fmt.Errorf("content %s: %w", Short(hash), ErrMissing)
	}
	return &reader{Checked(io.NewSectionReader(fileAt{f.disk, f.file(hash)}, 0, size), hash), f, hash}, size, nil
}

// verify reads some content through, and reports what is wrong with it.
func (f *folder) verify(hash string) error {
	r, size, err := f.open(hash)
	if err != nil {
		return err
	}
	return inPieces(r, size, func([]byte) error { return nil })
}

// inPieces passes on a stream of a known size in pieces, which the function may keep.
func inPieces(r io.Reader, size int64, each func([]byte) error) error {
	for {
		piece := make([]byte, min(size+1, pieceSize))
		n, err := r.Read(piece)
		if n > 0 {
			size -= int64(n)
			if err := each(piece[:n]); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

type fileAt struct {
	disk disk.Disk
	path string
}

func (f fileAt) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.disk.ReadAt(f.path, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

type reader struct {
	io.Reader
	folder *folder
	hash   string
}

func (r *reader) Read(p []byte) (int, error) {
	r.folder.touch(r.hash)
	n, err := r.Reader.Read(p)
	if errors.Is(err, ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
		r.folder.mu.Lock()
		defer r.folder.mu.Unlock()
		delete(r.folder.items, r.hash)
		_ = r.folder.disk.Remove(r.folder.file(r.hash)) // a good copy replaces it anyway
	}
	return n, err
}

// size is zero for content that is not there.
func (f *folder) size(hash string) int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	if it := f.items[hash]; it != nil {
		return it.size
	}
	return 0
}

// lacks returns those of some hashes whose content is not there.
func (f *folder) lacks(hashes []string) (missing []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, hash := range hashes {
		if f.items[hash] == nil {
			missing = append(missing, hash)
		}
	}
	return missing
}

// use notes what the state names.
func (f *folder) use(hashes []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	for _, it := range f.items {
		if it.used {
			it.used, it.wanted = false, now
		}
	}
	for _, hash := range hashes {
		if it := f.items[hash]; it != nil {
			it.used = true
		}
	}
}

// collect removes what is unused and past its grace.
func (f *folder) collect() (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for hash, it := range f.items {
		if it.used || time.Since(it.wanted) < f.grace {
			continue
		}
		if failure := f.disk.Remove(f.file(hash)); failure == nil || errors.Is(failure, fs.ErrNotExist) {
			delete(f.items, hash)
		} else {
			err = failure
		}
	}
	return err
}
