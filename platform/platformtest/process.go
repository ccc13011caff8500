package platformtest

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// A Result is what a command has printed, and its exit code: -1 if a signal ended it.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// A Process is a command in the background. It is killed when the test ends.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

// Launch starts a command in the background, and collects the outputs that are not redirected. If the
// test fails, the command's standard error is logged.
func (s *Shell) Launch(cmd *exec.Cmd) *Process {
	s.t.Helper()
	p := launch(s.t, cmd)
	s.t.Cleanup(func() {
		if s.t.Failed() && p.Stderr() != "" {
			s.t.Logf("standard error of %s:\n%s", p, tail(p.Stderr()))
		}
	})
	return p
}

func launch(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	cmd.WaitDelay = 5 * time.Second // for children that keep its outputs open
	must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // the exit code tells the rest
		close(p.exited)
	}()
	t.Cleanup(p.Kill)
	return p
}

// String returns the command's arguments.
func (p *Process) String() string { return fmt.Sprintf("`%s`", strings.Join(p.cmd.Args[1:], " ")) }

// Pid returns the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Stdout returns the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Exited tells whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Await waits until the process has printed the text on either output.
func (p *Process) Await(text string) {
	p.t.Helper()
	printed := func() bool { return strings.Contains(p.Stderr(), text) || strings.Contains(p.Stdout(), text) }
	if poll(func() bool { return p.Exited() || printed() }); !printed() {
		p.t.Fatalf("%s has not printed %q", p, text)
	}
}

// Signal sends a signal. On Windows, which has none, it skips the test.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if runtime.GOOS == "windows" {
		p.t.Skip("Windows has no signals")
	}
	must(p.t, p.cmd.Process.Signal(signal))
}

// Kill ends the process with SIGKILL, and waits for that.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.exited
}

// Stop interrupts the process, which must then exit with 0.
func (p *Process) Stop() Result {
	p.t.Helper()
	p.Signal(os.Interrupt)
	return p.Expect(0)
}

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%s has not ended after %v:\n%s", p, Patience, tail(p.Stderr()))
	}
	return Result{Stdout: p.Stdout(), Stderr: p.Stderr(), Code: p.cmd.ProcessState.ExitCode()}
}

// Expect waits for the process, and ends the test unless it exits with the code.
func (p *Process) Expect(code int) Result {
	p.t.Helper()
	r := p.Wait()
	if r.Code != code {
		p.t.Fatalf("%s exited with %d, not %d:\n%s", p, r.Code, code, tail(r.Stderr))
	}
	return r
}

func tail(text string) string { return text[max(0, len(text)-16<<10):] }

type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(b)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
