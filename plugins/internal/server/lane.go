package server

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/channel"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/pb"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/protocol"
)

// Lane steps the agents on the stream's own goroutine.
func (s *server) Lane(stream pb.Plugin_LaneServer) error {
	s.usingPool.RLock()
	defer s.usingPool.RUnlock()
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	number := first.Opening.GetLane()
	plan, err := protocol.DecodePlan(first.Opening.GetPlan())
	if err != nil {
		return err
	}
	runner, err := s.pool.Open(stream.Context(), plan, func() { s.wakes.add(number) })
	if err != nil {
		return err
	}
	defer runner.Close()
	s.runners.Store(number, runner)
	defer s.runners.Delete(number)
	var (
		over         transport = streamTransport{stream}
		confirmation pb.Response
	)
	if c := join(first.Opening.GetChannel()); c != nil {
		defer c.Close()
		context.AfterFunc(stream.Context(), c.Interrupt)
		local, ok := runner.(*lane.Lane)
		over, confirmation.Joined = channelTransport{c}, &pb.Joined{Virtual: ok && local.Virtual()}
		if confirmation.Joined.Virtual {
			c.AllowSpinning()
		}
	}
	if err := stream.Send(&confirmation); err != nil {
		return err
	}
	if err := exchange(over, runner); !errors.Is(err, io.EOF) && !errors.Is(err, channel.ErrClosed) {
		return err
	}
	return stream.Context().Err()
}

// exchange answers requests until the transport ends.
func exchange(over transport, runner lane.Runner) error {
	var (
		in      pb.Request
		decoder protocol.Decoder
		req     lane.Request
		resp    lane.Response
		out     pb.Response
	)
	for {
		if err := over.receive(&in); err != nil {
			return err
		}
		if err := decoder.DecodeRequest(&req, &in); err != nil {
			return err
		}
		if in.Sent != 0 { // this process may have been frozen meanwhile
			req.Lease -= max(time.Now().UnixNano()-in.Sent, 0)
		}
		if err := runner.Exchange(&req, &resp); err != nil {
			return err
		}
		protocol.EncodeResponse(&out, &resp)
		if err := over.send(&out); err != nil {
			return err
		}
	}
}

func (s *server) Busy(ctx context.Context, m *pb.BusyRequest) (*pb.Call, error) {
	runner, open := s.runners.Load(m.Lane)
	if !open {
		return new(pb.Call), nil
	}
	call, err := runner.(lane.Runner).Busy(ctx)
	return protocol.EncodeCall(call), err
}

func (s *server) Events(_ *pb.Empty, stream pb.Plugin_EventsServer) error {
	defer s.outboxes.Close()
	for {
		var event pb.Event
		select {
		case <-stream.Context().Done():
			return nil
		case <-s.wakes.some:
			event.Woken = s.wakes.take()
		case event.Opening = <-s.outboxes.Openings():
		}
		if err := stream.Send(&event); err != nil {
			return err
		}
	}
}

// wakes holds the lanes that have been woken since the last event, each once.
type wakes struct {
	mu    sync.Mutex
	lanes map[uint64]bool
	some  wakeup.Signal
}

func (w *wakes) add(lane uint64) {
	w.mu.Lock()
	w.lanes[lane] = true
	w.mu.Unlock()
	w.some.Raise()
}

func (w *wakes) take() []uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer clear(w.lanes)
	return slices.Collect(maps.Keys(w.lanes))
}
