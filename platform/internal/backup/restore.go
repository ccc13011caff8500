package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/clock"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/content"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// spoolName is the file in a node's data folder that holds a backup while it is restored.
const spoolName = "restore" + disk.DraftSuffix

// A Target is a cluster that backups can be restored into, as one of its nodes sees it.
type Target struct {
	Managers *managers.Managers
	Content  *content.Store
	Shelves  Shelves
	Disk     disk.Disk
	DataDir  string
	Clock    *clock.Clock
	Pin      key.Pin
	// Reach returns once the clocks of all nodes have reached a time, and leaves their date as it is.
	Reach func(ctx context.Context, now int64) error
	// FindFiles tells which nodes have the files that a model reads.
	FindFiles func(context.Context, *spec.Model, *managers.Bundle) map[string][]string

	busy sync.Mutex
}

// Shelves take records and outboxes before the cluster's state names their runs.
type Shelves interface {
	Reserve(ctx context.Context, runs []string) error
	Deposit(ctx context.Context, run string, records []storage.Bundle) error
	DepositOutboxes(ctx context.Context, run string, portion []byte) error
}

// Tidy removes what a restore has left, if the node has ended during one.
func (t *Target) Tidy() { _ = t.Disk.Remove(filepath.Join(t.DataDir, spoolName)) } // mostly there is none

// Restore loads a backup into an empty cluster. It checks the whole file, then gives the nodes its content and records,
// and last commits one command. Until then nothing refers to what the nodes have got, and they would forget it again.
func (t *Target) Restore(ctx context.Context, from io.Reader) (Summary, error) {
	if !t.busy.TryLock() {
		return Summary{}, managers.Wrong.Errorf("another backup is being restored")
	}
	defer t.busy.Unlock()
	if err := t.Managers.CheckEmpty(ctx); err != nil {
		return Summary{}, err
	}
	defer t.Tidy()
	contents, err := t.receive(from)
	if err != nil {
		return Summary{}, err
	}
	r := managers.Restoration{Backup: contents.State, Taken: contents.Taken, Clock: contents.Clock, Files: map[string][]string{}}
	if r.Events, err = t.distribute(ctx, contents); err == nil {
		// Instants must go on rising, even beyond those that the old cluster may have reached after the backup.
		err = t.Reach(ctx, contents.Clock+int64(min(max(t.Clock.Date().Sub(contents.Taken), 0), maxAge)))
	}
	if err != nil {
		return Summary{}, managers.Failed.Errorf("%v; nothing has changed", err)
	}
	for _, d := range contents.State.Deployments() {
		maps.Copy(r.Files, t.FindFiles(ctx, d.Model, d.Bundle))
	}
	change, err := t.Managers.Restore(ctx, r)
	if err != nil {
		return Summary{}, err
	}
	summary := contents.Summary()
	summary.Notes = append(summary.Notes, change.Notes...)
	if contents.Pin != t.Pin && contents.State.HasTokens() {
		summary.Notes = append(summary.Notes, "this cluster has another key, so the commands accept it with an old token only if they are given its authority with --ca-file")
	}
	return summary, nil
}

// maxAge keeps a wrong date from carrying the clock out of its range.
const maxAge = 100 * 365 * 24 * time.Hour

// receive checks a backup while it copies it to the disk.
func (t *Target) receive(from io.Reader) (*Contents, error) {
	file, err := t.Disk.OpenFile(filepath.Join(t.DataDir, spoolName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return nil, managers.Failed.Errorf("receive the backup: %v; nothing has changed", err)
	}
	spool := &spool{file: file}
	contents, err := Read(io.TeeReader(from, spool), Visitor{})
	if unwritten := errors.Join(spool.err, file.Close()); unwritten != nil {
		return nil, managers.Failed.Errorf("receive the backup: %v; nothing has changed", unwritten)
	}
	if err != nil {
		return nil, managers.Wrong.Errorf("the file is refused, and nothing has changed: %v", err)
	}
	return contents, nil
}

// A spool remembers a failure of the disk, which is no fault of the backup.
type spool struct {
	file io.Writer
	err  error
}

func (s *spool) Write(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.file.Write(p)
	}
	return n, s.err
}

// spooled reads the file again.
type spooled struct{ *Target }

func (s spooled) ReadAt(p []byte, offset int64) (int, error) {
	if err := s.Disk.ReadAt(filepath.Join(s.DataDir, spoolName), p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

// distribute gives the nodes the content and the records of the backup that has been received, and returns its events.
func (t *Target) distribute(ctx context.Context, contents *Contents) (events []managers.Event, err error) {
	if err := t.Shelves.Reserve(ctx, contents.runs); err != nil {
		return nil, err
	}
	var run string
	batch := Batch{Flush: func(records []storage.Bundle) error { return t.Shelves.Deposit(ctx, run, records) }}
	_, err = Read(io.NewSectionReader(spooled{t}, 0, contents.Bytes), Visitor{
		Content: func(data io.Reader) error {
			if _, err := t.Content.Put(ctx, data); err != nil {
				return fmt.Errorf("store a revision, table or plugin: %w", err)
			}
			return nil
		},
		Record: func(of string, rec storage.Bundle) error {
			if of != run {
				if err := batch.Close(); err != nil {
					return err
				}
				run = of
			}
			return batch.Add(rec)
		},
		Outboxes: func(of string, portion []byte) error { return t.Shelves.DepositOutboxes(ctx, of, portion) },
		Event:    func(e managers.Event) { events = append(events, e) },
	})
	if err != nil {
		return nil, err
	}
	return events, batch.Close()
}
