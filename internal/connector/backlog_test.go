package connector

import (
	"errors"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/outbox"
)

func TestTheSpoolTakesNothingForWhichTheOutboxHasNoRoom(t *testing.T) {
	b := &backlog{fifo: fifo{resident: plainLimit}}
	b.unbox = func(outbox.Place) ([]byte, error) { return []byte{plainBlock, 2, 0, 0}, nil }
	b.push(block{count: 1, place: outbox.Place{Term: 1, Seq: 1}, size: outbox.BacklogLimit})
	b.add(agents.Packet{Data: make([]byte, blockSize)})
	if err := b.makeRoom(); !errors.Is(err, errOutboxFull) {
		t.Errorf("a full backlog gives %v", err)
	}
	b.takeOne()
	if err := b.makeRoom(); err != nil || b.clear() != 1 {
		t.Errorf("once a block has gone, it gives %v", err)
	}
}
