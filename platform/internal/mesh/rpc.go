package mesh

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
)

const (
	methodPrefix = "/tsdl.Mesh/"
	// Fixed windows spare gRPC's bandwidth pings. A stream's window is also the most that it can
	// queue ahead of the others on its connection.
	streamWindow = 1 << 20
	connWindow   = 16 << 20
	maxHeaders   = 1 << 20 // they carry a handler's error
)

type handler = func(ctx context.Context, from string, s Stream) error

// Handle serves the streams that nodes open to a service. The handler's context ends with its
// stream, and the handler must then return.
func (m *Mesh) Handle(service string, h func(ctx context.Context, from string, s Stream) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.handlers[service] = h
}

func (m *Mesh) newServer() *grpc.Server {
	return grpc.NewServer(
		grpc.UnknownServiceHandler(m.serve), grpc.ForceServerCodecV2(codec{}), grpc.WaitForHandlers(true),
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connWindow),
		grpc.MaxRecvMsgSize(maxFrame), grpc.MaxHeaderListSize(maxHeaders),
		grpc.ConnectionTimeout(handshakeTime*m.config.Patience),
	)
}

func (m *Mesh) serve(_ any, s grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(s)
	service, _ := url.PathUnescape(strings.TrimPrefix(method, methodPrefix))
	m.mu.Lock()
	h := m.handlers[service]
	m.mu.Unlock()
	if h == nil {
		return status.Errorf(codes.Unknown, "node %q has no service %q", m.self.Name, service)
	}
	caller, _ := peer.FromContext(s.Context())
	from := caller.Addr.String()
	if err := h(s.Context(), from, &stream{mesh: m, ctx: s.Context(), peer: from, frames: s}); err != nil {
		text := err.Error()
		return status.Error(codes.Unknown, text[:min(len(text), maxHeaders/4)]) // escaping can triple it
	}
	return nil
}

// Dial opens a stream to a service of a node, which may be this one. It does not wait for the
// handler, so an unknown service shows in Recv. To free the stream, cancel ctx or call Recv
// until it fails.
func (m *Mesh) Dial(ctx context.Context, node, service string) (Stream, error) {
	to, err := m.locate(node)
	if err != nil {
		return nil, err
	}
	c := m.client(to)
	select {
	case <-c.ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-m.ctx.Done():
		return nil, errClosed
	}
	if c.err != nil {
		return nil, c.err
	}
	s := &stream{mesh: m, ctx: ctx, peer: node}
	s.frames, err = c.grpc.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, methodPrefix+url.PathEscape(service))
	if err != nil {
		return nil, s.explain(err)
	}
	return s, nil
}

// A client is gRPC on a single connection. It is replaced rather than reconnected, which keeps
// gRPC's back-off out of the way.
type client struct {
	ready chan struct{} // closed once the rest is set
	conn  *conn
	grpc  *grpc.ClientConn
	err   error
}

func (c *client) spent() bool {
	select {
	case <-c.ready:
		return c.err != nil || c.conn.ctx.Err() != nil
	default:
		return false
	}
}

func (m *Mesh) client(to run) *client {
	m.mu.Lock()
	c := m.clients[to.Run]
	if c != nil && !c.spent() {
		m.mu.Unlock()
		return c
	}
	c = &client{ready: make(chan struct{})}
	m.clients[to.Run] = c
	m.mu.Unlock()
	m.spawn(func() {
		if c.conn, c.err = m.connectTo(m.ctx, to, kindStreams); c.err == nil {
			c.grpc, c.err = overConn(c.conn)
		}
		close(c.ready)
		if c.err == nil {
			<-c.conn.ctx.Done()
			c.grpc.Close()
		}
	})
	return c
}

func overConn(c *conn) (*grpc.ClientConn, error) {
	unused := make(chan net.Conn, 1)
	unused <- c
	client, err := grpc.NewClient("passthrough:///node",
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			select {
			case first := <-unused:
				return first, nil
			default:
				c.close()
				return nil, net.ErrClosed
			}
		}),
		grpc.WithTransportCredentials(insecure.NewCredentials()), // TLS lies beneath
		grpc.WithIdleTimeout(0), grpc.WithDisableRetry(),
		grpc.WithStaticStreamWindowSize(streamWindow), grpc.WithStaticConnWindowSize(connWindow),
		grpc.WithMaxHeaderListSize(maxHeaders),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(codec{}), grpc.MaxCallRecvMsgSize(maxFrame)),
	)
	if err != nil {
		c.close()
		return nil, fmt.Errorf("reach node %q: %w", c.peer.Name, err)
	}
	return client, nil
}
