//go:build unix

package tryout

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
)

// ownProgram leads to the code that is running, on Linux even after an upgrade has replaced its file.
func ownProgram() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// lowerPriority puts a worker last in line for the CPU, and first for being killed when memory runs out. Its
// plugins inherit both. Where the system refuses, the worker still keeps to one core and to its bound on memory.
func lowerPriority(pid int) {
	_ = syscall.Setpriority(syscall.PRIO_PGRP, pid, 19) // by its group, to reach all its threads
	if runtime.GOOS == "linux" {
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0)
	}
}
