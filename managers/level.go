package managers

import "github.com/tsdlplatform/tsdl-platform/managers/feature"

// Level returns the feature level at which the node may work. It is the oldest of the node's build until the node has
// the cluster's state, and rises from there; [Managers.Changed] tells when. A single machine has no level.
func (m *Managers) Level() feature.Level { return max(m.state().Level, m.config.Self.Build.Oldest) }
