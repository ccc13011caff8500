package managers

// Content lists the hashes of all that the node's state keeps in the content store.
func (m *Managers) Content() []string { return m.state().Content() }

// Dormant lists the tables and plugins in [Managers.Content] that no running model has.
func (m *Managers) Dormant() []string { return m.state().Dormant() }

// Bundles lists all that the node's state has, by model.
func (m *Managers) Bundles() map[string][]*Bundle { return m.state().Bundles() }

// Accepting gives the platform of each node, dead or alive, that accepts plugins.
func (m *Managers) Accepting() map[string]string {
	platforms := map[string]string{}
	for name, n := range m.state().Nodes {
		if n.Accepts != "" {
			platforms[name] = n.Accepts
		}
	}
	return platforms
}

// Current reports whether the node follows its cluster, so that its state lacks at most the latest changes.
func (m *Managers) Current() bool {
	return m.caughtUp() && m.Leader() != "" && m.replica.Halted() == nil && (m.cluster == nil || m.cluster.log.DiskTrouble() == nil)
}
