package server

import (
	"log/slog"

	"github.com/tsdlplatform/tsdl-platform/plugins/internal/channel"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/pb"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/protocol"
)

// A transport carries a lane's exchanges.
type transport interface {
	receive(*pb.Request) error
	send(*pb.Response) error
}

type streamTransport struct{ stream pb.Plugin_LaneServer }

func (t streamTransport) receive(m *pb.Request) error { return t.stream.RecvMsg(m) }

func (t streamTransport) send(m *pb.Response) error { return t.stream.Send(m) }

type channelTransport struct{ channel *channel.Channel }

func (t channelTransport) receive(m *pb.Request) error {
	data, err := t.channel.Receive()
	if err != nil {
		return err
	}
	return protocol.UnpackRequest(m, data)
}

func (t channelTransport) send(m *pb.Response) error {
	return t.channel.Send(func(b []byte) ([]byte, error) { return protocol.PackResponse(b, m) })
}

// join returns nil if no channel is offered, or if it is out of this process's reach.
func join(offer *pb.Channel) *channel.Channel {
	if offer == nil {
		return nil
	}
	c, err := channel.Join(offer)
	if err != nil {
		slog.Debug("a lane's exchanges go over gRPC", "error", err)
	}
	return c
}
