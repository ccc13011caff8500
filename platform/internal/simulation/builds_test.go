package simulation

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/managers/feature"
)

// All hosts begin with the old build. The new one has a feature, the novelty, which works only if every node has it.
var (
	oldBuild = feature.Build{Version: "v1.0.0", Oldest: 1, Newest: 1}
	newBuild = feature.Build{Version: "v1.1.0", Oldest: 1, Newest: noveltyLevel}
)

const noveltyLevel = 2

func (p *process) upgradeClasses() []agents.Class {
	stopwatches := agents.Define[stopwatch]("stopwatch", "Notes when its input comes.")
	stopwatches.New = func() agents.Agent { return &stopwatch{witness: witness{process: p}} }
	if p.build.Newest < noveltyLevel {
		return []agents.Class{stopwatches}
	}
	return []agents.Class{stopwatches, agents.Define[chore]("novelty", "Is only in the new build.")}
}

// A stopwatch notes its steps like a witness, and has an input to trigger them.
type stopwatch struct {
	N agents.In[float64] `input:"n"`

	witness witness
}

func (s *stopwatch) Start(env agents.Env) error { return s.witness.Start(env) }

func (s *stopwatch) Step(agents.Tick) error {
	if p := s.witness.process; !p.dead() {
		p.host.cluster.steps.add(step{copy: &s.witness, at: time.Now()})
	}
	return nil
}

// useNovelty is the new build's feature: as soon as the level allows, node a gives every machine an agent of the new class.
func (p *process) useNovelty() {
	c := p.host.cluster
	if p.build.Newest < noveltyLevel || p.host != c.hosts[0] {
		return
	}
	elements := []string{`<agent name="one" class="constant" period="1s" container="a"><parameter name="value">1</parameter></agent>`}
	for _, h := range c.machines() {
		elements = append(elements, fmt.Sprintf(`<agent name="on-%s" class="novelty" container=%[1]q><input name="one" as="n"/></agent>`, h.name))
	}
	for ; !p.dead(); time.Sleep(100 * time.Millisecond) {
		if p.Node.Level() < noveltyLevel {
			continue
		}
		if _, err := p.Apply(p.ctx, submission("novelty", elements...)); err == nil {
			return
		} else if managers.FaultOf(err) != managers.Unavailable && !p.dead() {
			c.failf("level", "the new feature has started too soon: %v", err)
			return
		}
	}
}

func shutDown(h *host, _ *rand.Rand) func() {
	h.stop()
	return h.start
}

func upgrade(h *host, random *rand.Rand) func() {
	h.stop()
	time.Sleep(upTo(random, 2*time.Second))
	h.build = newBuild
	h.start()
	return func() {}
}

// upgradeAll upgrades one host after another, as the manual says.
func upgradeAll(h *host, random *rand.Rand) func() {
	c := h.cluster
	for _, i := range random.Perm(len(c.hosts)) {
		if !c.awaitReady() {
			break
		}
		upgrade(c.hosts[i], random)
	}
	return func() {}
}

func (c *cluster) awaitReady() bool {
	return c.await("readiness", func() error {
		if p := c.first(); p.dead() {
			return errors.New("node a is down")
		} else if r := p.ClusterReadiness(p.ctx); !r.Ready {
			return errors.New(r.Reason)
		}
		return nil
	})
}

// checkLevel checks that the level is the one that all hosts have, and that the novelty runs if that allows it.
func (c *cluster) checkLevel() {
	want := newBuild.Newest
	for _, h := range c.hosts {
		want = min(want, h.build.Newest)
	}
	c.await("level", func() error {
		return c.eachStatus(func(s managers.Status) error {
			novel := slices.ContainsFunc(s.Models, func(m managers.ModelStatus) bool { return m.Name == "novelty" })
			if s.Level != want || novel != (want == noveltyLevel) {
				return fmt.Errorf("the level is %d in place of %d, and the new feature is in use: %t", s.Level, want, novel)
			}
			for i, n := range s.Nodes {
				if n.Build != c.hosts[i].build {
					return fmt.Errorf("node %s is said to run %v", n.Name, n.Build)
				}
			}
			return nil
		})
	})
}
