package uaclient

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"
)

const (
	// sessionLife is how long a server is asked to keep a session, with its subscription, for a client that is away.
	sessionLife = time.Minute
	// setupTime is the least that a server gets for a request that is not routine. A small PLC needs seconds for RSA.
	setupTime = 15 * time.Second
	// farewellTime bounds the closing of a session.
	farewellTime = 500 * time.Millisecond
	// MaxOperations is the most nodes in one request. For a server that takes fewer, the client halves it.
	MaxOperations = 1000
)

// A Client has one session with a server, which can outlast a connection. One goroutine uses it at a time.
type Client struct {
	config     *Config
	timeout    time.Duration
	operations int
	channel    *channel // nil while closed
	session    *session // nil without one
}

// New returns a client that has yet to connect. The timeout is for a connection, a write or a probe.
func New(config *Config, timeout time.Duration) *Client {
	return &Client{config: config, timeout: timeout, operations: MaxOperations}
}

// Connected reports whether the client has a connection that has not been seen to fail.
func (c *Client) Connected() bool { return c.channel != nil && c.channel.life.Err() == nil }

// Describe names the server in an error.
func (c *Client) Describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("server %s: %w", c.config.endpoint, err)
}

// Abort closes the connection, and discards what is unsent. The session remains to be resumed.
func (c *Client) Abort() {
	if c.channel != nil {
		c.channel.abort(errClosed)
		c.channel = nil
	}
}

// Close ends the session, if the server can still be told, and the connection.
func (c *Client) Close() {
	if c.Connected() && c.session != nil {
		// Without an answer, the session expires by itself.
		_, _ = send[*ua.CloseSessionResponse](context.Background(), c, &ua.CloseSessionRequest{DeleteSubscriptions: true}, farewellTime)
	}
	if c.Connected() {
		c.channel.hangUp()
	}
	c.Abort()
	c.session = nil
}

func (c *Client) setupTime() time.Duration { return max(c.timeout, setupTime) }

// send makes a request in the session. If the server has ended that, the connection is given up too.
func send[R ua.Response](ctx context.Context, c *Client, request ua.Request, timeout time.Duration) (response R, err error) {
	if c.channel == nil {
		return response, errClosed
	}
	response, err = call[R](ctx, c.channel, c.session.token, request, timeout)
	if is(err, ua.StatusBadSessionIDInvalid, ua.StatusBadSessionClosed, ua.StatusBadSessionNotActivated) {
		c.channel.abort(err)
	}
	return response, err
}

func is(err error, codes ...ua.StatusCode) bool {
	return slices.ContainsFunc(codes, func(code ua.StatusCode) bool { return errors.Is(err, code) })
}

// inBatches gets one result for each operation, in as many requests as the server needs.
func inBatches[O, R any](c *Client, operations []O, request func([]O) ([]R, error)) (results []R, err error) {
	for len(operations) > 0 {
		n := min(len(operations), c.operations)
		switch part, err := request(operations[:n]); {
		case n > 1 && is(err, ua.StatusBadTooManyOperations):
			c.operations = n / 2
		case err != nil:
			return nil, err
		case len(part) != n:
			return nil, fmt.Errorf("it answers %d operations with %d results", n, len(part))
		default:
			results, operations = append(results, part...), operations[n:]
		}
	}
	return results, nil
}

func attributeOf(node *ua.NodeID, attribute ua.AttributeID) *ua.ReadValueID {
	return &ua.ReadValueID{NodeID: node, AttributeID: attribute, DataEncoding: &ua.QualifiedName{}}
}

// read returns one attribute of each node.
func (c *Client) read(ctx context.Context, timeout time.Duration, attribute ua.AttributeID, nodes ...*ua.NodeID) ([]*ua.DataValue, error) {
	return inBatches(c, nodes, func(nodes []*ua.NodeID) ([]*ua.DataValue, error) {
		request := &ua.ReadRequest{TimestampsToReturn: ua.TimestampsToReturnNeither}
		for _, node := range nodes {
			request.NodesToRead = append(request.NodesToRead, attributeOf(node, attribute))
		}
		response, err := send[*ua.ReadResponse](ctx, c, request, timeout)
		if err != nil {
			return nil, err
		}
		return response.Results, nil
	})
}

// Probe makes sure that the server still answers, and keeps the session alive.
func (c *Client) Probe(ctx context.Context) error {
	_, err := c.read(ctx, c.timeout, ua.AttributeIDValue, ua.NewNumericNodeID(0, id.Server_ServerStatus_State))
	return err
}

// A Setting is a value of the node's own type.
type Setting struct {
	Node  *ua.NodeID
	Value *ua.Variant
}

// Write returns the outcome of each setting. If ctx ends first, it aborts the connection.
func (c *Client) Write(ctx context.Context, settings []Setting) ([]ua.StatusCode, error) {
	ch := c.channel
	if ch == nil {
		return nil, errClosed
	}
	defer context.AfterFunc(ctx, func() { ch.abort(errClosed) })()
	results, err := inBatches(c, settings, func(settings []Setting) ([]ua.StatusCode, error) {
		request := &ua.WriteRequest{}
		for _, s := range settings {
			// Many servers refuse a value that comes with a status or a time.
			value := &ua.DataValue{EncodingMask: ua.DataValueValue, Value: s.Value}
			request.NodesToWrite = append(request.NodesToWrite, &ua.WriteValue{NodeID: s.Node, AttributeID: ua.AttributeIDValue, Value: value})
		}
		response, err := send[*ua.WriteResponse](ctx, c, request, c.timeout)
		if err != nil {
			return nil, err
		}
		return response.Results, nil
	})
	if err != nil && ctx.Err() != nil {
		c.Abort()
	}
	return results, err
}
