package channel

import "sync/atomic"

// The states of a mailbox.
const (
	idle uint32 = iota
	// watched says that the receiver is spinning.
	watched
	// filled says that the message is in the mailbox, and piped that it comes through the pipe.
	filled
	piped
)

const mailboxSize = 128 << 10

// A mailbox takes one message at a time in one direction. It lies in memory that the other process
// can write, so its length is checked, and its data is copied before use.
type mailbox struct {
	state, length atomic.Uint32
	data          [mailboxSize - 8]byte
}

// put delivers a message if it fits and the receiver is watching.
func (m *mailbox) put(message []byte) bool {
	if len(message) > len(m.data) || !m.watched() {
		return false
	}
	m.length.Store(uint32(copy(m.data[:], message)))
	return m.state.CompareAndSwap(watched, filled)
}

// bypass must come before a message is written to the pipe. It ends a spin, or prevents one.
func (m *mailbox) bypass() { m.state.Store(piped) }

// watch fails if the message is on its way already.
func (m *mailbox) watch() bool { return m.state.CompareAndSwap(idle, watched) }

func (m *mailbox) watched() bool { return m.state.Load() == watched }

// unwatch leaves the mailbox either full, or sure to stay empty.
func (m *mailbox) unwatch() { m.state.CompareAndSwap(watched, idle) }

func (m *mailbox) full() bool { return m.state.Load() == filled }

func (m *mailbox) appendTo(b []byte) ([]byte, error) {
	n := m.length.Load()
	if n > uint32(len(m.data)) {
		return nil, errLength
	}
	return append(b, m.data[:n]...), nil
}

// reset follows the receipt of each message.
func (m *mailbox) reset() { m.state.Store(idle) }
