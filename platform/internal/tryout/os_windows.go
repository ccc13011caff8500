package tryout

import (
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

func ownProgram() (string, error) { return os.Executable() }

func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.IDLE_PRIORITY_CLASS}
}

// lowerPriority has nothing left to do.
func lowerPriority(int) {}
