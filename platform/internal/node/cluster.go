package node

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/reserved"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/managers/feature"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/builds"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/machine"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
)

const aclService = "acl"

// Cluster describes a node's place in a cluster.
type Cluster struct {
	Key             *key.Key
	Bind, Advertise string
	Bootstrap       bool
	Join            []string
	Patience        time.Duration
	Labels          map[string]string
	Caps            machine.Caps
	Rebalancing     managers.Rebalancing
	Tree            managers.Tree
	// Witness makes a node that votes, but runs no agents and holds no data of theirs.
	Witness bool
	// Build is the program's, and zero stands for one without a version.
	Build feature.Build
	// Files is the folder that agents cannot leave. If it is empty, the node works for a user on
	// this machine: it keeps a model's own paths, and ignores placements that it cannot honour.
	Files string
	// Secrets are patterns for the environment variables that models may read.
	Secrets []string
	// AcceptPlugins lets the node run the plugins that an admin sends with models.
	AcceptPlugins bool
	// Platform and Launch, unless zero, stand in for the machine's architecture and for the start of such a plugin's process.
	Platform string
	Launch   func(program []byte) (builds.Program, error)
	// Network, RaftStore and Meter, unless nil, stand in for the machine's network, raft's files and the machine's load.
	Network   mesh.Network
	RaftStore managers.RaftStore
	Meter     Meter
}

type cluster struct {
	Cluster
	mesh *mesh.Mesh
	// files is nil if agents are not confined.
	files *agents.Files
	// level is the highest that the cluster is known to have had, and relieved says that it goes on without this node.
	level    atomic.Uint64
	relieved atomic.Bool
}

// Join starts a node of a cluster. It does not wait for other nodes.
func Join(config Config, settings Cluster) (*Node, error) {
	c := &cluster{Cluster: settings}
	c.Build = cmp.Or(c.Build, feature.This("(devel)"))
	if c.Witness {
		c.Rebalancing, c.Secrets = managers.Rebalancing{}, nil
	}
	// Opening the stores may convert them, so this comes first.
	if _, err := c.readIdentity(cmp.Or(config.Disk, disk.OS), config.DataDir, config.Name); err != nil {
		return nil, err
	}
	if settings.Files != "" {
		dir, err := filepath.Abs(settings.Files)
		if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
			return nil, managers.Wrong.Errorf("--files: %s is not a folder", settings.Files)
		}
		c.files = &agents.Files{Dir: dir, Confined: true}
		if err := reserved.Check(dir, dir); err != nil && !c.Witness {
			config.Log.Warn("agents can open no files here; give --files another folder", "files", dir, "cause", err)
		}
	}
	n, err := newNode(config, c)
	if err != nil {
		return nil, err
	}
	if err := n.join(); err != nil {
		return nil, errors.Join(err, n.closeStore())
	}
	return n, nil
}

func (n *Node) join() error {
	config, c := n.config, n.cluster
	if err := c.checkIntent(config.DataDir); err != nil {
		return err
	}
	known, err := c.identify(config.Disk, config.DataDir, config.Name)
	if err != nil {
		return err
	}
	c.level.Store(uint64(known.Level))
	if err := n.openEvents(config.Name, n.time.Clock.Date); err != nil {
		return err
	}
	c.mesh, err = mesh.Open(mesh.Config{
		Name: config.Name, ID: known.ID, Bind: c.Bind, Advertise: c.Advertise, Key: c.Key, Join: c.Join,
		DataDir: config.DataDir, Patience: c.Patience, Log: config.Log, Network: c.Network, Disk: config.Disk,
		Witness: c.Witness, Build: c.Build, Level: func() feature.Level { return feature.Level(c.level.Load()) },
	})
	if err != nil {
		return err
	}
	if err := n.openContent(); err != nil {
		return errors.Join(err, c.mesh.Close())
	}
	settings := n.containerConfig()
	settings.Files, settings.Cluster = c.files, &container.Cluster{
		Mesh: c.mesh, Locate: n.locate, Peers: func() managers.Peers { return n.managers.Peers() },
		Deployment: n.deployment,
		Deployments: func() []*managers.Deployment {
			known, _ := n.managers.Deployments() // before the node has caught up, those of its file will do
			return known
		},
		Led: func() bool { return n.managers.Leader() != "" },
	}
	if c.Rebalancing.On() {
		settings.Cluster.Offer = func(ctx context.Context, offer managers.TaskOffer) (managers.Taker, bool) {
			return n.managers.OfferTasks(ctx, offer)
		}
	}
	if c.Witness { // its container stays empty, and answers no other node
		settings.Cluster, settings.Watched = nil, settings.Cluster
	}
	n.container = container.New(settings)
	meter := c.Meter
	if meter == nil {
		host, _, _ := net.SplitHostPort(c.mesh.Addr()) // the mesh has checked it
		meter = machine.New(c.Caps, host)
	}
	self := managers.Node{Capacity: meter.Offer(), Name: config.Name, ID: known.ID, Labels: c.Labels, Classes: config.Classes.Names(), Secrets: c.secrets()}
	self.Accepts = n.accepts()
	self.Destinations = config.Destinations
	self.Builtin = slices.DeleteFunc(config.Classes.Names(), func(class string) bool { return !config.Classes.Builtin(class) })
	if self.Build = c.Build; c.Witness {
		self = managers.Node{Name: self.Name, ID: self.ID, Labels: self.Labels, Build: c.Build, Witness: true}
	}
	n.managers, err = managers.Open(
		managers.Config{
			Self: self, Container: n.container, Usage: n.usage.Load, Log: config.Log,
			Now: n.time.Clock.Now, Date: n.time.Clock.Date, Outvoted: n.time.Outvoted,
			Tasks: n.container.TaskLoad, Exposed: n.container.Exposed, Disk: n.container.DiskTrouble, Vet: n.vet,
			Secure: n.container.Secure, Fetch: n.fetchContent, CopyAside: n.container.CopyAside,
			Events: n.events.Copy,
		},
		managers.Cluster{
			Network: network{c.mesh}, DataDir: config.DataDir, Bootstrap: c.Bootstrap, Patience: c.Patience, Align: n.time.Align,
			Rebalancing: c.Rebalancing, Tree: c.Tree, Disk: config.Disk, RaftStore: c.RaftStore,
		},
	)
	if err != nil {
		return errors.Join(err, c.mesh.Close())
	}
	c.mesh.Handle(aclService, func(ctx context.Context, _ string, s mesh.Stream) error { return n.managers.Serve(ctx, s) })
	n.shareTime()
	n.serveClasses()
	n.serveAgents()
	n.serveBackups()
	n.serveHistory()
	n.serveEvents()
	c.mesh.Start()
	n.managers.Start()
	n.running.Go(func() { n.time.Keep(n.ctx) })
	n.running.Go(func() { n.content.Tend(n.ctx, n.managers) })
	if c.Witness {
		n.running.Go(func() { n.staySmall(n.ctx, meter) })
	} else {
		n.running.Go(func() { n.measure(n.ctx, meter) })
	}
	n.running.Go(func() { n.keepLevel(n.ctx, known) })
	n.running.Go(func() { n.pruneRecordings(n.ctx) })
	n.running.Go(func() { n.tendAsides(n.ctx) })
	return nil
}

// deployment returns what the node knows of a model, and whether it has had the cluster's state since it started.
func (n *Node) deployment(model string) (*managers.Deployment, bool) {
	select {
	case <-n.managers.Ready():
		d, _ := n.managers.Deployment(model) // a model that it does not know has no other owners
		return d, true
	default:
		return nil, false
	}
}

// checkIntent keeps a new node from founding a second cluster by mistake, or waiting for none.
func (c *cluster) checkIntent(dataDir string) error {
	switch member, err := managers.InCluster(dataDir, c.RaftStore); {
	case err != nil || member:
		return err
	case c.Bootstrap && len(c.Join) > 0:
		return managers.Wrong.Errorf("a new node either founds a cluster with --bootstrap, or joins one with --join")
	case !c.Bootstrap && len(c.Join) == 0:
		return managers.Wrong.Errorf("%s belongs to no cluster yet; give --bootstrap to found one, or --join ADDR", dataDir)
	}
	return nil
}

func (c *cluster) allows(variable string) bool {
	return slices.ContainsFunc(c.Secrets, func(pattern string) bool {
		matches, _ := path.Match(pattern, variable) // a bad pattern allows nothing
		return matches
	})
}

// secrets names the variables that are both set and allowed.
func (c *cluster) secrets() (names []string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); c.allows(name) {
			names = append(names, name)
		}
	}
	return names
}

// Addr returns where other nodes reach this one.
func (n *Node) Addr() string { return n.cluster.mesh.Addr() }

// Ready returns a channel that is closed once the node is part of its cluster.
func (n *Node) Ready() <-chan struct{} { return n.managers.Ready() }

// Refused delivers an error if the cluster will not have this node.
func (n *Node) Refused() <-chan error { return n.cluster.mesh.Err() }

// network shows the mesh to the managers.
type network struct{ *mesh.Mesh }

func (n network) Members() (members []managers.Member) {
	for _, m := range n.Mesh.Members() {
		members = append(members, managers.Member(m))
	}
	return members
}

func (n network) Dial(ctx context.Context, node string) (managers.Conn, error) {
	return n.Mesh.Dial(ctx, node, aclService)
}
