package builds

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/content"
	"github.com/tsdlplatform/tsdl-platform/plugins/launcher"
)

// A node that has just started may not yet know the peers that have a program. It looks for fetchTime, at fetchPause.
const (
	fetchTime  = 5 * time.Second
	fetchPause = 250 * time.Millisecond
)

// ValidName reports whether a plugin's name can be that of a file, and be printed as it is.
func ValidName(name string) bool {
	unfit := func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(`/\:`, r) }
	return strings.Trim(name, ". ") != "" && len(name) <= 128 && !strings.ContainsFunc(name, unfit)
}

// Processes launch builds as the processes of plugins.
type Processes struct {
	store *content.Store
	// dir has a folder for each process, with its executable.
	dir string
	log *slog.Logger
}

// NewProcesses clears away the executables that an earlier process has left in a data folder.
func NewProcesses(store *content.Store, dataDir string, log *slog.Logger) *Processes {
	p := &Processes{store: store, dir: filepath.Join(dataDir, content.FolderName, "running-plugins"), log: log}
	if err := os.RemoveAll(p.dir); err != nil {
		log.Warn("cannot remove the executables of earlier plugins", "error", err)
	}
	return p
}

// Launch is [Config.Launch].
func (p *Processes) Launch(ctx context.Context, name, hash string) (Program, error) {
	if !ValidName(name) {
		return nil, fmt.Errorf("%q cannot be the name of a plugin", name)
	}
	path, err := p.install(ctx, name, hash)
	if err != nil {
		return nil, fmt.Errorf("plugin %s: %w", name, err)
	}
	plugin, err := launcher.Load(ctx, path, p.log)
	if errors.Is(err, syscall.ETXTBSY) { // a process that was being started had the file open for writing
		time.Sleep(fetchPause)
		plugin, err = launcher.Load(ctx, path, p.log)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(filepath.Dir(path)))
	}
	return process{plugin}, nil
}

// install makes an executable of some content that has just been checked.
func (p *Processes) install(ctx context.Context, name, hash string) (string, error) {
	r, _, err := p.store.Open(ctx, hash)
	for began := time.Now(); errors.Is(err, content.ErrMissing) && time.Since(began) < fetchTime && ctx.Err() == nil; {
		time.Sleep(fetchPause)
		r, _, err = p.store.Open(ctx, hash)
	}
	if err != nil {
		return "", err
	}
	defer r.Close()
	if err := os.MkdirAll(p.dir, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(p.dir, content.Short(hash)+"-")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if err = os.Link(p.store.File(hash), path); err != nil { // a link needs no room, but not every file system has them
		err = writeFile(path, r)
	}
	if err == nil {
		err = os.Chmod(path, 0o700)
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return path, nil
}

func writeFile(path string, r io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, r)
	return errors.Join(err, file.Close())
}

type process struct{ *launcher.Plugin }

func (p process) Host(ctx context.Context) (lane.Host, error) {
	live, err := p.Process(ctx)
	if err != nil {
		return nil, err
	}
	return live, nil
}

func (p process) Close() error {
	return errors.Join(p.Plugin.Close(), os.RemoveAll(filepath.Dir(p.Path())))
}
