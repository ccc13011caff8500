package keyed

import (
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/instant"
)

// The times of the inputs that an instance reads in Flush or Close are worked out from all three.
func TestPassingOverASampleMovesAllClocksAlike(t *testing.T) {
	g, key := &group{tick: agents.Tick{UnixNano: 1010, Elapsed: 10}, now: 10}, []byte("key")
	g.others.add(key)
	if !g.PassOver(instant.Instant{Time: 25}, DigestOf(key)) || g.tick.UnixNano != 1025 || g.tick.Elapsed != 25 || g.now != 25 {
		t.Errorf("the tick is %+v, and the running time %d", g.tick, g.now)
	}
}
