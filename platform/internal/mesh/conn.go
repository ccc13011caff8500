package mesh

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

const (
	// maxHandshakes bounds the callers that have yet to prove that they hold the key. One more
	// displaces the oldest, so that slow callers cannot lock the others out.
	maxHandshakes = 128
	// handshakeTime is the time allowed for TLS and the greetings, in units of patience.
	handshakeTime = 5
	// maxConns bounds the connections of one kind with one run. Raft dials again whenever a call
	// times out, so they would pile up at a node whose disk has stalled.
	maxConns = 64
)

func clusterTLS(k *key.Key) *tls.Config {
	config := k.ClusterTLS()
	config.DynamicRecordSizingDisabled = true
	verify := config.VerifyConnection
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if verify(state) != nil {
			return ErrWrongKey
		}
		return nil
	}
	return config
}

// A conn is a greeted connection. It closes when its peer dies or the mesh stops.
type conn struct {
	net.Conn
	peer  greeting
	kind  kind
	ctx   context.Context // ends with the connection
	close func()
}

// Close skips TLS's farewell, which could block on a silent peer.
func (c *conn) Close() error {
	c.close()
	return nil
}

func (c *conn) RemoteAddr() net.Addr { return nodeAddr(c.peer.Name) }

// A nodeAddr is a node's name in the place of an address.
type nodeAddr string

func (nodeAddr) Network() string  { return "mesh" }
func (a nodeAddr) String() string { return string(a) }

func (m *Mesh) track(secure *tls.Conn, k kind, peer greeting) *conn {
	ctx, cancel := context.WithCancel(m.ctx)
	c := &conn{Conn: secure, peer: peer, kind: k, ctx: ctx, close: cancel}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.conns[c] = struct{}{}
	context.AfterFunc(ctx, func() {
		secure.NetConn().Close()
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.conns, c)
	})
	return c
}

// crowded reports whether a run has all the connections of a kind that it may have.
func (m *Mesh) crowded(run string, k kind) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	count := 0
	for c := range m.conns {
		if c.peer.Run == run && c.kind == k {
			count++
		}
	}
	return count >= maxConns
}

// expectMember hangs up on a caller that does not become a member. Gossip tells when a member has
// stalled or died, but nothing would tell that of any other caller.
func (m *Mesh) expectMember(c *conn) {
	select {
	case <-c.ctx.Done():
	case <-time.After(2 * handshakeTime * m.config.Patience):
		if !m.acquainted(c.peer.Run) {
			c.close()
		}
	}
}

// hangUp closes the connections to and from a run.
func (m *Mesh) hangUp(run string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.clients, run)
	for c := range m.conns {
		if c.peer.Run == run {
			c.close()
		}
	}
}

// within bounds a wait by a duration, a context and the life of the mesh.
func (m *Mesh) within(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, d)
	release := context.AfterFunc(m.ctx, cancel)
	return ctx, func() { release(); cancel() }
}

// connect calls whichever node is at an address.
func (m *Mesh) connect(ctx context.Context, addr string, k kind) (*conn, error) {
	ctx, cancel := m.within(ctx, handshakeTime*m.config.Patience)
	defer cancel()
	dialing, dialed := context.WithTimeout(ctx, m.config.Patience*3/2)
	raw, err := m.config.Network.Dial(dialing, addr)
	dialed()
	if err != nil {
		return nil, err
	}
	release := context.AfterFunc(ctx, func() { raw.Close() })
	secure := tls.Client(raw, m.tls)
	var answer greeting
	if err = secure.Handshake(); err == nil {
		err = m.greeting().write(secure, k)
	}
	if err == nil {
		_, answer, err = readGreeting(secure)
	}
	switch {
	case !release():
		err = fmt.Errorf("%s did not answer: %w", addr, ctx.Err())
	case errors.As(err, new(tls.RecordHeaderError)):
		err = fmt.Errorf("%s is not a node's --bind address; it may be its --http one", addr)
	case err != nil:
		err = fmt.Errorf("greet %s: %w", addr, err)
	case m.compare(answer) != nil:
		err = refusal{addr, explain(answer.Refusal, m.compare(answer))}
		m.noteMismatch(answer, true)
	case answer.Refusal != "":
		err = refusal{addr, answer.Refusal}
		if answer.Evicted {
			m.loseName(answer.run)
		}
	default:
		return m.track(secure, k, answer), nil
	}
	raw.Close()
	return nil, err
}

type refusal struct{ addr, reason string }

func (r refusal) Error() string { return fmt.Sprintf("the node at %s refuses: %s", r.addr, r.reason) }

// probe returns the greeting of whichever node is at an address.
func (m *Mesh) probe(addr string, timeout time.Duration) (greeting, error) {
	ctx, cancel := context.WithTimeout(m.ctx, timeout)
	defer cancel()
	c, err := m.connect(ctx, addr, kindProbe)
	if err != nil {
		return greeting{}, err
	}
	return c.peer, c.Close()
}

// locate returns the live run of a node.
func (m *Mesh) locate(name string) (run, error) {
	switch r, alive := m.roster.lookUp(name); {
	case m.ctx.Err() != nil:
		return r, errClosed
	case r.Name == "":
		return r, fmt.Errorf("no node is named %q", name)
	case !alive:
		return r, fmt.Errorf("node %q is down", name)
	default:
		return r, nil
	}
}

// connectTo calls a run, and makes sure that no other answers in its place.
func (m *Mesh) connectTo(ctx context.Context, to run, k kind) (*conn, error) {
	if to.Run == m.self.Run { // the advertised address may work only from outside
		own := m.bound()
		if own.Addr().IsUnspecified() {
			own = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), own.Port())
		}
		to.Addr = own.String()
	}
	c, err := m.connect(ctx, to.Addr, k)
	if err != nil {
		return nil, fmt.Errorf("reach node %q: %w", to.Name, err)
	}
	if c.peer.Name != to.Name || c.peer.ID != to.ID {
		err = fmt.Errorf("reach node %q: %s now belongs to another node, named %q", to.Name, to.Addr, c.peer.Name)
	} else {
		_, err = m.locate(to.Name) // it may have been reported dead before hangUp could see c
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (m *Mesh) accept() {
	handshakes := make([]context.CancelFunc, maxHandshakes)
	for turn := 0; ; turn = (turn + 1) % maxHandshakes {
		raw, err := m.tcp.Accept()
		if err != nil {
			if !wakeup.Sleep(m.ctx, m.config.Patience) {
				return
			}
			m.config.Log.Warn("cannot accept connections on the cluster port", "error", err)
			continue
		}
		if displace := handshakes[turn]; displace != nil {
			displace()
		}
		ctx, cancel := context.WithTimeout(m.ctx, handshakeTime*m.config.Patience)
		handshakes[turn] = cancel
		release := context.AfterFunc(ctx, func() { raw.Close() })
		m.spawn(func() {
			defer cancel()
			if err := m.admit(tls.Server(raw, m.tls), release); err != nil {
				m.config.Log.Debug("turned a connection away", "from", raw.RemoteAddr(), "error", err)
			}
		})
	}
}

// admit greets a caller and hands it to its protocol. The connection is closed afterwards,
// unless keep was called in time.
func (m *Mesh) admit(secure *tls.Conn, keep func() bool) error {
	k, caller, err := readGreeting(secure)
	if err != nil {
		return err
	}
	if m.crowded(caller.Run, k) {
		return fmt.Errorf("node %q has too many connections of kind %d", caller.Name, k)
	}
	answer, yield := m.answer(k, caller)
	err = answer.write(secure, k)
	m.noteMismatch(caller, false)
	if yield {
		m.loseName(caller.run)
	}
	if answer.Refusal != "" {
		return refusal{m.self.Addr, answer.Refusal}
	}
	if report := m.roster.lastSeen(caller.Run); k == kindFarewell && report != nil {
		m.roster.bury(report)
	}
	if err != nil || k == kindProbe || k == kindFarewell || !keep() {
		return err
	}
	if known, alive := m.roster.lookUp(caller.Name); k != kindGossip && (!alive || known.Run != caller.Run) {
		m.visit(caller.Addr) // sooner than gossip would tell
	}
	c := m.track(secure, k, caller)
	m.spawn(func() { m.expectMember(c) })
	select {
	case m.inbox[k] <- c:
		return nil
	case <-c.ctx.Done():
	case <-time.After(handshakeTime * m.config.Patience):
	}
	c.close()
	return fmt.Errorf("nothing took the connection of kind %d", k)
}

// A listener yields the connections of one kind. Closing it closes them too.
type listener struct {
	mesh  *Mesh
	kind  kind
	ctx   context.Context
	close context.CancelFunc
}

func (m *Mesh) listen(k kind) *listener {
	ctx, cancel := context.WithCancel(m.ctx)
	return &listener{m, k, ctx, cancel}
}

// Raft returns raft's network, in which the address of a server is the name of its node.
func (m *Mesh) Raft() raft.StreamLayer { return m.listen(kindRaft) }

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.mesh.inbox[l.kind]:
		return l.own(c.(*conn)), nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Dial(name raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	to, err := l.mesh.locate(string(name))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(l.ctx, timeout)
	defer cancel()
	c, err := l.mesh.connectTo(ctx, to, l.kind)
	if err != nil {
		return nil, err
	}
	return l.own(c), nil
}

func (l *listener) own(c *conn) *conn {
	release := context.AfterFunc(l.ctx, c.close)
	context.AfterFunc(c.ctx, func() { release() })
	return c
}

func (l *listener) Addr() net.Addr { return nodeAddr(l.mesh.self.Name) }

func (l *listener) Close() error {
	l.close()
	return nil
}
