//go:build amd64 || arm64

// Package prefetch asks the processor to bring memory into its cache, while the program goes on.
package prefetch

import "unsafe"

// Range fetches size bytes from start on, of which there must be at least one. It reads nothing, so any address will do.
//
//go:noescape
func Range(start unsafe.Pointer, size uintptr)
