package simulation

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

// longestPause is what an upgrade may add to the time between two steps of an agent.
const longestPause = 100 * time.Millisecond

// scenario runs a script on a cluster that has just formed.
func scenario(t *testing.T, s schedule, script func(*cluster)) {
	t.Parallel()
	s.sparesFirst = true // no counter may go back
	tr := newTrace(s)
	inBubble(t, tr, func() {
		c := newCluster(s, tr)
		defer c.close()
		if c.form() && c.awaitReady() {
			script(c)
		}
	})
	tr.report(t)
}

// deployPlant runs a counter and a chain that adds it up, an exclusive agent, and a source with an outbox. None is pinned,
// and they are spread over the machines. It returns the period of each agent whose steps are noted.
func (c *cluster) deployPlant() map[string]time.Duration {
	const period = 20 * time.Millisecond
	elements := []string{
		`<agent name="count" class="expr" period="20"><input name="count" as="n"/><parameter name="value">n + 1</parameter></agent>`,
		tallyOf("first", "count", "value", 0), tallyOf("second", "first", "last", 0),
		`<agent name="valve" class="witness" period="20" exclusive="true"/>`,
		`<agent name="writer" class="stopwatch" exclusive="true"><input name="second" attribute="last" as="n"/></agent>`,
		`<agent name="intake" class="intake"/>`,
		`<agent name="census" class="census"><input name="intake" attribute="n" as="n"/></agent>`,
		`<agent name="taker" class="stopwatch"><input name="census" attribute="whole" as="n"/></agent>`,
	}
	periods := map[string]time.Duration{"valve": period, "writer": period, "taker": messageInterval}
	machines := c.machines()
	for _, h := range machines {
		elements = append(elements, fmt.Sprintf(`<agent name="on-%s" class="stopwatch" container=%[1]q><input name="second" attribute="last" as="n"/></agent>`, h.name))
		periods["on-"+h.name] = period
	}
	c.deploy(submission("plant", elements...))
	for i, agent := range []string{"count", "first", "second", "valve", "intake"} {
		c.first().move(c.first().ctx, "plant", agent, machines[i%len(machines)])
	}
	time.Sleep(2 * time.Second)
	return periods
}

// checkPlant checks that nothing was lost or repeated.
func (c *cluster) checkPlant() {
	c.checkSums("sums", "plant", "first", "second")
	c.checkNothingDropped("dropped", "plant")
	c.checkMessages("plant")
	(&register{cluster: c}).checkExclusive()
	c.checkAgreement()
}

func (c *cluster) checkMessages(model string) {
	sent := c.broker.sent()
	c.await("messages", func() error {
		got, err := c.values(model, "census")
		if err == nil && (got["whole"] < float64(2*sent) || got["repeated"]+got["resent"] > 0) {
			err = fmt.Errorf("of %d samples, the census has had %v", 2*sent, got)
		}
		return err
	})
}

// owners returns the node of each of a model's agents.
func (c *cluster) owners(p *process, model string) map[string]string {
	status, err := p.StatusOf(p.ctx, model, "")
	if err != nil {
		c.failf("status", "%v", err)
		return nil
	}
	owners := map[string]string{}
	for _, a := range status.Models[0].Agents {
		owners[a.Name] = a.Node
	}
	return owners
}

func TestARollingUpgradePausesNoAgent(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]schedule{"three machines": {seed: 1, nodes: 3}, "two and a witness": {seed: 2, nodes: 3, witness: true}} {
		t.Run(name, func(t *testing.T) {
			scenario(t, s, func(c *cluster) {
				periods, began, random := c.deployPlant(), time.Now(), c.newRandom()
				before := c.owners(c.first(), "plant")
				for _, h := range c.hosts {
					c.checkLevel()
					upgrade(h, random)
					c.awaitReady()
				}
				c.checkLevel()
				c.checkPlant()
				for name, period := range periods {
					t.Logf("%s has paused for %v", name, c.checkPauses(name, period, began))
				}
				if after := c.owners(c.first(), "plant"); !maps.Equal(after, before) {
					c.failf("moves", "the owners were %v, and are now %v", before, after)
				}
			})
		})
	}
}

// checkPauses returns the most that an agent has been late since some time. A pinned one may wait for its own node.
func (c *cluster) checkPauses(name string, period time.Duration, since time.Time) (longest time.Duration) {
	steps := append([]step{{at: since}}, c.steps.since(name, since)...)
	steps = append(steps, step{at: time.Now()})
	for i, s := range steps[1:] {
		before := steps[i]
		if strings.HasPrefix(name, "on-") && before.copy != nil && s.copy != nil && before.copy.process != s.copy.process {
			continue
		}
		pause := s.at.Sub(before.at) - period
		if longest = max(longest, pause); pause > longestPause {
			c.failf("pause", "%s has paused for %v from %s", name, pause, before.at.UTC().Format("04:05.000"))
		}
	}
	return longest
}

func TestANodeCanGoBackUntilTheLevelHasRisen(t *testing.T) {
	scenario(t, schedule{seed: 3, nodes: 3}, func(c *cluster) {
		a, b, last, random := c.hosts[0], c.hosts[1], c.hosts[2], c.newRandom()
		upgrade(b, random)
		c.awaitReady()
		b.stop()
		b.build = oldBuild
		b.start()
		c.awaitReady()

		// A node that is down holds the level back.
		upgrade(a, random)
		c.awaitReady()
		upgrade(b, random)
		c.awaitReady()
		last.kill()
		time.Sleep(15 * time.Second)
		last.start()
		c.awaitReady()
		c.checkLevel()

		upgrade(last, random)
		c.checkLevel()
		b.stop()
		b.build = oldBuild
		if err := b.tryStart(); err == nil || !strings.Contains(err.Error(), oldBuild.Version) || !strings.Contains(err.Error(), newBuild.Version) {
			c.failf("level", "going back gives %v", err)
			return
		}
		b.build = newBuild
		b.start()
		c.awaitReady()
	})
}

func TestNodesThatStopTogetherAreQuickAndLoseNothing(t *testing.T) {
	t.Parallel()
	for i, apart := range []time.Duration{0, 100 * time.Millisecond, 255 * time.Millisecond, 600 * time.Millisecond, 3 * time.Second} {
		t.Run(fmt.Sprint(apart, " apart"), func(t *testing.T) {
			scenario(t, schedule{seed: uint64(10 + i), nodes: 3, witness: i%2 == 1}, func(c *cluster) {
				c.deployPlant()
				before := c.owners(c.first(), "plant")
				var stopping sync.WaitGroup
				for _, h := range c.hosts {
					stopping.Go(func() {
						// A source that has lost the majority waits 2 s for a chance to acknowledge its last messages.
						slow := time.AfterFunc(3*time.Second, func() {
							c.failf("shutdown", "node %s is slow to stop", h.name)
							c.attach("goroutines", stacks(ownBubble()))
						})
						defer slow.Stop()
						h.stop()
					})
					time.Sleep(apart)
				}
				stopping.Wait()
				if !c.form() || !c.awaitReady() {
					return
				}
				c.checkPlant()
				if p := c.first(); !maps.Equal(c.owners(p, "plant"), before) {
					c.failf("moves", "the owners were %v, and are now %v", before, c.owners(p, "plant"))
				}
			})
		})
	}
}

func TestALoneNodeStopsAtOnce(t *testing.T) {
	scenario(t, schedule{seed: 4, nodes: 3}, func(c *cluster) {
		a := c.hosts[0]
		c.hosts[1].kill()
		c.hosts[2].kill()
		time.Sleep(3 * time.Second)
		if r := c.first().Readiness(); r.Ready || !strings.Contains(r.Reason, "no majority") {
			c.failf("readiness", "without a majority it is %+v", r)
		}
		began := time.Now()
		if a.stop(); time.Since(began) > longestPause {
			c.failf("shutdown", "it took %v", time.Since(began))
		}
	})
}

func wantRefusal(c *cluster, err error, text string) {
	if err == nil || managers.FaultOf(err) != managers.Wrong || !strings.Contains(err.Error(), text) {
		c.failf("commands", "got %v, want an error with %q", err, text)
	}
}

func TestANodeWaitsIfItsHeirHasJustDied(t *testing.T) {
	scenario(t, schedule{seed: 8, nodes: 5}, func(c *cluster) {
		c.deployPlant()
		p, leaving := c.first(), c.hosts[1]
		for _, h := range c.hosts { // which leaves node c as the only heir
			if h.name != "b" && h.name != "c" {
				_, _ = p.Command(p.ctx, managers.Request{Action: managers.Drain, Node: h.name})
			}
		}
		for agent, owner := range c.owners(p, "plant") {
			if owner == "c" {
				p.move(p.ctx, "plant", agent, leaving)
			}
		}
		time.Sleep(2 * time.Second)
		c.hosts[2].kill()
		c.processes.Go(func() {
			time.Sleep(400 * time.Millisecond)
			_, _ = p.Command(p.ctx, managers.Request{Action: managers.Undrain, Node: "d"})
		})
		leaving.stop()
		if owner := c.owners(p, "plant")["count"]; owner != "d" {
			c.failf("shutdown", "node b has ended while its counter was on node %q", owner)
		}
		leaving.start()
		c.hosts[2].start()
		c.awaitReady()
		c.checkSums("sums", "plant", "first", "second")
	})
}
