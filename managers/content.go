package managers

// Content lists the hashes of all that the node's state keeps in the content store.
func (m *Managers) Content() []string { return m.state().Content() }

// Current reports whether the node follows its cluster, so that its state lacks at most the latest changes.
func (m *Managers) Current() bool {
	return m.caughtUp() && m.Leader() != "" && m.replica.Halted() == nil && (m.cluster == nil || m.cluster.log.DiskTrouble() == nil)
}
