package session

import (
	"io"
	"syscall"
	"time"
)

// doze sleeps, and keeps the packets that arrive meanwhile from waking the runtime's poller.
func doze(socket io.Closer, pause time.Duration) {
	setLowWater(socket, backlog)
	time.Sleep(pause)
	setLowWater(socket, 1)
}

// setLowWater can fail only on a closed socket, which the next read reports.
func setLowWater(socket io.Closer, bytes int) {
	if conn, ok := socket.(syscall.Conn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes) })
		}
	}
}
