package wakeup

import (
	"context"
	"time"
)

// Sleep waits for d, and reports true. If ctx ends first, it reports false at once.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
