package cli

import (
	"bytes"
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// saveInterval is how often --watch looks at a model's files.
const saveInterval = 150 * time.Millisecond

func (f *runFlags) checkWatch(virtual bool) error {
	if f.watch && virtual {
		return managers.Wrong.Errorf("--watch needs real time, because a run in virtual time cannot be changed")
	}
	return nil
}

// applyOnSave applies a model whenever its files or tables have changed and then stayed the same for a
// moment, until the returned function is called. A wrong model is reported, and changes nothing.
func (a *app) applyOnSave(ctx context.Context, path string, f modelFlags, apply func(context.Context, *node.Submission, *tsdl.Source) (*managers.Change, error)) func() {
	ctx, cancel := context.WithCancel(ctx)
	applied, _, err := f.submission(path)
	if err != nil {
		applied = &node.Submission{Files: map[string][]byte{path: nil}}
	}
	var watching sync.WaitGroup
	watching.Go(func() {
		ticker := time.NewTicker(saveInterval)
		defer ticker.Stop()
		var seen, tried map[string]stamp
		refused := false // a text that a setting stood in the way of may be saved again after an unset
		for ; ctx.Err() == nil; <-ticker.C {
			before := seen
			if seen = stamps(applied); !maps.Equal(seen, before) || maps.Equal(seen, tried) {
				continue
			}
			tried = seen
			saved, src, err := f.submission(path)
			if err == nil && !refused && maps.EqualFunc(saved.Files, applied.Files, bytes.Equal) && maps.EqualFunc(saved.Tables, applied.Tables, bytes.Equal) {
				continue
			}
			var change *managers.Change
			if err == nil {
				applied = saved
				change, err = apply(ctx, saved, src)
				refused = err != nil
			}
			if err == nil {
				a.say(slog.LevelInfo, "%s", strings.TrimSpace(describeChange(change, false)+strings.Join(abridge(change.Notes), "\n")))
			} else if ctx.Err() == nil {
				a.say(slog.LevelInfo, "%v\nThe run goes on.", asTyped(path, err))
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

// A stamp changes when a file is saved.
type stamp struct{ modified, size int64 }

func stamps(s *node.Submission) map[string]stamp {
	all := map[string]stamp{}
	paths := slices.Collect(maps.Keys(s.Files))
	for table := range s.Tables {
		paths = append(paths, filepath.Join(filepath.Dir(s.Path), table))
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			all[path] = stamp{info.ModTime().UnixNano(), info.Size()}
		}
	}
	return all
}
