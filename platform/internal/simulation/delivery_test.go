package simulation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/disk/simdisk"
	"github.com/tsdlplatform/tsdl-platform/managers"
	roles "github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/content"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// runsBuild waits until the model "plugins" runs a build with its table.
func (c *cluster) runsBuild(number int) {
	c.await("plugins", func() error { return c.checkBuild(slices.Repeat([]string{sound}, 10), number, number) })
}

func (c *cluster) mustApplyBuild(p *process, number int) {
	if _, err := p.applyBuild(p.ctx, number, sound); err != nil {
		c.failf("plugins", "build %d: %v", number, err)
	}
	c.runsBuild(number)
}

func TestOnlyAnAdminGetsCodeOntoANode(t *testing.T) {
	scenario(t, schedule{nodes: 3}, func(c *cluster) {
		p := c.first()
		c.mustApplyBuild(p, 1)
		program := fmt.Sprintln(9, platforms[0], sound)
		hash := content.Sum([]byte(program))
		programs := map[string]string{platforms[0]: hash}
		if err := p.PutProgram(p.ctx, hash, strings.NewReader(program)); err != nil {
			c.failf("plugins", "%v", err)
		}
		want := func(what string, err error, refusal string) {
			if refusal == "" && err != nil || refusal != "" && (managers.FaultOf(err) != managers.Forbidden || !strings.Contains(err.Error(), refusal)) {
				c.failf("roles", "%s: got %v, want %q", what, err, refusal)
			}
		}
		apply := func(ctx context.Context, tables map[string][]byte, more string, offers ...node.PluginOffer) error {
			s := pluginsModel(more)
			s.Tables, s.Plugins = tables, offers
			_, err := p.Apply(ctx, s)
			return err
		}
		offer := func(build string, programs map[string]string) node.PluginOffer {
			return node.PluginOffer{Path: "sent", Name: "sent", Build: build, Programs: programs}
		}
		for _, caller := range []roles.Caller{{Name: "design", Role: roles.Engineer}, {Name: "one-model", Role: roles.Admin, Model: "plugins"}} {
			ctx := roles.With(p.ctx, caller)
			want("an upload", p.PutProgram(ctx, hash, strings.NewReader(program)), "may not send a plugin")
			want("a program that is stored", apply(ctx, nil, "", offer(buildHash(9), programs)), "may not send a plugin")
			want("that program in the running build", apply(ctx, nil, "", offer(buildHash(1), programs)), "may not send a plugin")
			want("its hash as a build", apply(ctx, nil, "", offer(hash, nil)), "differs from the build that runs")
			want("the same build", apply(ctx, curveOf(1), "", offer(buildHash(1), nil)), "")
			want("only the text", apply(ctx, nil, `<agent name="more" class="sent"><input name="count" as="n"/></agent>`), "")
			_, err := p.Set(ctx, "plugins", "curve", []agents.Param{{Name: "decimal", Value: "."}})
			want("a setting", err, "")
			c.runsBuild(1)
		}

		engineer := roles.With(p.ctx, roles.Caller{Name: "design", Role: roles.Engineer})
		const hidden = `<agent name="peek" class="lookup" period="500"><parameter name="path">../notes.txt</parameter></agent>`
		tables := curveOf(1)
		tables["../notes.txt"] = tables["curve.csv"]
		want("a table of any name", apply(engineer, tables, hidden), "")
		want("the node's file of that name", apply(engineer, curveOf(1), hidden), "only an admin can add the file")
		_, err := p.Set(engineer, "plugins", "curve", []agents.Param{{Name: "path", Value: "../notes.txt"}})
		want("a setting of that name", err, "only an admin can add the file")

		c.mustApplyBuild(p, 2)
		_, err = p.Rollback(engineer, "plugins", node.RollbackOptions{})
		want("a rollback", err, "")
		c.runsBuild(1)
		c.mustApplyBuild(p, 3)
		_, err = p.Command(engineer, managers.Request{Action: managers.Stop, Model: "plugins"})
		want("stop", err, "")
		want("a build of an earlier revision", apply(engineer, curveOf(1), "", offer(buildHash(1), nil)), "")
		c.runsBuild(1)
	})
}

func TestNodesGetWhatTheyMayNeedBeforeAFailover(t *testing.T) {
	scenario(t, schedule{nodes: 3}, func(c *cluster) {
		b, last := c.hosts[1], c.hosts[2]
		holdsAll := func(h *host, number int) {
			c.await("content", func() error {
				for _, data := range []string{fmt.Sprintln(number, platforms[0], sound), string(curveOf(number)["curve.csv"])} {
					if !h.drive.Keeps(dataDir+"/"+content.FolderName, []byte(data)) {
						return fmt.Errorf("node %s lacks %q", h.name, data)
					}
				}
				return nil
			})
		}
		last.kill()
		c.mustApplyBuild(c.first(), 1)
		last.start()
		holdsAll(last, 1)
		c.awaitWhole()

		last.kill()
		c.mustApplyBuild(b.running(), 2)
		last.drive, last.raft = simdisk.New(), newRaftFiles()
		last.start()
		holdsAll(last, 2)
		c.awaitWhole()
		for _, agent := range []string{"first", "second", "curve"} {
			c.first().move(c.first().ctx, "plugins", agent, b)
		}
		b.kill()
		c.checkSums("plugins", "plugins", "first", "second", "third")
		c.runsBuild(2)
	})
}

func TestAWitnessPassesPluginsOn(t *testing.T) {
	scenario(t, schedule{nodes: 3, witness: true}, func(c *cluster) {
		witness := c.hosts[slices.IndexFunc(c.hosts, func(h *host) bool { return h.witness })]
		c.mustApplyBuild(witness.running(), 1)
		c.mustApplyBuild(witness.running(), 2)
		c.checkSums("plugins", "plugins", "first", "second", "third")
	})
}

func TestAnAgentThatNeverStartsKeepsNoBuildOut(t *testing.T) {
	scenario(t, schedule{nodes: 3}, func(c *cluster) {
		const stubborn = `<agent name="stubborn" class="sent"><input name="count" as="n"/></agent>`
		p := c.first()
		c.mustApplyBuild(p, 1)
		if _, err := p.applyBuild(p.ctx, 1, sound, stubborn); err == nil {
			c.failf("plugins", "the stubborn agent has started")
		}
		if _, err := p.applyBuild(p.ctx, 2, doesNotStart, stubborn); err == nil || !strings.Contains(err.Error(), "taken back") {
			c.failf("plugins", "a flawed build: %v", err)
		}
		if _, err := p.applyBuild(p.ctx, 3, sound, stubborn); err != nil {
			c.failf("plugins", "a sound build: %v", err)
		}
		c.checkSums("plugins", "plugins", "first", "second", "third")
	})
}

func TestAFailedBuildLosesNoStateFieldOfTheAgentsThatDidStart(t *testing.T) {
	scenario(t, schedule{nodes: 3}, func(c *cluster) {
		p := c.first()
		c.mustApplyBuild(p, 1)
		for agent, h := range map[string]*host{"first": c.hosts[1], "each": c.hosts[1], "second": c.hosts[2]} {
			c.mustMove("plugins", agent, h)
		}
		time.Sleep(20 * time.Second)
		sums := map[string]float64{}
		for _, agent := range []string{"first", "each"} {
			got, err := c.values("plugins", agent)
			if sums[agent] = got["sum"]; err != nil || got["sum"] == 0 {
				c.failf("plugins", "%s has %v, %v", agent, got, err)
			}
		}
		if _, err := p.applyBuild(p.ctx, 2, dropsField); err == nil || !strings.Contains(err.Error(), "taken back") {
			c.failf("plugins", "a flawed build: %v", err)
		}
		time.Sleep(2 * time.Second)
		for agent, before := range sums {
			if got, err := c.values("plugins", agent); err != nil || got["sum"] <= before {
				c.failf("plugins", "the sum of %s was %v, and it now has %v, %v", agent, before, got, err)
			}
		}
	})
}
