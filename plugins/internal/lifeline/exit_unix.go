//go:build unix

package lifeline

import (
	"os"
	"syscall"
)

// exit ends the process, and the group that it leads.
func exit() {
	_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
	os.Exit(1)
}
