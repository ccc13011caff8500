// Package channel carries one lane's exchanges between the platform and a plugin, more cheaply than gRPC.
//
// Each direction has a pipe, on which a goroutine waits in Go's poller, and so holds no thread. Most of
// a round trip is then the waking of two threads. So a receiver may first spin on a mailbox in shared
// memory, and while it does, a message reaches it without a system call.
//
// The files have no names. The plugin opens them through the platform's entries in /proc, which only
// their user can do. Only Linux has channels.
package channel

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
)

const (
	// On a pipe, a header with its length comes before each message.
	headerSize = 4
	// maxMessage is about the same as over gRPC.
	maxMessage = math.MaxInt32 - headerSize
	minBuffer  = 4 << 10
	// maxIdleBuffer is the largest buffer that is kept for the next message.
	maxIdleBuffer = 2 << 20
)

// ErrClosed says that either end has been closed or interrupted, or that the other process is gone.
var ErrClosed = errors.New("the channel is closed")

var errLength = errors.New("a message on the channel has a wrong length")

// A Channel is one end. The ends must take turns to send. Only Interrupt may be called during another method.
type Channel struct {
	files
	inbox, outbox *mailbox
	spinner       spinner
	// awaited says that the next message has had its spin.
	awaited bool
	// buffer holds the latest message, whether sent or received.
	buffer []byte
}

// AllowSpinning lets this end spend CPU to save time, if there is more than one core.
func (c *Channel) AllowSpinning() {
	c.spinner = spinner{places: int32(min(runtime.GOMAXPROCS(0), runtime.NumCPU()) / 2), credit: maxCredit}
}

// Watched reports whether the other end is spinning, and so would take a message at once.
func (c *Channel) Watched() bool { return c.outbox.watched() }

// TrySend is like Send, but uses only the mailbox, and so never waits.
func (c *Channel) TrySend(appendMessage func([]byte) ([]byte, error)) (sent bool) {
	b, err := appendMessage(c.emptyBuffer())
	c.keep(b)
	return err == nil && c.outbox.put(b)
}

// Send sends what a function appends to a buffer.
func (c *Channel) Send(appendMessage func([]byte) ([]byte, error)) error {
	b, err := appendMessage(c.emptyBuffer()[:headerSize])
	if err != nil {
		return err
	}
	c.keep(b)
	message := b[headerSize:]
	if len(message) > maxMessage {
		return fmt.Errorf("a message of %d bytes is larger than the limit of %d", len(message), maxMessage)
	}
	if c.outbox.put(message) {
		return nil
	}
	c.outbox.bypass()
	binary.LittleEndian.PutUint32(b, uint32(len(message)))
	for len(b) > 0 {
		n, err := c.out.transfer(b)
		if err != nil {
			return err
		}
		b = b[n:]
	}
	return nil
}

// Arrived spins if that pays, and reports whether Receive would now return without a wait.
func (c *Channel) Arrived() bool {
	if !c.awaited {
		c.awaited = true
		c.spinner.await(c.inbox)
	}
	return c.inbox.full()
}

// Receive waits for a message, which lasts until the next is sent.
func (c *Channel) Receive() (message []byte, err error) {
	arrived := c.Arrived()
	c.awaited = false
	defer c.inbox.reset()
	if arrived {
		message, err = c.inbox.appendTo(c.emptyBuffer())
		c.keep(message)
		return message, err
	}
	b := c.emptyBuffer()
	for size := headerSize; len(b) < size; {
		if len(b) == cap(b) { // it grows with what has come, as the header may be wrong
			b = slices.Grow(b, min(size-len(b), 3*len(b)))
		}
		n, err := c.in.transfer(b[len(b):cap(b)])
		if err != nil {
			return nil, err
		}
		if b = b[:len(b)+n]; len(b) >= headerSize {
			length := binary.LittleEndian.Uint32(b)
			if size = headerSize + int(length); length > maxMessage || len(b) > size {
				return nil, errLength
			}
		}
	}
	c.keep(b)
	return b[headerSize:], nil
}

func (c *Channel) emptyBuffer() []byte {
	if c.buffer == nil {
		c.buffer = make([]byte, minBuffer)
	}
	return c.buffer[:0]
}

func (c *Channel) keep(b []byte) {
	if cap(b) > cap(c.buffer) && cap(b) <= maxIdleBuffer {
		c.buffer = b
	}
}

// Interrupt closes the pipes, so that both ends get [ErrClosed]. It may be called at any time.
func (c *Channel) Interrupt() {
	c.in.close()
	c.out.close()
}

// Close releases this end. Only Interrupt and Close may be called afterwards.
func (c *Channel) Close() {
	c.Interrupt()
	c.inbox, c.outbox = nil, nil
	c.releaseMemory()
}
