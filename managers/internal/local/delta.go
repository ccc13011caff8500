package local

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
)

const (
	// deltaSuffix names the file that holds what has changed since the state was written whole.
	deltaSuffix = ".delta"
	// maxDelta is the size beyond which the state is written whole again.
	maxDelta = 12 << 10
)

// Save remembers the state in a file, whole or not at all. Raft replays nothing until it has a leader, so this
// is all that a node knows when it starts with no peer in reach. Save writes only what has changed, for as long
// as that is little. One goroutine at a time may call it.
func (m *Manager) Save(to disk.Disk, path string, s *global.State) error {
	if m.saved != nil {
		if delta := m.saved.DeltaTo(s, m.Node); delta != nil {
			if data := global.Encode(delta); len(data) <= maxDelta {
				return disk.WriteFile(to, path+deltaSuffix, data)
			}
		}
	}
	m.saved = nil // after a failure, the file may hold either state
	whole := *s
	whole.Events = nil // they are in the node's journal
	if err := disk.WriteFile(to, path, global.Encode(&whole)); err != nil {
		return err
	}
	m.saved = s
	return nil
}

// withDelta brings the state from a file up to date. A damaged delta is an error, because the state
// without it would take back what an operator has done.
func withDelta(from disk.Disk, s *global.State, path, node string) (*global.State, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	data, err := from.ReadFile(path + deltaSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return nil, err
	}
	delta, err := global.Decode[global.Delta](data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path+deltaSuffix, err)
	}
	return s.After(delta, node)
}
