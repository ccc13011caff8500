package lane

import "testing"

func TestABufferIsUsedAgainOnlyOnceNobodyHoldsIt(t *testing.T) {
	box := exportBuffer{size: reusedSize}
	next := func() Chunk {
		box.renew(true)
		return box.chunk
	}
	first := next()
	first.Hold()
	first.Hold()
	first.Release()
	second := next()
	if second.Hold(); second.buffer == first.buffer {
		t.Fatal("a chunk got the buffer of one that is held")
	}
	first.Release()
	if next().buffer != first.buffer {
		t.Error("a buffer that nobody holds was not used again")
	}
	for range 3 * maxBuffers {
		held := next()
		if held.Hold(); held.buffer == second.buffer || len(box.buffers) > maxBuffers {
			t.Fatalf("a held buffer was used again, or %d are kept", len(box.buffers))
		}
	}
}
