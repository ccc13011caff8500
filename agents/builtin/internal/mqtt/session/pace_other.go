//go:build !linux

package session

import (
	"io"
	"time"
)

func doze(_ io.Closer, pause time.Duration) { time.Sleep(pause) }
