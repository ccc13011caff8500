//go:build unix

package clustertest

import "syscall"

func (n *node) pause() (resume func()) {
	n.process.Signal(syscall.SIGSTOP)
	return func() { n.process.Signal(syscall.SIGCONT) }
}
