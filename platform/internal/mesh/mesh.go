// Package mesh carries everything between nodes on one port, under the cluster key: gossip about
// who is alive, raft, and streams of messages.
//
// Each start of a node is a run with a random identifier. Gossip knows only runs, so a node that
// returns on a new address never collides with its former self; the roster maps runs to names.
package mesh

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/serf/serf"
	"google.golang.org/grpc"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/longlock"
	"github.com/tsdlplatform/tsdl-platform/managers/feature"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

// DefaultPatience suits a local network.
const DefaultPatience = time.Second

const (
	minPatience = 50 * time.Millisecond
	maxName     = 128 // keeps a node's tags within the 512 bytes that gossip allows
	maxVersion  = 64  // likewise
)

// The troubles that Err reports.
var (
	errNameTaken = errors.New("another live node has this name")
	ErrWrongKey  = errors.New("it has a different cluster key; give every node the same key file")
)

var errClosed = errors.New("this node is shutting down")

// Config describes a node's place in the mesh.
type Config struct {
	Name, ID  string
	Bind      string // without a host, loopback; with port 0, any free port
	Advertise string // where others reach this node, if not at Bind; the port is optional
	Key       *key.Key
	Join      []string      // addresses or DNS names; without a port, this node's own
	DataDir   string        // keeps the last known peers, unless empty
	Patience  time.Duration // how long a node may leave probes unanswered; it scales every interval
	Log       *slog.Logger
	// Witness and Build are told to the other nodes. The zero Build stands for this program's.
	Witness bool
	Build   feature.Build
	// Level, unless nil, returns the cluster's feature level as far as this node knows, or zero.
	Level func() feature.Level
	// Network and Disk, unless nil, stand in for the machine's own.
	Network Network
	Disk    disk.Disk
}

// A Mesh is one node's end of the cluster's network. It is safe for concurrent use.
type Mesh struct {
	config Config
	self   run
	opened time.Time
	tls    *tls.Config

	tcp    net.Listener
	udp    PacketConn
	inbox  map[kind]chan net.Conn // greeted connections, on their way to a protocol
	gossip *gossipTransport
	serf   *serf.Serf
	// joining is held during a join, of which serf makes one at a time.
	joining longlock.Mutex
	server  *grpc.Server
	roster  *roster
	misfits misfits

	ctx   context.Context
	stop  context.CancelFunc
	fatal chan error
	tasks sync.WaitGroup

	sent, received atomic.Uint64

	mu       sync.Mutex
	handlers map[string]handler
	clients  map[string]*client // by run
	conns    map[*conn]struct{}
	visits   map[string]*visit // by address
}

// Open binds the port. Nothing is served before Start.
func Open(config Config) (*Mesh, error) {
	config.Patience = cmp.Or(config.Patience, DefaultPatience)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.Network, config.Disk = cmp.Or[Network](config.Network, systemNetwork{}), cmp.Or(config.Disk, disk.OS)
	config.Build = cmp.Or(config.Build, feature.This("(devel)"))
	config.Build.Version = fmt.Sprintf("%.*s", maxVersion, config.Build.Version)
	if err := config.check(); err != nil {
		return nil, err
	}
	remembered, err := loadPeers(config.Disk, config.DataDir, config.Log)
	if err != nil {
		return nil, err
	}
	m := &Mesh{
		config: config, opened: time.Now(), tls: clusterTLS(config.Key), fatal: make(chan error, 1),
		inbox:    map[kind]chan net.Conn{kindGossip: make(chan net.Conn), kindRaft: make(chan net.Conn), kindStreams: make(chan net.Conn)},
		handlers: map[string]handler{}, clients: map[string]*client{}, conns: map[*conn]struct{}{}, visits: map[string]*visit{},
	}
	if m.tcp, m.udp, err = config.Network.Listen(config.Bind); err != nil {
		return nil, err
	}
	m.ctx, m.stop = context.WithCancel(context.Background())
	if err := m.enrol(remembered); err != nil {
		m.stop()
		return nil, errors.Join(err, m.tcp.Close(), m.udp.Close())
	}
	m.server = m.newServer()
	m.tasks.Go(m.shutDown)
	return m, nil
}

func (c Config) check() error {
	switch {
	case c.Key == nil:
		return errors.New("a node needs the cluster key")
	case c.Name == "" || len(c.Name) > maxName:
		return fmt.Errorf("a node's name must have 1 to %d bytes, not %d", maxName, len(c.Name))
	case len(c.ID) > maxName:
		return fmt.Errorf("a node's identity may have at most %d bytes, not %d", maxName, len(c.ID))
	case c.Patience < minPatience:
		return fmt.Errorf("the patience must be at least %v, not %v", minPatience, c.Patience)
	}
	return nil
}

// enrol settles this node's address, and makes it the first member.
func (m *Mesh) enrol(remembered []run) (err error) {
	if m.config.Join, err = withPorts(m.config.Join, m.bound().Port()); err != nil {
		return err
	}
	addr, err := advertised(m.config.Advertise, m.bound(), m.config.Join)
	if err != nil {
		return err
	}
	m.self = run{Run: rand.Text(), Name: m.config.Name, ID: m.config.ID, Addr: addr.String(), Started: m.opened.UnixNano()}
	m.self.Witness, m.self.Build = m.config.Witness, m.config.Build
	m.roster = newRoster(m.self, remembered, m.hangUp)
	return m.openGossip(addr)
}

// Start begins to serve and to join, without waiting for a peer. Call it once, after Handle.
func (m *Mesh) Start() {
	m.spawn(m.accept)
	m.spawn(m.gossip.receive)
	m.spawn(m.keepJoining)
	m.spawn(m.keepPeers)
	m.spawn(func() { _ = m.server.Serve(m.listen(kindStreams)) }) // it fails only by being stopped
}

// Addr returns the address at which other nodes reach this one.
func (m *Mesh) Addr() string { return m.self.Addr }

// Err delivers at most one error, which says that the name is taken, or the key or the build is wrong. The mesh has then stopped.
func (m *Mesh) Err() <-chan error { return m.fatal }

// Close ends every stream, waits for the handlers and frees the port. Peers see it as a death.
func (m *Mesh) Close() error {
	m.stop()
	m.tasks.Wait()
	return nil
}

// SayFarewell tells the live nodes to count this one as dead from now on, sooner than gossip would. Call Close next.
func (m *Mesh) SayFarewell() {
	ctx, cancel := context.WithTimeout(m.ctx, m.config.Patience/4)
	defer cancel()
	var saying sync.WaitGroup
	for _, e := range m.roster.entries() {
		if e.alive && e.Run != m.self.Run {
			saying.Go(func() {
				if c, err := m.connect(ctx, e.Addr, kindFarewell); err == nil { // otherwise gossip tells
					c.close()
				}
			})
		}
	}
	saying.Wait()
}

func (m *Mesh) fail(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() == nil {
		m.stop()
		m.fatal <- err
	}
}

func (m *Mesh) shutDown() {
	<-m.ctx.Done()
	m.mu.Lock() // lets a spawn in progress finish while this task still counts
	m.tcp.Close()
	m.udp.Close()
	m.mu.Unlock()
	_ = m.serf.Shutdown() // its only error would be our transport's
	m.server.Stop()
}

// spawn runs a task that Close waits for, unless the mesh has stopped.
func (m *Mesh) spawn(task func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() == nil {
		m.tasks.Go(task)
	}
}

func (m *Mesh) bound() netip.AddrPort { return unmapped(m.tcp.Addr().(*net.TCPAddr).AddrPort()) }
