package launcher

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const executableSuffix = ".exe"

// processAttributes keeps a console's Ctrl-C from a plugin.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killGroup(leader *os.Process) { _ = leader.Kill() }

func isExecutable(info fs.FileInfo) bool {
	return info.Mode().IsRegular() && strings.EqualFold(filepath.Ext(info.Name()), executableSuffix)
}

// isPrivate trusts the temporary folder, of which each user has their own.
func isPrivate(info fs.FileInfo) bool { return info.IsDir() }

func pathOfOpen(f *os.File) string { return f.Name() }
