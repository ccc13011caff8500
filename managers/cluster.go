package managers

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/managers/feature"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/acl"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/consensus"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/global"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/local"
	"github.com/tsdlplatform/tsdl-platform/managers/internal/negotiator"
)

// The managers' files in a data folder.
const (
	raftDir   = "raft"
	stateFile = "state"
)

// A Network is how the managers see and reach other nodes.
type Network interface {
	Members() []Member
	// Changed returns a channel that is closed when the members change.
	Changed() <-chan struct{}
	// Dial reaches [Managers.Serve] on another node.
	Dial(ctx context.Context, node string) (Conn, error)
	Raft() raft.StreamLayer
	// Mismatches tells why nodes have lately been refused for their builds.
	Mismatches() []string
}

// A RaftStore holds raft's log and snapshots.
type RaftStore = consensus.Store

// Cluster holds what the managers need beyond [Config] to be part of a cluster.
type Cluster struct {
	Network Network
	// DataDir is on Disk. Raft's files there are on the machine's own, unless RaftStore stands in for them.
	DataDir   string
	Disk      disk.Disk
	RaftStore RaftStore
	// Bootstrap founds a cluster, unless the data folder already belongs to one.
	Bootstrap bool
	// Patience is about how long a node may be silent before it counts as dead.
	Patience time.Duration
	// Align sets the node's clock by the leader's. It is called before any agent is run.
	Align func(ctx context.Context, leader string)
	// Rebalancing must have passed its Check, or be zero.
	Rebalancing Rebalancing
	// Tree must have passed its Check, or be zero.
	Tree Tree
}

type cluster struct {
	Cluster
	name string
	log  *consensus.Log
	// ready is closed once the node has registered and caught up.
	ready chan struct{}
	began time.Time
	// savedAccess reads the data folder when it is first needed.
	savedAccess func() *global.State
	// met holds the names of the nodes that have been seen alive.
	met sync.Map
	// leaving is set once the node is shutting down, and uncopied says why it may not hold its copies yet, or is nil.
	leaving  atomic.Bool
	uncopied atomic.Pointer[error]
	// passed is when the node last tried to pass the leadership to a better one.
	passed atomic.Pointer[time.Time]
	// cutOff, unless nil, names the other of two machines, which this one leads and cannot reach.
	cutOff atomic.Pointer[string]
	// negotiator, mover and broker are nil if the node does not negotiate.
	negotiator *negotiator.Negotiator
	mover      *local.Mover
	broker     *local.Broker
}

// Open prepares the managers of a cluster node, which [Managers.Start] sets going.
func Open(config Config, settings Cluster) (*Managers, error) {
	config.Self.Boot, config.Self.Negotiates = rand.Text(), settings.Rebalancing.On()
	m := newManagers(config, settings)
	m.global.Aligned = make(chan struct{})
	log, err := consensus.Open(consensus.Config{
		Name: config.Self.Name, Dir: filepath.Join(settings.DataDir, raftDir), Store: settings.RaftStore, Bootstrap: settings.Bootstrap,
		Stream: settings.Network.Raft(), Machine: machine{m.replica, config.Self.Build}, Patience: settings.Patience, Log: config.Log,
	})
	if err != nil {
		m.cancel()
		return nil, err
	}
	m.cluster = &cluster{Cluster: settings, log: log, ready: make(chan struct{}), began: time.Now(), name: config.Self.Name}
	m.cluster.savedAccess = sync.OnceValue(m.recallAccess)
	m.cluster.uncopied.Store(&errUncopied)
	m.local.Witness, m.local.Secure = config.Self.Witness, m.secureFor
	m.local.Stuck, m.local.CatchUp, m.local.Remembers = log.DiskTrouble, m.catchUp, true
	m.post.Handle(config.Self.Name, acl.Leasing, m.tellProgress)
	m.post.Handle(config.Self.Name, acl.Following, m.tellLaterState)
	m.global.Consensus, m.local.Ask, m.post.Dial = m.cluster, m.Request, settings.Network.Dial
	if config.Self.Negotiates {
		m.openNegotiation()
	}
	return m, nil
}

// Start sets a cluster node's managers going.
func (m *Managers) Start() {
	m.running.Go(m.campaign)
	m.running.Go(m.join)
	m.running.Go(m.followWithoutDisk)
	m.running.Go(m.route)
	m.running.Go(m.keepCopies)
	if !m.config.Self.Witness {
		m.running.Go(m.spreadAsides)
	}
	m.running.Go(m.watchPartner)
	if m.config.Self.Negotiates {
		m.running.Go(m.negotiate)
	}
}

// Ready returns a channel that is closed once the node is part of its cluster.
func (m *Managers) Ready() <-chan struct{} { return m.cluster.ready }

// Serve answers a conversation that another node has started.
func (m *Managers) Serve(ctx context.Context, conn Conn) error { return m.post.Serve(ctx, conn) }

// InCluster reports whether a data folder, or a store that stands in for raft's files there, already belongs to a cluster.
func InCluster(dataDir string, store RaftStore) (bool, error) {
	if store != nil {
		return raft.HasExistingState(store, store, store)
	}
	return consensus.HasState(filepath.Join(dataDir, raftDir))
}

// Recover makes the given nodes the only voters, in the data folder of one of them. It is for a
// cluster that has lost its majority for good, and every survivor must be stopped and told the same.
func Recover(dataDir string, survivors []string) error {
	return consensus.Recover(filepath.Join(dataDir, raftDir), machine{global.NewReplica(), feature.This("")}, survivors)
}
