package launcher

import (
	"fmt"
	"os"
	"syscall"
)

// signalParentDeath covers the time before a plugin watches its lifeline. From then on the plugin
// takes no notice of this signal, and cleans up before it ends.
func signalParentDeath(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGTERM }

// pathOfOpen returns a path that leads to an open file even after it has been replaced.
func pathOfOpen(f *os.File) string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), f.Fd()) }
