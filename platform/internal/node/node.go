// Package node wires a store, a container and the managers into one node.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/longlock"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/backup"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/builds"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/catalogue"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/clock"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/content"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/events"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/historian"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/recording"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/timekeeper"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/tryout"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// Config describes a node.
type Config struct {
	Name    string
	Classes *catalogue.Catalogue
	// DataDir, unless empty, keeps checkpoints over a restart.
	DataDir string
	// History bounds the bytes of the history in DataDir. It may be zero for the default, or [NoHistory].
	History int64
	// Observed says that the node serves the API.
	Observed bool
	Log      *slog.Logger
	// Conceal, unless nil, learns of each secret before an agent does, to keep it out of the log.
	Conceal func(agents.Param)
	// Destinations are the rules of --allow-env-to.
	Destinations []string
	// Date, unless nil, stands in for the system's date.
	Date func() time.Time
	// Disk and NewAlarm, unless nil, stand in for the machine's disk and its timers.
	Disk     disk.Disk
	NewAlarm func(ring func()) *clock.Alarm
	// Isolate and Record are as in [container.Config].
	Isolate func(agent string) int
	Record  recording.Output
	// TryWorker holds the arguments with which this program calls [tryout.Work]. Without any, the node tries no models.
	TryWorker []string
}

// A Node runs models. All methods are safe for concurrent use.
type Node struct {
	config Config
	time   *timekeeper.Keeper
	// store is nil on a witness.
	store     *storage.Store
	dir       *storage.Dir
	content   *content.Store
	builds    *builds.Set
	events    *events.Journal
	container *container.Container
	managers  *managers.Managers
	// historian is nil if the node records no history.
	historian *historian.Historian
	// restorer and cluster are nil for a single machine.
	restorer *backup.Target
	cluster  *cluster
	usage    atomic.Pointer[managers.Usage]
	tries    *tryout.Launcher
	// folders is set by openFolders.
	folders atomic.Pointer[map[string]bool]
	// savingAccess keeps an earlier list of tokens from replacing a later one.
	savingAccess longlock.Mutex

	// running counts the node's own goroutines, which end with ctx.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Open starts a node that is a cluster of one.
func Open(config Config) (*Node, error) {
	n, err := newNode(config, nil)
	if err != nil {
		return nil, err
	}
	saved, err := n.loadAccess()
	if err != nil {
		return nil, errors.Join(err, n.closeStore())
	}
	if err := n.openEvents("", n.time.Clock.Date); err != nil {
		return nil, errors.Join(err, n.closeStore())
	}
	if err := n.openContent(); err != nil {
		return nil, errors.Join(err, n.closeStore())
	}
	n.container = container.New(n.containerConfig())
	n.managers = managers.Solo(managers.Config{
		Access: saved,
		Self:   managers.Node{Name: config.Name}, Container: remembering{n.container, n, new(sync.Map)}, Now: n.time.Clock.Now, Date: n.time.Clock.Date, Usage: n.usage.Load, Log: config.Log,
		Tasks: n.container.TaskLoad, Exposed: n.container.Exposed, Disk: n.container.DiskTrouble, Vet: n.vet,
		Events: n.events.Adopt,
	})
	n.running.Go(func() { n.time.Keep(n.ctx) })
	n.running.Go(func() { n.events.Serve(n.ctx) })
	n.running.Go(func() { n.content.Tend(n.ctx, n.managers) })
	n.running.Go(func() { n.pruneRecordings(n.ctx) })
	n.running.Go(func() { n.tendAsides(n.ctx) })
	if config.Observed {
		n.running.Go(func() { n.measure(n.ctx, nil) })
	}
	return n, nil
}

func newNode(config Config, c *cluster) (*Node, error) {
	if config.Date == nil {
		config.Date = time.Now
	}
	if config.NewAlarm == nil {
		config.NewAlarm = clock.NewAlarm
	}
	config.Disk = cmp.Or(config.Disk, disk.OS)
	n := &Node{config: config, cluster: c, time: timekeeper.New(timekeeper.Config{System: config.Date, Disk: config.Disk, DataDir: config.DataDir, Log: config.Log})}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.tries = tryout.NewLauncher(config.TryWorker)
	if err := n.openStore(); err != nil {
		return nil, err
	}
	if err := n.openHistory(); err != nil {
		return nil, errors.Join(err, n.closeStore())
	}
	return n, nil
}

func (n *Node) containerConfig() container.Config {
	settings := container.Config{
		Node: n.config.Name, Classes: n.config.Classes, Builds: n.builds, Store: n.store, Secret: n.secret, Conceal: n.config.Conceal, Disk: n.config.Disk, NewAlarm: n.config.NewAlarm,
		Clock: n.time.Clock, Log: n.config.Log, Observed: n.config.Observed, Isolate: n.config.Isolate, Record: n.config.Record,
		Events: n.events,
	}
	settings.Inventory = func() managers.Inventory { return n.managers.Inventory() }
	if n.dir != nil && !n.Witness() {
		settings.Persist, settings.DataDir, settings.Historian = n.persist, n.config.DataDir, n.historian
	}
	return settings
}

func (n *Node) openStore() (err error) {
	if n.Witness() { // only for its lock
		n.dir, err = storage.OpenDir(n.config.Disk, n.config.DataDir)
		return err
	}
	if n.store, err = storage.Open(); err != nil || n.config.DataDir == "" {
		return err
	}
	if n.dir, err = storage.OpenDir(n.config.Disk, n.config.DataDir); err != nil {
		return errors.Join(err, n.store.Close())
	}
	recovery, err := n.dir.Load(n.store)
	if err != nil {
		return errors.Join(err, n.closeStore())
	}
	if !recovery.Whole() {
		n.config.Log.Warn(recovery.String())
	} else if !recovery.Saved.IsZero() {
		n.config.Log.Info(recovery.String())
	}
	return nil
}

func (n *Node) secret(name string) (string, error) {
	if n.cluster != nil && !n.cluster.allows(name) {
		return "", fmt.Errorf("node %s does not allow the environment variable %s", n.config.Name, name)
	}
	value, set := os.LookupEnv(name)
	if !set {
		return "", fmt.Errorf("the environment variable %s is not set", name)
	}
	if n.config.Conceal != nil {
		n.config.Conceal(agents.Param{Env: name, Value: value})
	}
	return value, nil
}

// Close lets the runs drain, and releases everything but the classes.
func (n *Node) Close() error {
	err := n.managers.Close()
	n.container.Close()
	n.cancel()
	n.running.Wait()
	n.builds.Close()
	n.closeEvents()
	n.content.Close()
	if n.cluster != nil {
		err = errors.Join(err, n.cluster.close())
	}
	return errors.Join(err, n.closeStore())
}

func (n *Node) closeStore() error {
	if n.historian != nil {
		n.historian.Close()
	}
	var err error
	if n.store != nil {
		err = n.store.Close()
	}
	if n.dir != nil {
		err = errors.Join(err, n.dir.Close())
	}
	return err
}

// Request asks for a change, and returns once it is in force.
func (n *Node) Request(ctx context.Context, req managers.Request) (*managers.Change, error) {
	if n.cluster == nil && req.Checked != nil { // in a cluster, each node answers for its own files
		if err := refuseReservedFiles(req.Checked); err != nil {
			return nil, err
		}
	}
	change, err := n.managers.Request(ctx, req)
	if err == nil && req.Action == managers.Remove {
		n.cluster.mesh.Forget(req.Node)
	}
	return change, err
}

// Status tells what runs where, as far as the caller may know.
func (n *Node) Status(ctx context.Context) managers.Status {
	return narrow(n.managers.Status(ctx), access.From(ctx))
}

// runningModel returns nil if the model is not known to run.
func (n *Node) runningModel(model string) *managers.Deployment {
	d, _ := n.managers.Deployment(model) // the error only says why there is none
	return d
}
