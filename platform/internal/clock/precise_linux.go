package clock

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A preciseTimer is a timerfd in Go's network poller. It fires from the kernel's high-resolution
// timer, with no slack, and needs neither a thread of its own nor any spinning.
type preciseTimer struct {
	fd   int
	file *os.File
	done chan struct{}
}

func newPreciseTimer(ring func()) *preciseTimer {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil
	}
	t := &preciseTimer{fd: fd, file: os.NewFile(uintptr(fd), "timer"), done: make(chan struct{})}
	conn, err := t.file.SyscallConn()
	if err != nil {
		t.file.Close()
		return nil
	}
	go func() {
		defer close(t.done)
		// The poller reports each expiry, and set clears it, so the file need never be read.
		// Read returns when the file is closed.
		_ = conn.Read(func(uintptr) bool {
			ring()
			return false
		})
	}()
	return t
}

func (t *preciseTimer) set(d time.Duration) error {
	return unix.TimerfdSettime(t.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(max(int64(d), 1))}, nil)
}

func (t *preciseTimer) close() {
	t.file.Close()
	<-t.done
}
