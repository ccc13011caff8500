package managers

import (
	"maps"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
)

// Peers are the other nodes of a cluster that hold data, as one node sees them at one time. No witness is among them.
type Peers struct {
	// Alive is sorted.
	Alive []string
	// Missed are those that the cluster holds to be alive, though this node has not heard from them of late. That
	// is so after a partition, and until a node's death has been committed. Without a leader there are none.
	Missed []string
	// All counts the dead too.
	All int
	// Copies is how many nodes beside its owner a checkpoint goes to: as many as the cluster can lose, if it has them.
	Copies int
	// GivenUp counts the dead that may not take over before they have caught up, and so need no copies. Outdated says
	// that all live nodes have yet to catch up, so a dead one may have the only recent state. Both take a witness.
	GivenUp  int
	Outdated bool
	// DiedAt is as in a [Node], for those that have ever been declared dead.
	DiedAt map[string]uint64
}

// Peers returns the cluster's other nodes that hold data.
func (m *Managers) Peers() (peers Peers) {
	if m.cluster == nil {
		return peers
	}
	nodes, self, led := m.state().Nodes, m.config.Self.Name, m.Leader() != ""
	peers.Alive = slices.DeleteFunc(m.Others(), func(name string) bool { return nodes[name] == nil || nodes[name].Witness })
	peers.DiedAt = map[string]uint64{}
	for name, n := range nodes {
		if name == self || n.Witness {
			continue
		}
		peers.All++
		if n.DiedAt != 0 {
			peers.DiedAt[name] = n.DiedAt
		}
		if led && n.Alive && !slices.Contains(peers.Alive, name) {
			peers.Missed = append(peers.Missed, name)
		}
		if n.GivenUp() {
			peers.GivenUp++
		}
	}
	losable := 1
	if len(nodes) >= 5 {
		losable = 2
	}
	peers.Copies, peers.Outdated = max(min(losable, len(m.NodeNames())-1), 0), global.Outdated(nodes)
	return peers
}

// Others returns the names of the cluster's other live nodes in order, witnesses included. It leaves out a machine that
// has been given up, although gossip may still hear of it through the witness.
func (m *Managers) Others() (names []string) {
	if m.cluster == nil {
		return nil
	}
	nodes := m.state().Nodes
	for _, member := range m.cluster.Network.Members() {
		if n := nodes[member.Name]; member.Alive && member.Name != m.config.Self.Name && n != nil && !n.GivenUp() {
			names = append(names, member.Name)
		}
	}
	return names
}

// NodeNames returns the names of all the cluster's nodes that hold data, dead or alive.
func (m *Managers) NodeNames() []string {
	if m.cluster == nil {
		return []string{m.config.Self.Name}
	}
	nodes := m.state().Nodes
	return slices.DeleteFunc(slices.Sorted(maps.Keys(nodes)), func(name string) bool { return nodes[name].Witness })
}
