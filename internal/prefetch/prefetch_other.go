//go:build !amd64 && !arm64

package prefetch

import "unsafe"

// Range does nothing on this architecture.
func Range(unsafe.Pointer, uintptr) {}
