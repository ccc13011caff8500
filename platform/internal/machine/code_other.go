//go:build !linux

package machine

// ReleaseCode does nothing on this system.
func ReleaseCode(int) {}
