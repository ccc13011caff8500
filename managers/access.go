package managers

import (
	"path/filepath"

	"github.com/tsdlplatform/tsdl-platform/managers/internal/contract"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/local"
)

type (
	// Access is what the cluster allows to those who do not have its key.
	Access = contract.Access
	// A Token is what the cluster knows of one.
	Token = contract.Token
	// A Pairing says that a model has sent an environment variable to some destination.
	Pairing = contract.Pairing
)

// The actions that change [Access].
const (
	CreateToken = contract.CreateToken
	RevokeToken = contract.RevokeToken
	Approve     = contract.Approve
)

// Access returns the latest that this node knows of, and whether the node has caught up with its cluster since it
// started. It needs no leader.
func (m *Managers) Access() (access Access, current bool) {
	current = m.caughtUp()
	s := m.state()
	if !current {
		if saved := m.cluster.savedAccess(); saved.Revision > s.Revision {
			s = saved
		}
	}
	if s.Access != nil {
		access = *s.Access
	}
	return access, current
}

// recallAccess returns a state with only the revision and the access of the one on disk. Raft replays nothing until it
// has a leader, and its snapshot may be older than a revocation.
func (m *Managers) recallAccess() *global.State {
	s, err := local.Recall(m.cluster.Disk, filepath.Join(m.cluster.DataDir, stateFile), m.config.Self.Name)
	if err != nil { // join tells of it
		return new(global.State)
	}
	return &global.State{Revision: s.Revision, Access: s.Access}
}

// Nodes returns what the cluster knows of its nodes, dead or alive, by name. The caller must change nothing in it.
func (m *Managers) Nodes() map[string]*Node { return m.state().Nodes }
