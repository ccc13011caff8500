//go:build unix

package launcher

import (
	"io/fs"
	"os"
	"syscall"
)

const executableSuffix = ""

// processAttributes gives a plugin a process group of its own, which a terminal's Ctrl-C does not
// reach, and which can be killed as a whole.
func processAttributes() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setpgid: true}
	signalParentDeath(attributes)
	return attributes
}

func killGroup(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL)
	_ = leader.Kill() // in case it has left the group
}

func isExecutable(info fs.FileInfo) bool { return info.Mode().IsRegular() && info.Mode()&0o111 != 0 }

// isPrivate reports whether only this user can change a folder.
func isPrivate(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Getuid() && info.IsDir() && info.Mode()&0o022 == 0
}
