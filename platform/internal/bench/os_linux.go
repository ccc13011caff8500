package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func hardware() (string, error) {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return "", err
	}
	cpus, err := os.ReadFile("/proc/cpuinfo")
	if err != nil {
		return "", err
	}
	ram, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s, %d cores, %.1f GiB; Linux %s on %s; %s",
		cmp.Or(procField(cpus, "model name"), "Unnamed processor"), runtime.NumCPU(), procBytes(ram, "MemTotal")/(1<<30),
		unix.ByteSliceToString(name.Release[:]), runtime.GOARCH, runtime.Version()), nil
}

// procField finds a line of the form "name: value".
func procField(text []byte, name string) string {
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// procBytes gives zero for a missing field: a process that has just ended has no memory.
func procBytes(text []byte, name string) float64 {
	kib, _ := strconv.ParseFloat(strings.TrimSuffix(procField(text, name), " kB"), 64)
	return kib * 1024
}

func memory(pid int) (resident, peak float64, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return procBytes(status, "VmRSS"), procBytes(status, "VmHWM"), err
}

// privateMemory is the resident memory that no file backs, and that the system therefore cannot just drop.
func privateMemory(pid int) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return procBytes(status, "RssAnon"), err
}

// cpuTime reads the clock that clock_getcpuclockid(3) names, which is finer than /proc's 10 ms.
func cpuTime(pid int) (time.Duration, error) {
	var t unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|2), &t); err != nil {
		return 0, fmt.Errorf("reading the CPU time of process %d: %w", pid, err)
	}
	return time.Duration(t.Nano()), nil
}

// familyUsage adds up a process and its living descendants.
func familyUsage(pid int) (total usage, err error) {
	children, err := childrenByParent()
	if err != nil {
		return total, err
	}
	for family := []int{pid}; len(family) > 0; family = append(family[1:], children[family[0]]...) {
		cpu, cpuErr := cpuTime(family[0])
		resident, peak, err := memory(family[0])
		if err := cmp.Or(cpuErr, err); err != nil && family[0] == pid {
			return total, err
		}
		total = usage{total.cpu + cpu, total.resident + resident, total.peak + peak}
	}
	return total, nil
}

func childrenByParent() (map[int][]int, error) {
	entries, err := os.ReadDir("/proc")
	children := map[int][]int{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // it may have ended since
		var state string
		var parent int
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent); err == nil {
			children[parent] = append(children[parent], pid)
		}
	}
	return children, err
}

// tie ends the command if the benchmark is killed.
func tie(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// nap sleeps more finely than time.Sleep, which rounds up to a millisecond. It may return early.
func nap(d time.Duration) {
	t := unix.NsecToTimespec(d.Nanoseconds())
	_ = unix.Nanosleep(&t, nil)
}

// allowedCores lists the cores on which this process may run.
func allowedCores() (cores []int, err error) {
	var set unix.CPUSet
	err = unix.SchedGetaffinity(0, &set)
	for core := 0; len(cores) < set.Count(); core++ {
		if set.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores, err
}
