package outboxes

import (
	"context"
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
)

// maxSought is how many outboxes one hello asks for.
const maxSought = 4096

// Copy takes in what the live nodes hold of some outboxes. It is for those that have no owner to send copies. Most keys may name none.
func (s *Store) Copy(ctx context.Context, keys []Key) error {
	if err := s.journal.Load(); err != nil {
		return err
	}
	for _, node := range s.network.Peers().Alive {
		for some := range slices.Chunk(keys, maxSought) {
			if err := s.copyFrom(ctx, node, some); err != nil {
				return fmt.Errorf("node %s: %w", node, err)
			}
		}
	}
	return nil
}

func (s *Store) copyFrom(ctx context.Context, node string, keys []Key) error {
	c, holds, err := dial(ctx, s.network, node, hello{Sought: keys})
	if err != nil {
		return err
	}
	c.close()
	for i := 0; err == nil && i < min(len(keys), len(holds)); i++ {
		if holds[i] == 1 {
			_, err = s.survey(ctx, node, hello{Key: keys[i], Survey: &survey{Have: s.atHand(keys[i].name(), outbox.Cursor{})}})
		}
	}
	return err
}

// holdsAny answers a hello that seeks outboxes.
func (s *Store) holdsAny(keys []Key) []byte {
	holds := make([]byte, len(keys))
	for i, k := range keys {
		if s.Size(k) > 0 {
			holds[i] = 1
		}
	}
	return holds
}
