// Package protocol holds what the platform and a plugin process agree on: the handshake, the form
// of log records, and the conversion between the SDK's types and the messages of package pb.
//
// Each type has an encoder and a decoder side by side. A test fails if they miss a field.
package protocol

import (
	"context"
	"math"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/tsdlplatform/tsdl-platform/plugins/internal/lifeline"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/pb"
)

// Version goes up when plugins that were built earlier can no longer work: after a breaking change
// to the messages, or to the encoding of chunks, readings or snapshots.
const Version = 1

// Handshake is go-plugin's handshake for this protocol.
var Handshake = plugin.HandshakeConfig{
	ProtocolVersion:  Version,
	MagicCookieKey:   lifeline.CookieKey,
	MagicCookieValue: lifeline.CookieValue,
}

// Service is the name under which the platform asks go-plugin for a [pb.PluginClient].
const Service = "agents"

const (
	// A fixed flow-control window turns off gRPC's bandwidth probes, which cost a ping for
	// nearly every message.
	window     = 16 << 20
	bufferSize = 128 << 10
)

// Plugins returns go-plugin's view of the service. The platform passes nil.
func Plugins(server pb.PluginServer) plugin.PluginSet {
	return plugin.PluginSet{Service: service{server: server}}
}

// NewServer makes a plugin's gRPC server.
func NewServer(options []grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options, grpc.ForceServerCodecV2(newCodec()),
		grpc.MaxRecvMsgSize(math.MaxInt32), grpc.MaxSendMsgSize(math.MaxInt32),
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
		grpc.ReadBufferSize(bufferSize), grpc.WriteBufferSize(bufferSize))...)
}

// DialOptions returns the platform's counterpart to the options of [NewServer].
func DialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32), grpc.MaxCallSendMsgSize(math.MaxInt32)),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window),
		grpc.WithReadBufferSize(bufferSize), grpc.WithWriteBufferSize(bufferSize),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(newCodec())),
		grpc.WithDisableRetry(), grpc.WithNoProxy(),
	}
}

type service struct {
	plugin.NetRPCUnsupportedPlugin
	server pb.PluginServer
}

func (s service) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	pb.RegisterPluginServer(server, s.server)
	return nil
}

func (service) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return pb.NewPluginClient(conn), nil
}

// each converts the elements of a list. An empty list becomes nil.
func each[A, B any](list []A, convert func(A) B) []B {
	if len(list) == 0 {
		return nil
	}
	converted := make([]B, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}
