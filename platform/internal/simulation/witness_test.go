package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/simulation/simnet"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/trend"
)

// checkWitness checks that a witness has passed the leadership on, and has none of the agents' data on its disk.
func (c *cluster) checkWitness() {
	if !c.schedule.witness {
		return
	}
	c.await("witness", func() error {
		if h := c.leader(); h == nil || h.witness {
			return errors.New("no machine leads")
		}
		return nil
	})
	names, err := c.hosts[len(c.hosts)-1].process.Load().disk.List(dataDir)
	data := func(name string) bool {
		return strings.HasPrefix(name, "checkpoint") || name == "outbox" || name == "history"
	}
	if err != nil || slices.ContainsFunc(names, data) {
		c.failf("witness", "its data folder has %v: %v", names, err)
	}
}

// deployPair gives a machine an exclusive agent, a source with an outbox, and a button with a count of its presses.
func (c *cluster) deployPair(on *host) {
	c.deploy(submission("pair",
		`<agent name="valve" class="witness" period="100" exclusive="true"/>`,
		`<agent name="intake" class="intake"/>`,
		`<agent name="census" class="census"><input name="intake" attribute="n" as="n"/></agent>`,
		`<agent name="button" class="button"><parameter name="pulse">300ms</parameter></agent>`,
		`<agent name="presses" class="expr"><input name="button" as="x"/><input name="presses" as="n"/><parameter name="value">x ? n + 1.0 : n</parameter></agent>`,
	))
	for agent := range c.owners(c.first(), "pair") {
		c.first().move(c.first().ctx, "pair", agent, on)
	}
}

// operate checks that commands to a node work, and that the agents go on. It is the count-th time.
func (c *cluster) operate(p *process, count int) {
	_, err := p.Set(p.ctx, "pair", "valve", []agents.Param{{Name: "tag", Value: fmt.Sprint(count)}})
	if err == nil {
		_, err = p.Press(p.ctx, node.Target{Model: "pair", Agent: "button"})
	}
	if err != nil {
		c.failf("commands", "on node %s: %v", p.host.name, err)
	}
	began, sent := time.Now(), c.broker.sent()
	time.Sleep(2 * time.Second)
	if steps := c.steps.since("valve", began); len(steps) < 19 || c.broker.sent() < sent+45 {
		c.failf("progress", "in 2 s, the valve has taken %d steps and the source %d messages", len(steps), c.broker.sent()-sent)
	}
	if got, err := p.Get(p.ctx, "pair", "presses"); err != nil || got[0].Value.Float != float64(count) {
		c.failf("presses", "after %d presses there are %+v: %v", count, got, err)
	}
}

func TestWithAWitnessAnyOneNodeCanFail(t *testing.T) {
	scenario(t, schedule{seed: 5, nodes: 3, witness: true}, func(c *cluster) {
		w := c.hosts[2]
		c.deployPair(c.hosts[0])
		for i, h := range c.hosts {
			time.Sleep(2 * time.Second)
			h.kill()
			time.Sleep(15 * time.Second) // for longer than a dead node keeps its vote, where another could have it
			c.operate(c.hosts[(i+1)%3].running(), i+1)
			h.start()
			c.awaitReady()
		}
		p := w.running()
		_, err := p.Apply(p.ctx, submission("pinned", `<agent name="valve" class="witness" period="100" container="c"/>`))
		wantRefusal(c, err, "pinned to node c, which is a witness")
		_, err = p.Command(p.ctx, managers.Request{Action: managers.Move, Model: "pair", Agent: "valve", Node: "c"})
		wantRefusal(c, err, "which is a witness")
		if t, err := p.Trend(p.ctx, trend.Question{Model: "pair", Agent: "presses"}); err != nil || t.Unreachable != nil || len(t.Series) != 1 {
			c.failf("history", "the witness gives %+v: %v", t, err)
		}
		c.checkMessages("pair")
		(&register{cluster: c}).checkExclusive()
		c.checkAgreement()
		c.checkWitness()
	})
}

func TestAWitnessLeadsUntilTheSurvivorHasItsLog(t *testing.T) {
	scenario(t, schedule{seed: 6, nodes: 3, witness: true}, func(c *cluster) {
		a, b := c.hosts[0], c.hosts[1]
		c.deployPair(a)
		time.Sleep(2 * time.Second)
		mend := partition(b, nil)
		p := a.running()
		c.processes.Go(func() { // it waits for node b, and its node is killed
			_, _ = p.Command(p.ctx, managers.Request{Action: managers.Drain, Node: "c"})
		})
		time.Sleep(100 * time.Millisecond)
		a.kill()
		b.kill() // which loses what the partition has held up
		mend()
		b.start()
		time.Sleep(10 * time.Second)
		c.checkWitness()
		if p = b.running(); !c.logged(`msg="this node is the leader" on=c`) || p.Status(p.ctx).Nodes[2].State != "draining" {
			c.failf("witness", "it has not led, or the command that only it had is lost")
		}
		c.operate(b.running(), 1)
	})
}

func TestAMachineThatWasAwayDoesNotTakeOverFromOldCopies(t *testing.T) {
	scenario(t, schedule{seed: 7, nodes: 3, witness: true}, func(c *cluster) {
		a, b := c.hosts[0], c.hosts[1]
		c.deployPair(a)
		strand := func(count int) *process {
			b.kill()
			time.Sleep(3 * time.Second)
			c.operate(a.running(), count)
			a.kill()
			b.start()
			time.Sleep(10 * time.Second)
			p := b.running()
			warnings := strings.Join(p.Status(p.ctx).Warnings, "\n")
			if owner := c.owners(p, "pair")["presses"]; owner != "a" || !strings.Contains(warnings, "platform remove a") || p.Readiness().Ready {
				c.failf("witness", "the count of presses is on node %q, node b is %+v, and the warnings are %q", owner, p.Readiness(), warnings)
			}
			return p
		}
		p := strand(1)
		_, err := p.Command(p.ctx, managers.Request{Action: managers.Move, Model: "pair", Agent: "presses", Node: "b"})
		wantRefusal(c, err, "only node a has")
		for _, takeover := range []string{`name="valve" container="b"`, `name="inlet" was="valve"`} {
			_, err = p.Apply(p.ctx, submission("pair", `<agent `+takeover+` class="witness" period="100" exclusive="true"/>`))
			wantRefusal(c, err, "only node a has")
		}
		a.start()
		c.awaitReady()
		time.Sleep(3 * time.Second)
		c.operate(b.running(), 2)

		// The operator gives node a up, with the third press.
		p = strand(3)
		if _, err := p.Command(p.ctx, managers.Request{Action: managers.Remove, Node: "a"}); err != nil {
			c.failf("commands", "%v", err)
		}
		time.Sleep(5 * time.Second)
		if owner := c.owners(p, "pair")["presses"]; owner != "b" || !p.Readiness().Ready {
			c.failf("witness", "the count of presses is on node %q, and node b is %+v", owner, p.Readiness())
		}
	})
}

func TestStateThatWasSetAsideMeanwhileIsNotTakenFromOldCopies(t *testing.T) {
	scenario(t, schedule{seed: 9, nodes: 3, witness: true}, func(c *cluster) {
		a, b := c.hosts[0], c.hosts[1]
		c.deployPair(a)
		stopAlone := func(down, up *host, count int) {
			time.Sleep(2 * time.Second)
			down.kill()
			time.Sleep(5 * time.Second)
			c.operate(up.running(), count)
			c.mustStop(up.running(), "pair")
		}
		// Node b gets what it has missed before it is ready.
		stopAlone(b, a, 1)
		b.start()
		c.awaitReady()
		a.kill()
		time.Sleep(3 * time.Second)
		c.mustRollBack(b.running(), "pair", 0)
		time.Sleep(3 * time.Second)
		c.operate(b.running(), 2)
		a.start()
		c.awaitReady()

		// Node a has no chance to.
		stopAlone(a, b, 3)
		b.kill()
		a.start()
		time.Sleep(10 * time.Second)
		p := a.running()
		_, err := p.rollBack(p.ctx, "pair", 0)
		wantRefusal(c, err, "only node b has")
		b.start()
		c.awaitReady()
		c.mustRollBack(p, "pair", 0)
		time.Sleep(3 * time.Second)
		c.operate(p, 4)
		c.checkMessages("pair")
	})
}

func TestOneMachineGoesOnWhenOnlyTheWitnessReachesBoth(t *testing.T) {
	scenario(t, schedule{seed: 10, nodes: 3, witness: true}, func(c *cluster) {
		leader := c.leader()
		other := c.hosts[1-slices.Index(c.hosts, leader)]
		setLink := func(link simnet.Link) {
			c.network.SetLink(leader.addr.Addr(), other.addr.Addr(), link)
			c.network.SetLink(other.addr.Addr(), leader.addr.Addr(), link)
		}
		c.deployPair(other)
		time.Sleep(2 * time.Second)
		setLink(simnet.Link{Cut: true})
		time.Sleep(10 * time.Second)
		p := leader.running()
		if warnings := strings.Join(p.Status(p.ctx).Warnings, "\n"); !strings.Contains(warnings, "node "+other.name+" is running, but counts as dead") {
			c.failf("witness", "the warnings are %q", warnings)
			return
		}
		c.operate(p, 1)

		// The other has only old copies, so it must take over neither when the leader shuts down nor afterwards.
		leader.stop()
		time.Sleep(10 * time.Second)
		leader.start()
		time.Sleep(25 * time.Second)
		c.operate(leader.running(), 2)
		setLink(simnet.Link{})
		c.awaitReady()
		leader.kill()
		time.Sleep(5 * time.Second)
		c.operate(other.running(), 3)
		leader.start()
		c.awaitReady()
		c.checkMessages("pair")
		(&register{cluster: c}).checkExclusive()
	})
}
