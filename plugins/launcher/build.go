package launcher

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// slowBuild is when a build is worth a line in the log.
const slowBuild = 2 * time.Second

// goCommand returns a call of the go command in a folder of source, for a platform.
func goCommand(ctx context.Context, source, platform string, args ...string) (*exec.Cmd, cache, error) {
	goTool, err := exec.LookPath("go")
	if err != nil {
		return nil, cache{}, fmt.Errorf("%s is Go source, but there is no go command on the PATH to build it; "+
			"install Go, or build the plugin elsewhere and name the executable", source)
	}
	cache, err := openCache()
	if err != nil {
		return nil, cache, fmt.Errorf("no folder to build it in: %w", err)
	}
	cmd := exec.CommandContext(ctx, goTool, args...)
	cmd.Dir, cmd.WaitDelay = source, drainTimeout
	// The go command runs other programs, such as git, and none of them needs the platform's secrets.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PLATFORM_") })
	system, architecture, _ := strings.Cut(platform, "/")
	cmd.Env = append(cmd.Env, "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture)
	if cache.homeless && os.Getenv("GOCACHE") == "" {
		cmd.Env = append(cmd.Env, "GOCACHE="+filepath.Join(cache.dir, "go-build"))
	}
	if cache.homeless && os.Getenv("GOPATH") == "" {
		cmd.Env = append(cmd.Env, "GOPATH="+filepath.Join(cache.dir, "go"))
	}
	return cmd, cache, nil
}

// build brings the cache up to date with a folder of source. It returns an executable that stays
// as it is until the claim is closed.
func build(ctx context.Context, source, platform string, log *slog.Logger) (path string, claim *flock.Flock, err error) {
	cmd, cache, err := goCommand(ctx, source, platform, "build", "-buildvcs=false", "-ldflags=-s -w")
	if err != nil {
		return "", nil, err
	}
	notice := time.AfterFunc(slowBuild, func() { log.Info("building the plugin", "source", source, "platform", platform) })
	defer notice.Stop()
	shelf := cache.shelf(source)
	if platform != Platform {
		shelf = cache.shelf(source + "\x00" + platform)
	}
	lock, err := shelf.lock(ctx)
	if err != nil {
		return "", nil, fmt.Errorf("wait for another build: %w", err)
	}
	defer lock.Close()

	// The go command knows best what a build depends on, and leaves an up-to-date target alone.
	cmd.Args = append(cmd.Args, "-o", shelf.target(), ".")
	switch out, err := cmd.CombinedOutput(); {
	case ctx.Err() != nil:
		return "", nil, context.Cause(ctx)
	case err != nil:
		return "", nil, fmt.Errorf("go build failed in %s (%w):\n%s", source, err, bytes.TrimSpace(chatter.ReplaceAll(out, nil)))
	case isArchive(shelf.target()):
		return "", nil, errors.Join(fmt.Errorf("the Go source in %s is not package main", source), os.Remove(shelf.target()))
	}
	defer cache.sweep()
	return shelf.claim(filepath.Base(source) + executableSuffix)
}

// chatter matches the lines of the go command that tell of no error.
var chatter = regexp.MustCompile(`(?m)^(# |go: downloading ).*\n`)

// isArchive recognises what the go command builds from a package other than main.
func isArchive(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 8))
	return string(start) == "!<arch>\n"
}
