package lane

import "sync/atomic"

const (
	// A chunk of reusedSize or more has a buffer that is used again. A member keeps up to maxBuffers of those.
	reusedSize = 4 << 10
	maxBuffers = 16
)

// A buffer is the memory of one large chunk. A busy link would otherwise make so much garbage that the heap grows
// to more than twice what the agents need.
type buffer struct {
	data []byte
	// holders counts the copies of the chunk that are in use. One that is never released only leaves the buffer to the garbage collector.
	holders atomic.Int32
}

// Hold keeps the chunk's data as it is, until Release. Whoever keeps a copy of a chunk beyond the exchange that made it must call this.
func (c *Chunk) Hold() {
	if c.buffer != nil {
		c.buffer.holders.Add(1)
	}
}

// Release ends one Hold.
func (c *Chunk) Release() {
	if c.buffer != nil {
		c.buffer.holders.Add(-1)
	}
}

// renew gives an empty chunk room for about as much as the last one had. If it may, it uses an earlier chunk's buffer.
func (box *exportBuffer) renew(reuses bool) {
	c, room := &box.chunk, max(minBuffer, box.size+box.size/4)
	if !reuses || box.size < reusedSize {
		if c.buffer != nil || cap(c.Data) < max(box.size, 32) {
			c.Data, c.buffer = make([]byte, 0, room), nil
		}
		return
	}
	var b *buffer
	if len(box.buffers) > 0 && box.buffers[0].holders.Load() == 0 {
		b = box.buffers[0]
	}
	if b != nil || len(box.buffers) == maxBuffers {
		box.buffers = append(box.buffers[:0], box.buffers[1:]...)
	}
	if b == nil || cap(b.data) < box.size {
		b = &buffer{data: make([]byte, 0, room)}
	}
	c.Data, c.buffer, box.buffers = b.data, b, append(box.buffers, b)
}
