package outboxes

import (
	"context"
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
)

// maxSought is how many outboxes one hello asks for.
const maxSought = 4096

// Copy takes in what the live nodes hold of some outboxes: of those that this node has a part of, and those that are wanted
// given the nodes which hold them. It is for outboxes that have no owner to send copies. Most keys may name none.
func (s *Store) Copy(ctx context.Context, keys []Key, wanted func(holders []string) bool) error {
	if err := s.journal.Load(); err != nil {
		return err
	}
	for some := range slices.Chunk(keys, maxSought) {
		holders, err := s.seek(ctx, some)
		if err != nil {
			return err
		}
		for i, key := range some {
			if len(holders[i]) == 0 || s.Size(key) == 0 && !wanted(holders[i]) {
				continue
			}
			for _, node := range holders[i] {
				if _, err := s.survey(ctx, node, hello{Key: key, Survey: &survey{Have: s.atHand(key.name(), outbox.Cursor{})}}); err != nil {
					return fmt.Errorf("node %s: %w", node, err)
				}
			}
		}
	}
	return nil
}

// seek names, for each key, the other live nodes that hold some of its outbox.
func (s *Store) seek(ctx context.Context, keys []Key) ([][]string, error) {
	holders := make([][]string, len(keys))
	for _, node := range s.network.Peers().Alive {
		c, holds, err := dial(ctx, s.network, node, hello{Sought: keys})
		if err != nil {
			return nil, fmt.Errorf("node %s: %w", node, err)
		}
		c.close()
		for i := range min(len(keys), len(holds)) {
			if holds[i] == 1 {
				holders[i] = append(holders[i], node)
			}
		}
	}
	return holders, nil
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
