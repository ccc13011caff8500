// Package content keeps what is too large for raft: models' texts, tables and plugins. Raft holds
// only their hashes. Content is checked against its hash whenever it arrives or is read back.
//
// Whoever is about to name content in a request first calls [Store.Put] or [Store.Secure], which
// return once enough nodes have it on disk. After that, every node fetches what the state names,
// as far as it has room, and removes what it has not named for an hour.
package content

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/disk/simdisk"
)

// Content that no state names may take this much room.
const (
	maxUnusedOnDisk   = 4 << 30
	maxUnusedInMemory = 256 << 20
)

// relayGrace takes the place of [Grace] on a relay. It begins anew with each piece that is read.
const relayGrace = time.Minute

// errRelay is why a relay has no copy of its own.
var errRelay = errors.New("a witness keeps no files, and no other node is in reach")

// Config describes one node's store.
type Config struct {
	// DataDir is on Disk. If it is empty, content stays in memory.
	Disk    disk.Disk
	DataDir string
	// Peers is nil for a single machine.
	Peers Peers
	// Relay is for a witness. It counts as no copy, and has on its disk only the streams that pass through it, for a minute or two.
	Relay bool
	Log   *slog.Logger
}

// A Store is one node's end of the cluster's content. All methods are safe for concurrent use.
type Store struct {
	folder *folder
	peers  Peers
	relay  bool
	log    *slog.Logger
	// cramped says that the log has told of content that was left to other nodes.
	cramped atomic.Bool

	// fetching counts the goroutines of fetches, which end with ctx.
	ctx      context.Context
	cancel   context.CancelFunc
	fetching sync.WaitGroup

	mu      sync.Mutex
	fetches map[string]*fetch
	// passing holds what the node's own disk would not take, while peers copy it.
	passing map[*[]byte]string
}

// Open finds what a data folder holds.
func Open(config Config) (*Store, error) {
	s := &Store{peers: config.Peers, relay: config.Relay, log: config.Log, fetches: map[string]*fetch{}, passing: map[*[]byte]string{}}
	if s.peers == nil {
		s.peers = alone{}
	}
	var err error
	if config.DataDir == "" {
		s.folder, err = openFolder(simdisk.New().Mount(), FolderName, maxUnusedInMemory)
	} else {
		s.folder, err = openFolder(config.Disk, filepath.Join(config.DataDir, FolderName), maxUnusedOnDisk)
	}
	if err != nil {
		return nil, err
	}
	if s.relay {
		s.folder.grace = relayGrace
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

// Close ends the fetches that are under way.
func (s *Store) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.fetching.Wait()
}

// Put stores a stream on the terms of [Store.Secure], and returns its hash.
func (s *Store) Put(ctx context.Context, r io.Reader) (string, error) {
	if err := s.folder.checkRoom(); err != nil {
		return "", err
	}
	hash, err := s.folder.write(r)
	if err != nil {
		return "", err
	}
	if s.relay {
		err = errRelay
	}
	return hash, s.spread(ctx, []string{hash}, err)
}

// PutBytes is [Store.Put] for content in memory. It needs no room on this node, if enough others have some.
func (s *Store) PutBytes(ctx context.Context, data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", ErrTooLarge
	}
	hash := Sum(data)
	err := s.folder.verify(hash)
	if s.relay {
		err = errRelay
	} else if err != nil {
		if err := s.folder.checkRoom(); err != nil {
			return "", err
		}
		_, err = s.folder.write(bytes.NewReader(data))
	}
	if err != nil {
		s.mu.Lock()
		s.passing[&data] = hash
		s.mu.Unlock()
		defer func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.passing, &data)
		}()
	}
	return hash, s.spread(ctx, []string{hash}, err)
}

// Secure returns once a majority of the nodes that hold data, or else all of them that are alive,
// have some content on disk. They keep it for [Grace], even if no state names it by then.
func (s *Store) Secure(ctx context.Context, hashes ...string) error {
	if len(hashes) == 0 {
		return nil
	}
	if s.relay {
		return s.spread(ctx, hashes, errRelay)
	}
	return s.spread(ctx, hashes, s.Fetch(ctx, hashes...))
}

// Has reports whether this node has some content, which it then keeps for [Grace].
func (s *Store) Has(hash string) bool {
	_, found := s.folder.touch(hash)
	return found
}

// Size returns the bytes that some content takes on this node, and leaves its grace alone.
func (s *Store) Size(hash string) int64 { return s.folder.size(hash) }

// Open returns some content and its size. It checks the content first, and fetches it if this
// node has no sound copy. Should the file change meanwhile, the reader ends with [ErrDamaged].
func (s *Store) Open(ctx context.Context, hash string) (io.ReadCloser, int64, error) {
	if err := s.folder.verify(hash); err != nil {
		if err := s.Fetch(ctx, hash); err != nil {
			return nil, 0, err
		}
	}
	r, size, err := s.folder.open(hash)
	if err != nil {
		return nil, 0, err
	}
	return io.NopCloser(bufio.NewReaderSize(r, int(min(size+1, pieceSize)))), size, nil
}

// ReadAll is [Store.Open] for content that fits in memory. It needs no room on this node.
func (s *Store) ReadAll(ctx context.Context, hash string) ([]byte, error) {
	if !s.relay {
		r, _, err := s.Open(ctx, hash)
		if err == nil {
			defer r.Close()
			return io.ReadAll(r)
		} else if errors.Is(err, ErrMissing) || ctx.Err() != nil {
			return nil, err
		}
	}
	var data []byte
	err := s.download(ctx, hash, "", func(r io.Reader) (err error) {
		data, err = io.ReadAll(io.LimitReader(r, MaxSize+1))
		return err
	})
	if err != nil {
		return nil, err
	}
	return data, nil
}

// File returns where some content lies on this node's disk, once [Store.Open] has found it sound.
func (s *Store) File(hash string) string { return s.folder.file(hash) }

// send passes on this node's copy of some content, in pieces.
func (s *Store) send(hash string, each func([]byte) error) error {
	r, size, err := s.folder.open(hash)
	s.mu.Lock()
	for data, passing := range s.passing {
		if passing == hash {
			r, size, err = bytes.NewReader(*data), int64(len(*data)), nil
		}
	}
	s.mu.Unlock()
	if err != nil {
		return err
	}
	return inPieces(r, size, each)
}
