//go:build unix && !linux

package launcher

import (
	"os"
	"syscall"
)

func signalParentDeath(*syscall.SysProcAttr) {}

func pathOfOpen(f *os.File) string { return f.Name() }
