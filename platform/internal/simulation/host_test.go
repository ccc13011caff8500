package simulation

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/disk/simdisk"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/managers/feature"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/catalogue"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/clock"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/machine"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/simulation/simnet"
)

const dataDir = "/data"

// dateOffset puts the true date in 2030. A bubble's clock starts in 2000, which nodes take for a date that was never set.
const dateOffset = 30*year + year/2

// A host is a machine, which runs one node's processes one after another.
type host struct {
	cluster *cluster
	name    string
	addr    netip.AddrPort
	drive   *simdisk.Drive
	raft    *raftFiles
	// dateError is how far its date is ahead of the true one.
	dateError atomic.Int64
	// process is the latest one, which may be dead.
	process atomic.Pointer[process]
	starts  int
	// build is what its next process runs.
	build   feature.Build
	witness bool
}

// A process is one start of a node.
type process struct {
	*node.Node
	host    *host
	name    string
	network *simnet.Process
	disk    *simdisk.Mount
	build   feature.Build
	// close ends the node, once.
	close func() error
	// ctx ends when the process is killed.
	ctx    context.Context
	cancel context.CancelFunc
}

func (p *process) dead() bool { return p.ctx.Err() != nil }

func (h *host) date() time.Time {
	return time.Now().Add(dateOffset + time.Duration(h.dateError.Load()))
}

// running returns the host's process, or nil if it has no live one.
func (h *host) running() *process {
	if p := h.process.Load(); p != nil && !p.dead() {
		return p
	}
	return nil
}

// start starts a process, with the settings that `platform node` has by default.
func (h *host) start() {
	if err := h.tryStart(); err != nil {
		h.cluster.failf("start", "node %s: %v", h.name, err)
	}
}

func (h *host) tryStart() error {
	c := h.cluster
	h.starts++
	p := &process{host: h, name: fmt.Sprint(h.name, h.starts), network: c.network.Start(h.addr.Addr()), build: h.build}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	mount, log := h.drive.Mount(), c.logger(p)
	p.disk = mount
	settings := node.Cluster{
		Key: c.key, Bind: h.addr.String(), Bootstrap: h == c.hosts[0], Patience: time.Second, Files: ".", Rebalancing: managers.DefaultRebalancing(),
		Tree: managers.DefaultTree(), Network: p.network, RaftStore: h.raft.open(mount), Meter: idleMachine{}, Witness: h.witness, Build: h.build,
	}
	p.acceptPlugins(&settings)
	if !settings.Bootstrap {
		settings.Join = []string{c.hosts[0].addr.String()}
	}
	classes, err := catalogue.New(log, p.classes()...)
	if err == nil {
		p.Node, err = node.Join(node.Config{
			Name: h.name, Classes: classes, DataDir: dataDir, Observed: true, Log: log,
			Date: h.date, Disk: mount, NewAlarm: clock.NewPortableAlarm,
		}, settings)
	}
	if err != nil {
		p.cancel()
		p.network.Kill()
		return err
	}
	p.close = sync.OnceValue(p.Close)
	h.process.Store(p)
	c.processes.Go(p.useNovelty)
	c.processes.Go(func() {
		select {
		case <-p.ctx.Done():
		case err := <-p.Refused():
			c.failf("start", "node %s: %v", h.name, err)
		}
		_ = p.close() // only to end its goroutines, so it cannot save anything
	})
	return nil
}

// stop ends the process as SIGTERM does.
func (h *host) stop() {
	p, began := h.running(), time.Now()
	if p == nil {
		return
	}
	p.Leave(p.ctx)
	if took := time.Since(began); took > managers.LeaveTime {
		h.cluster.failf("shutdown", "%s took %v to hand over", p.name, took)
	}
	h.cluster.notef("%s has closed: %v", p.name, p.close())
	h.kill()
}

// kill ends the process at once. Its goroutines wind down, with no way to the network or the disk.
func (h *host) kill() {
	if p := h.running(); p != nil {
		h.drive.Kill()
		p.network.Kill()
		p.cancel()
	}
}

// idleMachine is a [node.Meter] for a machine on which nothing else runs.
type idleMachine struct{}

func (idleMachine) Speed() float64 { return 1e9 }
func (idleMachine) FreeMemory()    {}

func (idleMachine) Offer() managers.Resources {
	return managers.Resources{CPU: 4e9, Memory: 4e9, NetIn: 1e8, NetOut: 1e8}
}

func (m idleMachine) Read(own machine.Own) managers.Usage {
	return managers.Usage{Capacity: m.Offer(), Load: managers.Resources{Memory: own.Memory}}
}
