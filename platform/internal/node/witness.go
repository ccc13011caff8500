package node

// Witness reports whether the node only votes. It then has no store, history or plugins, and must be given no data.
func (n *Node) Witness() bool { return n.cluster != nil && n.cluster.Witness }
