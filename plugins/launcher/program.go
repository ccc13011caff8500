package launcher

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/tsdlplatform/tsdl-platform/internal/reserved"
)

// Find lists the plugins in a folder, sorted by name: its executables, and its subfolders of Go
// source. Hidden ones are passed over. A folder that has Go source itself is one plugin, and
// so is an executable that is given in place of a folder.
func Find(dir string) ([]string, error) {
	if info, err := os.Stat(dir); err == nil && isExecutable(info) {
		return []string{dir}, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("read the folder of plugins: %w", err)
	}
	if hasSource(dir) {
		return []string{dir}, nil
	}
	var paths []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if err == nil && !strings.HasPrefix(entry.Name(), ".") && (isExecutable(info) || info.IsDir() && hasSource(path)) {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// Reserve keeps agents from folders of plugins, from the plugins to which those have links, and
// from the cache in which plugins are built.
func Reserve(dirs []string) {
	for _, dir := range dirs {
		reserved.Add(reserved.Place{What: "in a folder of plugins (--plugins)", Path: dir})
		paths, _ := Find(dir) // loading them gives the error
		for _, path := range paths {
			reserved.Add(reserved.Place{What: "part of a plugin", Path: path})
		}
	}
	const cached = "in the cache of built plugins"
	reserved.Add(reserved.Place{What: cached, Path: homelessCacheDir()})
	if dir, err := userCacheDir(); err == nil {
		reserved.Add(reserved.Place{What: cached, Path: dir})
	}
}

func hasSource(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		name := entry.Name()
		ignored := entry.IsDir() || name[0] == '.' || name[0] == '_' || strings.HasSuffix(name, "_test.go")
		return !ignored && strings.HasSuffix(name, ".go")
	})
}

// A program is a plugin's executable as it was when the plugin was loaded.
type program struct {
	path string
	file *os.File
	info fs.FileInfo
	// claim, if the program was built, keeps it in the cache.
	claim *flock.Flock
}

func openProgram(ctx context.Context, path string, log *slog.Logger) (*program, error) {
	p := &program{path: path}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist", path)
	case err != nil:
		return nil, err
	case info.IsDir() && !hasSource(path):
		return nil, fmt.Errorf("the folder %s has no Go source", path)
	case info.IsDir():
		if p.path, p.claim, err = build(ctx, path, Platform, log); err != nil {
			return nil, err
		}
	case !isExecutable(info):
		return nil, fmt.Errorf("%s is neither an executable nor a folder of Go source", path)
	}
	var err error
	if p.file, err = os.Open(p.path); err == nil {
		p.info, err = p.file.Stat()
	}
	if err != nil {
		return nil, errors.Join(err, p.close())
	}
	return p, nil
}

// locate returns a path at which the program can still be run.
func (p *program) locate() (string, error) {
	for _, path := range []string{p.path, pathOfOpen(p.file)} {
		now, err := os.Stat(path)
		// The go command touches a cached program that is up to date, but never writes into it.
		if err == nil && os.SameFile(now, p.info) && (p.claim != nil || now.ModTime().Equal(p.info.ModTime())) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s has changed since it was loaded; restart the platform to use the new one", p.path)
}

// hash returns the SHA-256 of the executable, or nothing if that cannot be read.
func (p *program) hash() string {
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(p.file, 0, p.info.Size())); err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func (p *program) close() error {
	_ = p.file.Close() // it was only read
	if p.claim != nil {
		return p.claim.Close()
	}
	return nil
}
