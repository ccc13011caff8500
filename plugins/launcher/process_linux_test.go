package launcher

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// awaitPids returns the processes that a plugin has named in the log.
func awaitPids(t *testing.T, log *transcript) []string {
	log.await(t, "pids")
	return strings.Fields(regexp.MustCompile(`pids([ \d]+)`).FindStringSubmatch(log.String())[1])
}

// awaitGone allows less time than the processes would take to end by themselves.
func awaitGone(t *testing.T, pids []string) {
	for _, pid := range pids {
		eventually(t, "the end of process "+pid, func() bool {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

// shortTempDir returns a folder that is short enough to be used for sockets.
func shortTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "tsdl") //nolint:usetesting // that path is too long
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	return dir
}

func TestAKilledHostLeavesNothing(t *testing.T) {
	// This script never watches its lifeline, like a plugin whose very first init is slow.
	deaf := filepath.Join(t.TempDir(), "deaf")
	must(t, os.WriteFile(deaf, []byte("#!/bin/sh\necho pids $$\nexec sleep 60\n"), 0o700))
	for when, path := range map[string]string{"before any init": deaf, "in init": binary(t, "slow"), "in a step": binary(t, "sound")} {
		t.Run(when, func(t *testing.T) {
			temp, log := shortTempDir(t), new(transcript)
			host := exec.CommandContext(t.Context(), binary(t, "host"), path)
			host.Env, host.Stdout, host.Stderr = append(os.Environ(), "TMPDIR="+temp), log, t.Output()
			must(t, host.Start())
			pids := awaitPids(t, log)
			must(t, host.Process.Kill())
			_ = host.Wait()
			awaitGone(t, pids)
			if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
				t.Errorf("left behind %v, %v", left, err)
			}
		})
	}
}

func TestSignalsForTheHostSpareThePlugin(t *testing.T) {
	p, _ := load(t, binary(t, "sound"))
	runner, process := act(t, p, ""), p.process.child.cmd.Process
	if group, err := syscall.Getpgid(process.Pid); err != nil || group == syscall.Getpgrp() {
		t.Errorf("the plugin is in the host's group: %v", err)
	}
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		must(t, process.Signal(signal))
		must(t, step(runner))
	}
	must(t, p.Close())
	if state := p.process.child.cmd.ProcessState; !state.Success() {
		t.Errorf("it ended with %v", state)
	}
}

func TestKillEndsAFrozenGroupAndItsCalls(t *testing.T) {
	p, log := load(t, binary(t, "sound"))
	runner, result := act(t, p, "hang"), make(chan error)
	go func() { result <- step(runner) }()
	pids := awaitPids(t, log)
	if call, err := runner.Busy(t.Context()); err != nil || call.Serial == 0 {
		t.Errorf("Busy gave %v, %v", call, err)
	}
	must(t, p.process.child.cmd.Process.Signal(syscall.SIGSTOP))
	p.process.Kill()
	wantError(t, <-result, "killed by the platform")
	runner.Close()
	awaitGone(t, pids)
}

func TestADeathShowsWhileAGrandchildHoldsItsOutput(t *testing.T) {
	t.Parallel()
	p, log := load(t, binary(t, "sound"))
	runner, result := act(t, p, "hang"), make(chan error)
	go func() { result <- step(runner) }()
	pids := awaitPids(t, log)
	must(t, p.process.child.cmd.Process.Kill())
	wantError(t, <-result, "its process ended (signal: killed)")
	awaitGone(t, pids)
}

func TestCloseEndsAFrozenProcess(t *testing.T) {
	t.Parallel()
	p, _ := load(t, binary(t, "sound"))
	must(t, p.process.child.cmd.Process.Signal(syscall.SIGSTOP))
	must(t, p.Close())
	awaitGone(t, []string{fmt.Sprint(p.process.child.cmd.Process.Pid)})
}

func TestALongTemporaryPathIsAvoided(t *testing.T) {
	path, long := binary(t, "sound"), filepath.Join(t.TempDir(), strings.Repeat("x", 120))
	must(t, os.Mkdir(long, 0o700))
	t.Setenv("TMPDIR", long)
	must(t, loadError(t, path))
}

func TestAReplacedExecutableIsRelaunchedAsItWas(t *testing.T) {
	path := binary(t, "sound")
	p, _ := load(t, path)
	must(t, os.Remove(path))
	must(t, os.WriteFile(path, []byte("#!/bin/sh\nexit 1\n"), 0o700))
	p.process.Kill()
	must(t, step(act(t, p, "")))
}
