package mesh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
)

// maxMessage is the size of the largest message that a Stream carries.
const maxMessage = 256 << 20

const (
	maxFrame   = 16 << 20
	maxPayload = maxFrame - 1
)

// A Stream carries messages in order, both ways.
type Stream interface {
	// Send queues a message, and blocks while the peer is too far behind. The slice must never be
	// changed afterwards. Several goroutines may send at once.
	Send([]byte) error
	// Recv returns the next message, which the caller may keep. After the last, the dialling end
	// gets io.EOF if the handler returned nil, and otherwise an error with the text of the
	// handler's. Only one goroutine may receive at a time.
	Recv() ([]byte, error)
}

type stream struct {
	ctx    context.Context
	peer   string
	mesh   *Mesh
	frames interface {
		SendMsg(any) error
		RecvMsg(any) error
	}
	sending sync.Mutex
	out, in frame
}

func (s *stream) Send(message []byte) error {
	if len(message) > maxMessage {
		return fmt.Errorf("a message of %d bytes exceeds the limit of %d MiB", len(message), maxMessage>>20)
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	s.mesh.sent.Add(uint64(len(message)))
	for {
		n := min(len(message), maxPayload)
		s.out = frame{payload: message[:n], more: n < len(message)}
		err := s.frames.SendMsg(&s.out)
		s.out = frame{}
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("the stream to node %q has ended", s.peer)
		}
		if err != nil {
			return s.explain(err)
		}
		if message = message[n:]; len(message) == 0 {
			return nil
		}
	}
}

func (s *stream) Recv() ([]byte, error) {
	defer func() { s.in = frame{} }()
	for {
		if err := s.frames.RecvMsg(&s.in); err != nil {
			return nil, s.explain(err)
		}
		if !s.in.more {
			s.mesh.received.Add(uint64(len(s.in.payload)))
			return s.in.payload, nil
		}
	}
}

// Traffic returns the bytes of all the messages that streams have carried.
func (m *Mesh) Traffic() (in, out uint64) { return m.received.Load(), m.sent.Load() }

// explain takes gRPC's wording out of an error.
func (s *stream) explain(err error) error {
	switch st, fromGRPC := status.FromError(err); {
	case !fromGRPC:
		return err
	case st.Code() == codes.Unknown:
		return errors.New(st.Message())
	case s.ctx.Err() != nil:
		return s.ctx.Err()
	case st.Code() == codes.DeadlineExceeded:
		return context.DeadlineExceeded
	case st.Code() == codes.Unavailable || st.Code() == codes.Canceled:
		return fmt.Errorf("lost the connection to node %q", s.peer)
	default:
		return fmt.Errorf("stream with node %q: %s", s.peer, st.Message())
	}
}

// A frame is a piece of a message. On the wire, one byte after the payload says if more follow.
type frame struct {
	payload []byte
	more    bool
}

var lastFrame, moreFrames mem.Buffer = mem.SliceBuffer{0}, mem.SliceBuffer{1}

// codec passes frames through gRPC, copying them only on receipt.
type codec struct{}

func (codec) Name() string { return "frames" }

func (codec) Marshal(v any) (mem.BufferSlice, error) {
	f, mark := v.(*frame), lastFrame
	if f.more {
		mark = moreFrames
	}
	return mem.BufferSlice{mem.SliceBuffer(f.payload), mark}, nil
}

// Unmarshal appends to the frame's payload, which reassembles a message.
func (codec) Unmarshal(data mem.BufferSlice, v any) error {
	f, size := v.(*frame), data.Len()
	end := len(f.payload) + size - 1
	if size == 0 || end > maxMessage {
		return fmt.Errorf("a frame is empty, or its message exceeds the limit of %d MiB", maxMessage>>20)
	}
	whole := slices.Grow(f.payload, size)[:end+1]
	data.CopyTo(whole[len(f.payload):])
	f.payload, f.more = whole[:end], whole[end] != 0
	return nil
}
