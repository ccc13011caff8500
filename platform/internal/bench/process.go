package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A process runs in the workload's folder, and ends with the workload at the latest.
type process struct {
	command *exec.Cmd
	began   time.Time
	ended   chan struct{}
	// These are set once it has ended.
	err  error
	wall time.Duration
}

// A usage is what a process and its descendants have used. Memory is in bytes.
type usage struct {
	cpu            time.Duration
	resident, peak float64
}

// start runs a program in the background. Standard output goes to out or, if that is nil, to the
// log file that takes standard error.
func (b *bench) start(out io.Writer, program string, args ...string) (*process, error) {
	b.started++
	name := filepath.Base(program)
	logFile, err := os.Create(b.path(fmt.Sprintf("%d-%s.log", b.started, name)))
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	if out == nil {
		out = logFile
	}
	command := exec.CommandContext(b.ctx, program, args...)
	command.Dir, command.Env, command.Stdout, command.Stderr = b.dir, b.environment(), out, logFile
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = 10 * time.Second
	tie(command)
	p := &process{command: command, began: time.Now(), ended: make(chan struct{})}
	if err := command.Start(); err != nil {
		return nil, err
	}
	b.processes.Go(func() {
		defer close(p.ended)
		err := command.Wait()
		p.wall = time.Since(p.began)
		if err != nil {
			p.err = fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, tail(logFile.Name()))
		}
	})
	return p, nil
}

// environment keeps the user's key and runs apart from the workload's.
func (b *bench) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "PLATFORM_") })
	return append(env, "XDG_CONFIG_HOME="+b.path("config"))
}

func tail(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(string(text[max(0, len(text)-2000):]))
}

// output runs a program to its end, and returns its standard output.
func (b *bench) output(program string, args ...string) (string, error) {
	var out strings.Builder
	p, err := b.start(&out, program, args...)
	if err != nil {
		return "", err
	}
	err = p.wait()
	return out.String(), err
}

func (p *process) wait() error {
	<-p.ended
	return p.err
}

// stop asks the process to end, and waits for it.
func (p *process) stop() error {
	_ = p.command.Cancel() // it fails only if the process has ended
	deadline := time.AfterFunc(p.command.WaitDelay, func() { _ = p.command.Process.Kill() })
	defer deadline.Stop()
	return p.wait()
}

// usage measures a process that is still running, with its plugins.
func (p *process) usage() (usage, error) {
	select {
	case <-p.ended:
		return usage{}, fmt.Errorf("%s ended early: %w", p.command.Path, cmp.Or(p.err, os.ErrProcessDone))
	default:
		return familyUsage(p.command.Process.Pid)
	}
}

// finish waits for the end, and returns the CPU time and the process's own peak memory.
//
// It polls for the peak, since the one that Linux reports at the end is never below what the parent
// had at the fork. So growth in the last few milliseconds goes unseen.
func (p *process) finish() (u usage, err error) {
	poll := time.NewTicker(5 * time.Millisecond)
	defer poll.Stop()
	for {
		select {
		case <-p.ended:
			u.cpu = p.command.ProcessState.UserTime() + p.command.ProcessState.SystemTime()
			return u, p.err
		case <-poll.C:
			if _, peak, err := memory(p.command.Process.Pid); err == nil {
				u.peak = max(u.peak, peak)
			}
		}
	}
}

// coresDuring returns the share of a core that each process uses while work runs.
func coresDuring(work func() error, processes ...*process) ([]float64, error) {
	cores := make([]float64, len(processes))
	for i, p := range processes {
		u, err := p.usage()
		if err != nil {
			return nil, err
		}
		cores[i] = u.cpu.Seconds()
	}
	began := time.Now()
	if err := work(); err != nil {
		return nil, err
	}
	took := time.Since(began)
	for i, p := range processes {
		u, err := p.usage()
		if err != nil {
			return nil, err
		}
		cores[i] = (u.cpu.Seconds() - cores[i]) / took.Seconds()
	}
	return cores, nil
}
