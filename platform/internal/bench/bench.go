package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const platformPackage = "github.com/tsdlplatform/tsdl-platform/platform"

// A suite is what the workloads share.
type suite struct {
	options
	root string
	// plugin builds the plugin when it is first needed, and returns its path.
	plugin func() (string, error)
}

func newSuite(ctx context.Context, o options) (s *suite, err error) {
	s = &suite{options: o}
	if o.keep == "" {
		s.root, err = os.MkdirTemp("", "tsdl-bench-")
	} else {
		s.root, err = filepath.Abs(o.keep)
	}
	if err != nil {
		return nil, err
	}
	s.plugin = sync.OnceValues(func() (string, error) { return s.build(ctx, platformPackage+"/internal/bench/plugin") })
	if o.binary == "" {
		s.binary, err = s.build(ctx, platformPackage)
	} else {
		s.binary, err = filepath.Abs(o.binary)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *suite) close() {
	if s.keep != "" {
		return
	}
	if err := os.RemoveAll(s.root); err != nil {
		log.Print(err)
	}
}

func (s *suite) build(ctx context.Context, pkg string) (string, error) {
	path := filepath.Join(s.root, "bin", filepath.Base(pkg))
	log.Printf("building %s", pkg)
	_, err := goCommand(ctx, "build", "-o", path, pkg)
	return path, err
}

// goCommand returns what the go command prints.
func goCommand(ctx context.Context, args ...string) (string, error) {
	var problems strings.Builder
	command := exec.CommandContext(ctx, "go", args...)
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0"), &problems
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &problems)
	}
	return strings.TrimSpace(string(output)), nil
}

// run returns once all of the workload's processes have ended.
func (s *suite) run(ctx context.Context, w workload) (result, error) {
	ctx, cancel := context.WithCancel(ctx)
	b := &bench{suite: s, ctx: ctx, dir: filepath.Join(s.root, w.name), result: result{workload: w.name}}
	defer b.processes.Wait()
	defer cancel()
	if err := os.MkdirAll(b.dir, 0o777); err != nil {
		return result{}, err
	}
	err := w.run(b)
	return b.result, err
}

// A bench is one workload's folder, processes and result. Use it from one goroutine.
type bench struct {
	*suite
	ctx       context.Context
	dir       string
	processes sync.WaitGroup
	started   int
	result    result
	// cores, while any are left, confine each node that starts to the next of them.
	cores []int
}

// sized picks a setting for a full run or a quick one.
func sized[T any](b *bench, full, quick T) T {
	if b.quick {
		return quick
	}
	return full
}

func (b *bench) report(rows ...row) { b.result.rows = append(b.result.rows, rows...) }

// note adds a remark below the table.
func (b *bench) note(text string) { b.result.notes = append(b.result.notes, text) }

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) write(name, text string) error {
	return os.WriteFile(b.path(name), []byte(text), 0o666)
}

func (b *bench) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-b.ctx.Done():
		return b.ctx.Err()
	}
}

// await repeats try until it succeeds, for up to a minute and while p runs.
func (b *bench) await(p *process, try func() error) error {
	for deadline := time.Now().Add(time.Minute); ; {
		err := try()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		select {
		case <-p.ended:
			return errors.Join(err, p.err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
