//go:build !unix

package clustertest

func (n *node) pause() (resume func()) {
	n.c.t.Skip("this system cannot pause a process")
	return nil
}
