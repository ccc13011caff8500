// Package outboxes keeps the outboxes of a node's agents, and copies of those on other nodes.
//
// A node commits the entries of all its outboxes together, to its own journal and to that of one peer. A new
// peer is first given all that has not been released, so every holder has an unbroken stretch of each term, and
// any one of them is enough for a successor. An owner keeps asking all nodes for entries that it lacks,
// which brings in those of a predecessor that was down or cut off.
package outboxes

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/outboxes/journal"
)

// A Key names an outbox. Born tells an agent from an earlier one of its name.
type Key struct {
	Run, Agent, Class string
	Born              uint64
}

// Backlog returns the key of the outbox for what an agent sends, given that of the one for what it receives.
func (k Key) Backlog() Key {
	k.Class += " backlog"
	return k
}

// ID returns 20 letters and digits that differ from key to key.
func (k Key) ID() string { return digest(k.Run, k.withinRun()) }

// name is how the journal knows the outbox.
func (k Key) name() string { return runPrefix(k.Run) + k.withinRun() }

func runPrefix(run string) string { return digest(run) + "/" }

func (k Key) withinRun() string { return fmt.Sprintf("%d-%s", k.Born, digest(k.Agent, k.Class)) }

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:10])
}

// A Store is all that a node has of outboxes. Its methods are safe for concurrent use.
type Store struct {
	// Current, unless nil, reports whether the node has had the cluster's state since it started. Set it before Serve.
	Current func() bool

	journal     *journal.Journal
	committer   *committer
	successions successions
	// network is nil on a single machine.
	network Network
	// pins counts the backups for which no entry may be released.
	pins atomic.Int64
}

// New returns the store in a data folder. It makes no file until there is an entry. The caller must close it.
func New(d disk.Disk, dataDir string, network Network, log *slog.Logger) *Store {
	j := journal.New(d, filepath.Join(dataDir, "outbox"), log)
	return &Store{journal: j, committer: startCommitter(j, network), network: network, successions: successions{latest: map[string]succession{}}}
}

// Copied reports whether a peer has been brought up to date with every open outbox.
func (s *Store) Copied() bool {
	return !slices.ContainsFunc(s.committer.open(), func(b *Box) bool { return !b.isCopied() })
}

// Remove deletes what this node holds of an outbox.
func (s *Store) Remove(k Key) error {
	return s.journal.Remove(func(name string) bool { return name == k.name() })
}

// Size returns the bytes that this node holds of an outbox.
func (s *Store) Size(k Key) int { return s.journal.Size(k.name()) }

// Forget deletes all outboxes of a run.
func (s *Store) Forget(run string) error {
	prefix := runPrefix(run)
	return s.journal.Remove(func(name string) bool { return strings.HasPrefix(name, prefix) })
}

// Retain deletes the outboxes of all runs but the given ones.
func (s *Store) Retain(runs []string) error {
	return s.journal.Remove(func(name string) bool {
		return !slices.ContainsFunc(runs, func(run string) bool { return strings.HasPrefix(name, runPrefix(run)) })
	})
}

// Prune deletes the outboxes of a run that are not among those of a version of its model, and were
// born no later. It calls keys only if there are any.
func (s *Store) Prune(run string, version uint64, keys func() []Key) error {
	prefix := runPrefix(run)
	wanted := sync.OnceValue(func() map[string]bool {
		names := map[string]bool{}
		for _, k := range keys() {
			if k.Run == run {
				names[k.withinRun()] = true
			}
		}
		return names
	})
	return s.journal.Remove(func(name string) bool {
		name, ofRun := strings.CutPrefix(name, prefix)
		digits, _, _ := strings.Cut(name, "-")
		born, err := strconv.ParseUint(digits, 10, 64)
		return ofRun && err == nil && born <= version && !wanted()[name]
	})
}

// Close stops committing, and closes the files.
func (s *Store) Close() {
	s.committer.close()
	s.journal.Close()
}
