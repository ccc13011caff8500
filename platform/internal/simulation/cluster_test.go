package simulation

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/disk/simdisk"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/simulation/simnet"
)

const (
	// patience is how long a mended cluster may take to do what it should.
	patience = 45 * time.Second
	// lingerTime is how long the timers of a closed node may keep its goroutines.
	lingerTime = time.Minute
)

// A cluster's hosts are called a, b, c and so on.
type cluster struct {
	*trace
	key     *key.Key
	network *simnet.Network
	hosts   []*host
	steps   stepLog
	broker  broker
	depot   depot
	// commanded gets a value as a command begins, if anything waits for it.
	commanded chan struct{}
	processes sync.WaitGroup
	// streams counts the sources of chance that newRandom has given out.
	streams uint64
}

func newCluster(s schedule, tr *trace) *cluster {
	c := &cluster{trace: tr, key: key.New(), commanded: make(chan struct{})}
	c.network = simnet.New(c.newRandom())
	for i := range s.nodes {
		addr := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, byte(i + 1)}), 7000)
		c.hosts = append(c.hosts, &host{cluster: c, name: hostName(i), addr: addr, drive: simdisk.New(), raft: newRaftFiles(), build: oldBuild})
	}
	c.hosts[s.nodes-1].witness = s.witness
	return c
}

// machines returns the hosts that can run agents.
func (c *cluster) machines() []*host {
	return slices.DeleteFunc(slices.Clone(c.hosts), func(h *host) bool { return h.witness })
}

func hostName(i int) string { return string(rune('a' + i)) }

// newRandom returns a source of chance for one goroutine.
func (c *cluster) newRandom() *rand.Rand {
	c.streams++
	return rand.New(rand.NewPCG(c.schedule.seed, c.streams))
}

func (c *cluster) form() bool {
	for _, h := range c.hosts {
		h.start()
	}
	return c.awaitWhole()
}

// close adds the statuses to a trace that has failed, and ends all nodes.
func (c *cluster) close() {
	for _, h := range c.hosts {
		if p := h.running(); p != nil && c.failed() {
			text, _ := json.Marshal(p.Status(p.ctx))
			c.attach("status on "+h.name, string(text))
		}
	}
	for _, h := range c.hosts {
		h.kill()
	}
	time.Sleep(lingerTime)
}

// first returns node a's process, for a time at which no node is down.
func (c *cluster) first() *process { return c.hosts[0].process.Load() }

// await repeats a check until it passes. If it never does, the invariant fails with its last error.
func (c *cluster) await(invariant string, check func() error) bool {
	return c.awaitWithin(patience, invariant, check)
}

func (c *cluster) awaitWithin(limit time.Duration, invariant string, check func() error) bool {
	deadline := time.Now().Add(limit)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			c.failf(invariant, "after %v, %v", limit, err)
			return false
		}
		time.Sleep(500 * time.Millisecond)
	}
	return true
}

// eachStatus checks the status on every node.
func (c *cluster) eachStatus(check func(managers.Status) error) error {
	for _, h := range c.hosts {
		p := h.running()
		if p == nil {
			return fmt.Errorf("node %s is down", h.name)
		}
		if err := check(p.Status(p.ctx)); err != nil {
			return fmt.Errorf("on node %s, %w", h.name, err)
		}
	}
	return nil
}

// awaitWhole waits until each node knows a leader, and sees all nodes alive and as many voting as can.
func (c *cluster) awaitWhole() bool {
	return c.await("recovery", func() error {
		return c.eachStatus(func(s managers.Status) error {
			var alive, voters int
			for _, n := range s.Nodes {
				if n.State == "alive" {
					alive++
				}
				if n.Voter {
					voters++
				}
			}
			if s.Leader == "" || alive != len(c.hosts) || voters != (len(c.hosts)-1)|1 {
				return fmt.Errorf("the leader is %q, %d nodes are alive and %d vote", s.Leader, alive, voters)
			}
			return nil
		})
	})
}

// checkAgreement checks that all nodes come to name the same owner and epoch for each agent, and warn of nothing.
func (c *cluster) checkAgreement() {
	c.await("agreement", func() error {
		var first []string
		return c.eachStatus(func(s managers.Status) error {
			var owners []string
			for _, m := range s.Models {
				for _, a := range m.Agents {
					if a.Node == "" || a.State == "failed" {
						return fmt.Errorf("%s/%s does not run: %+v", m.Name, a.Name, a)
					}
					owners = append(owners, fmt.Sprintf("%s@%d/%s:%s@%d", m.Name, m.Version, a.Name, a.Node, a.Epoch))
				}
			}
			if first == nil {
				first = owners
			}
			if !slices.Equal(owners, first) {
				return fmt.Errorf("the owners are %v, and on node a %v", owners, first)
			}
			if len(s.Warnings) > 0 {
				return errors.New(s.Warnings[0])
			}
			return nil
		})
	})
}

// leader returns the host that takes itself for the leader, or nil.
func (c *cluster) leader() *host {
	for _, h := range c.hosts {
		if p := h.running(); p != nil && p.Vitals(p.ctx).Raft.Leads {
			return h
		}
	}
	return nil
}
