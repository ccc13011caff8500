package link

import (
	"encoding/binary"
	"errors"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/managers/protocol"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/lapses"
)

// A session between two nodes starts with the receiver's Hello. Both ends then send frames, each
// a list of notes.

// A Conn carries whole frames between a [Sender] and a [Receiver].
type Conn interface {
	Send([]byte) error
	Recv() ([]byte, error)
}

// A Hello says what a receiver wants.
type Hello struct {
	Run string
	// Version is that of the deployment for which the receiver speaks.
	Version uint64
	Wanted  []Want
	// Guest is the receiver's own run, if it is of another model. It expects these Attributes.
	Guest      string
	Attributes []agents.Attribute
}

// A Want asks for an agent's samples from an instant on, from an epoch or a later one.
type Want struct {
	Agent string
	Epoch uint64
	From  lane.Instant
	// Layouts are those of the receiver's [Editions]. A guest gives none.
	Layouts []uint64
}

var (
	helloCodec = protocol.For[Hello]("LinkHello")
	trailCodec = protocol.For[lapses.Trail]("Trail")
)

// ReadHello begins a session at the sender's end.
func ReadHello(conn Conn) (*Hello, error) {
	data, err := conn.Recv()
	if err != nil {
		return nil, err
	}
	hello, err := helloCodec.Decode(data)
	if err == nil && hello.Guest != "" && len(hello.Wanted) != 1 {
		err = errDamaged
	}
	return &hello, err
}

func sendHello(conn Conn, hello *Hello) error { return conn.Send(helloCodec.Encode(hello)) }

// The kinds of note.
const (
	// noteFlow has the watermark, whether the agent is lost, and chunks.
	noteFlow = iota
	// noteProgress has the reach of the sender's finite sources, and whether they have finished.
	noteProgress
	// noteCredit has a number by which the window opens, noteAck the instant up to which no replay
	// is needed, and noteAsk an instant that a lane waits for.
	noteCredit
	noteAck
	noteAsk
	// noteLapses has a trail in place of chunks.
	noteLapses
)

// frameSize is where a frame ends, so that a long backlog comes in many.
const frameSize = 1 << 20

// window bounds the cost of the chunks that are on their way from one agent.
const window = 32_768

func cost(c *lane.Chunk) uint64 { return uint64(c.Count) + uint64(len(c.Data))/128 }

// A note is about the want with a given index. Its kind says what the other fields mean.
type note struct {
	kind   byte
	want   int
	at     lane.Instant
	number uint64
	chunks []lane.Chunk
	trail  *lapses.Trail
}

const noteHeader = 1 + 4 + 3*8 + 4

var errDamaged = errors.New("a link's frame is damaged")

func (n *note) append(b []byte) []byte {
	le := binary.LittleEndian
	b = le.AppendUint32(append(b, n.kind), uint32(n.want))
	b = le.AppendUint64(le.AppendUint64(le.AppendUint64(b, uint64(n.at.Time)), uint64(n.at.Index)), n.number)
	b = le.AppendUint32(b, 0)
	start := len(b)
	for i := range n.chunks {
		b = n.chunks[i].Append(b)
	}
	if n.trail != nil {
		b = trailCodec.Append(b, n.trail)
	}
	le.PutUint32(b[start-4:], uint32(len(b)-start))
	return b
}

// readNotes passes on the notes of a frame in a session with the given number of wants.
func readNotes(frame []byte, wants int, each func(*note)) error {
	le := binary.LittleEndian
	for len(frame) > 0 {
		if len(frame) < noteHeader {
			return errDamaged
		}
		want, size, body := le.Uint32(frame[1:]), le.Uint32(frame[noteHeader-4:]), frame[noteHeader:]
		if uint64(size) > uint64(len(body)) || frame[0] != noteProgress && uint64(want) >= uint64(wants) {
			return errDamaged
		}
		n := note{kind: frame[0], want: int(want), number: le.Uint64(frame[21:])}
		n.at = lane.Instant{Time: int64(le.Uint64(frame[5:])), Index: int64(le.Uint64(frame[13:]))}
		var err error
		if n.kind == noteLapses {
			n.trail = new(lapses.Trail)
			*n.trail, err = trailCodec.Decode(body[:size])
		} else {
			n.chunks, err = lane.DecodeChunks(body[:size])
		}
		if err != nil {
			return err
		}
		each(&n)
		frame = body[size:]
	}
	return nil
}

func flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
