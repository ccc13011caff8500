//go:build !linux

package clock

import (
	"errors"
	"time"
)

type preciseTimer struct{}

func newPreciseTimer(func()) *preciseTimer { return nil }

func (*preciseTimer) set(time.Duration) error { return errors.ErrUnsupported }

func (*preciseTimer) close() {}
