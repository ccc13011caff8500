// Package lifeline ends a plugin process when the platform that launched it is gone, and not
// before. The platform holds the other end of the plugin's standard input, and never writes to it.
//
// The watch starts in init, and the package imports little, so that it comes before an author's
// slow init.
package lifeline

import (
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// The platform sets this environment variable for the plugins that it launches.
const (
	CookieKey   = "TSDL_PLUGIN"
	CookieValue = "launched-by-platform"
)

// socketDirKey is go-plugin's EnvUnixSocketDir.
const socketDirKey = "PLUGIN_UNIX_SOCKET_DIR"

var (
	launched  = os.Getenv(CookieKey) == CookieValue
	socketDir = os.Getenv(socketDirKey)
	// ending is held from when the process cleans up until it is gone.
	ending sync.Mutex
)

func init() {
	if !launched {
		return
	}
	// Programs that the plugin runs are not plugins.
	_ = os.Unsetenv(CookieKey)
	// A service manager signals every process, but the platform still needs this one to flush its
	// agents. Unlike Ignore, Notify does not pass to child processes.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	line := os.Stdin
	if null, err := os.Open(os.DevNull); err == nil {
		os.Stdin = null
	}
	go func() {
		_, _ = io.Copy(io.Discard, line)
		ending.Lock()
		_ = os.RemoveAll(socketDir)
		exit()
	}()
}

// Launched reports whether the platform launched this process.
func Launched() bool { return launched }

// MakeSocketDir creates the private folder that the platform has named for the socket. It exists
// only from now until the platform has connected, so that no death of either side leaves it behind.
func MakeSocketDir() error {
	ending.Lock()
	defer ending.Unlock()
	return os.Mkdir(socketDir, 0o700)
}
