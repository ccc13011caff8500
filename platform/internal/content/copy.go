package content

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	// stallTime is how long a peer may take over one piece.
	stallTime = 10 * time.Second
	// A peer that fails may be dead without this node knowing it yet. So it is asked again for failTime, at lookInterval.
	failTime     = 5 * time.Second
	lookInterval = 100 * time.Millisecond
	// spreadTime bounds the wait for copies, well within the Grace.
	spreadTime = 15 * time.Minute
)

// Peers are the other nodes that hold data.
type Peers interface {
	// List returns those that are alive, and counts the dead too.
	List() (alive []string, all int)
	// Read passes on a node's own copy of some content, in pieces.
	Read(ctx context.Context, node, hash string, each func([]byte) error) error
	// Hold returns once a node has some content on disk.
	Hold(ctx context.Context, node string, hashes []string) error
}

type alone struct{}

func (alone) List() ([]string, int)                                          { return nil, 0 }
func (alone) Read(context.Context, string, string, func([]byte) error) error { return ErrMissing }
func (alone) Hold(context.Context, string, []string) error                   { return ErrMissing }

// A fetch brings one piece of content to this node, for all who wait for it.
type fetch struct {
	done chan struct{}
	err  error
}

// Fetch returns once this node has some content. It goes on fetching if ctx ends.
func (s *Store) Fetch(ctx context.Context, hashes ...string) error {
	return s.fetchFrom(ctx, "", hashes)
}

// fetchFrom asks the given node first.
func (s *Store) fetchFrom(ctx context.Context, first string, hashes []string) error {
	for _, hash := range hashes {
		if !ValidHash(hash) {
			return fmt.Errorf("%.80q is not a SHA-256 hash: %w", hash, ErrMissing)
		}
		if s.Has(hash) {
			continue
		}
		f := s.startFetch(first, hash)
		select {
		case <-f.done:
		case <-ctx.Done():
			return fmt.Errorf("fetch content %s: %w", Short(hash), context.Cause(ctx))
		}
		if f.err != nil {
			return f.err
		}
	}
	return nil
}

func (s *Store) startFetch(first, hash string) *fetch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.fetches[hash]; f != nil {
		return f
	}
	f := &fetch{done: make(chan struct{}), err: s.ctx.Err()}
	if f.err != nil {
		close(f.done)
		return f
	}
	s.fetches[hash] = f
	s.fetching.Go(func() {
		f.err = s.download(s.ctx, hash, first, func(r io.Reader) error {
			_, err := s.folder.write(r)
			return err
		})
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.fetches, hash)
		close(f.done)
	})
	return f
}

// A peerError is the failure of a peer to give sound content, as opposed to this node's failure to keep it.
type peerError struct{ error }

// download gives keep the checked content of one peer after another, until one has had it all.
func (s *Store) download(ctx context.Context, hash, first string, keep func(io.Reader) error) error {
	nodes, _ := s.peers.List()
	if first != "" {
		nodes = append([]string{first}, slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return node == first })...)
	}
	for _, node := range nodes {
		err := s.downloadFrom(ctx, node, hash, keep)
		if _, theirs := errors.AsType[peerError](err); !theirs && !errors.Is(err, ErrDamaged) {
			return err
		}
	}
	return fmt.Errorf("content %s: %w", Short(hash), ErrMissing)
}

func (s *Store) downloadFrom(ctx context.Context, node, hash string, keep func(io.Reader) error) error {
	ctx, cancel := context.WithCancel(ctx)
	r, w := io.Pipe()
	var reading sync.WaitGroup
	reading.Go(func() {
		stalled := time.AfterFunc(stallTime, cancel)
		defer stalled.Stop()
		err := s.peers.Read(ctx, node, hash, func(piece []byte) error {
			stalled.Stop()
			defer stalled.Reset(stallTime)
			_, err := w.Write(piece)
			return err
		})
		if err != nil {
			err = peerError{err}
		}
		w.CloseWithError(err)
	})
	err := keep(Checked(r, hash))
	cancel()
	r.Close()
	reading.Wait()
	return err
}

// spread has peers copy some content until enough nodes have it. This node counts unless it has a trouble of its own.
func (s *Store) spread(ctx context.Context, hashes []string, own error) error {
	type answer struct {
		node string
		err  error
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithTimeout(ctx, spreadTime)
	defer cancel()
	look := time.NewTicker(lookInterval)
	defer look.Stop()

	answers, asked, failed := make(chan answer), map[string]bool{}, map[string]time.Time{}
	copies, trouble := 0, own
	if own == nil {
		copies = 1
	}
	for ask := true; ; {
		alive, all := s.peers.List()
		needed := min((all+1)/2+1, len(alive)+1)
		if s.relay {
			needed = max(min(all/2+1, len(alive)), 1)
		}
		if copies >= needed {
			return nil
		}
		hopeful := false
		for _, node := range alive {
			since, hasFailed := failed[node]
			if held, known := asked[node]; held || !known && hasFailed && (time.Since(since) > failTime || errors.Is(own, ErrMissing)) {
				continue
			} else if !known && ask {
				asked[node] = false
				asking.Go(func() {
					select {
					case answers <- answer{node, s.peers.Hold(ctx, node, hashes)}:
					case <-ctx.Done():
					}
				})
			}
			hopeful = true
		}
		if !hopeful || ctx.Err() != nil {
			if copies == 0 && own != nil && (!s.relay || len(failed) == 0) {
				return own
			}
			return fmt.Errorf("%d nodes must keep a copy, and only %d could: %w", needed, copies, cmp.Or(trouble, ctx.Err()))
		}
		select {
		case a := <-answers:
			ask = false
			if a.err == nil {
				asked[a.node] = true
				copies++
				continue
			}
			delete(asked, a.node)
			trouble = fmt.Errorf("node %s: %w", a.node, a.err)
			if _, before := failed[a.node]; !before {
				failed[a.node] = time.Now()
			}
		case <-look.C:
			ask = true
		case <-ctx.Done():
		}
	}
}
