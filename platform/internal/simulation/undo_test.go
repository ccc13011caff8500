package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/disk/simdisk"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// A keepsake writes the time of its first step, which only its state can tell.
type keepsake struct {
	Out   agents.Out[float64] `output:"began"`
	Began int64               `state:"began"`
}

func (k *keepsake) Step(t agents.Tick) error {
	if k.Began == 0 {
		k.Began = t.UnixNano
	}
	k.Out.Set(float64(k.Began))
	return nil
}

// namesModel passes the counter through two tallies, sharded keys and tasks. Each edition gives those new names, but for
// the tallies, which swap theirs now and then. It renames the edition before it.
func namesModel(edition int) *node.Submission {
	named := func(name string) string { return fmt.Sprintf(`"%s%d" was="%[1]s%[3]d"`, name, edition, edition-1) }
	up, down := "left", "right"
	swap := func(element, was string) string {
		if edition%3 != 1 { // a swap can only follow an edition without one
			return element
		}
		return strings.Replace(element, " class=", fmt.Sprintf(" was=%q class=", was), 1)
	}
	if swaps := (edition + 2) / 3; swaps%2 == 1 {
		up, down = down, up
	}
	return submission("names", counter,
		swap(tallyOf(up, "count", "value", 0), down), swap(tallyOf(down, up, "samples", 0), up), tallyOf("chain", down, "last", 0),
		`<agent name="deal" class="expr"><input name="count" as="n"/>
		  <parameter name="id">(n - 1) % 5</parameter><parameter name="place">floor((n - 1) / 5)</parameter><parameter name="value">n</parameter>
		</agent>`,
		fmt.Sprintf(`<agent name=%s class="expr" key="id" shards="2">
		  <input name="deal" attribute="id"/><input name="deal" attribute="place" as="place"/><input name="deal" attribute="value" as="n"/>
		  <input name="each%d" attribute="had" as="k"/>
		  <parameter name="had">k + 1</parameter><parameter name="value">k == place ? n : 0.0</parameter>
		</agent>`, named("each"), edition),
		tallyOf("keyed", fmt.Sprint("each", edition), "value", 0),
		fmt.Sprintf(`<agent name=%s class="chore" mode="task" queue="2"><input name="count" as="n"/></agent>`, named("work")),
		tallyOf("done", fmt.Sprint("work", edition), "value", 0),
	)
}

// deployRenames checks that agents get each sample once while they and their producers are renamed, and rolled back.
func deployRenames(c *cluster) workload {
	c.deploy(namesModel(0))
	rename := func(ctx context.Context, p *process, random *rand.Rand) {
		d, err := p.Deployment("names")
		if err != nil {
			return
		}
		if list, err := p.Revisions("names"); err == nil && random.IntN(3) == 0 {
			_, _ = p.rollBack(ctx, "names", pick(random, list.Revisions).Revision)
			return
		}
		var edition int
		for _, a := range d.Model.Agents {
			_, _ = fmt.Sscanf(a.Name, "each%d", &edition) // it fits only one agent and its shards
		}
		s := namesModel(edition + 1)
		s.Base = d.Version
		_, _ = p.command(fmt.Sprint("apply names ", edition+1), func() (*managers.Change, error) { return p.Apply(ctx, s) })
	}
	return workload{
		clients: []client{rename, mover("names", "left", "right", "chain", "deal", "keyed", "done")},
		check: func() {
			c.checkSums("renames", "names", "left", "right", "chain", "keyed", "done")
			c.checkNothingDropped("dropped", "names")
		},
	}
}

// renamer returns a client that now and then renames an agent of a model's first revision, and rolls that back.
func renamer(model, agent string) client {
	return func(ctx context.Context, p *process, random *rand.Rand) {
		d, err := p.Deployment(model)
		switch {
		case err != nil:
		case d.Model.Renames():
			_, _ = p.rollBack(ctx, model, 1)
		case random.IntN(3) == 0:
			_, _ = p.command("rename "+agent, func() (*managers.Change, error) { return p.Apply(ctx, renamed(d, agent)) })
		}
	}
}

// renamed returns a deployment's text with another name for an agent.
func renamed(d *managers.Deployment, agent string) *node.Submission {
	text := strings.NewReplacer(
		fmt.Sprintf("agent name=%q", agent), fmt.Sprintf(`agent name="renamed" was=%q`, agent), fmt.Sprintf("input name=%q", agent), `input name="renamed"`,
	).Replace(string(d.Source.Files["model.xml"]))
	return &node.Submission{Path: "model.xml", Files: map[string][]byte{"model.xml": []byte(text)}}
}

func (p *process) rollBack(ctx context.Context, model string, revision int) (*managers.Change, error) {
	return p.command(fmt.Sprint("roll ", model, " back to ", revision), func() (*managers.Change, error) {
		return p.Rollback(ctx, model, node.RollbackOptions{Revision: revision})
	})
}

func (p *process) stopModel(ctx context.Context, model string) error {
	_, err := p.command("stop "+model, func() (*managers.Change, error) { return p.Stop(ctx, model) })
	return err
}

const keepsakeAgent = `<agent name="keepsake" class="keepsake" period="100" exclusive="true"/>`

func hoursModel() *node.Submission {
	return submission("hours", counter, tallyOf("first", "count", "value", 0), tallyOf("second", "first", "last", 0), keepsakeAgent)
}

// began waits for the keepsake of a model to run, and returns its value.
func (c *cluster) began() (began float64) {
	const model = "hours"
	c.await("progress", func() error {
		got, err := c.values(model, "keepsake")
		if began = got["began"]; err == nil && began == 0 {
			err = fmt.Errorf("the keepsake of %s has no value", model)
		}
		return err
	})
	return began
}

// deployUndo checks that a rollback brings back all state, however often applies and stops have taken it away.
func deployUndo(c *cluster) workload {
	c.deploy(hoursModel())
	began := c.began()
	time.Sleep(3 * time.Second) // for checkpoints
	mistakes := []*node.Submission{
		submission("hours", `<agent name="keepsak" class="keepsake" period="100"/>`),
		submission("hours", `<agent name="keepsake" class="witness" period="100"/>`, `<agent name="first" class="witness" period="100"/>`),
	}
	// Warned says that a rollback has told, or may have told, of state that it could not bring back.
	warned := false
	goBack := func(ctx context.Context, p *process) error {
		change, err := p.rollBack(ctx, "hours", 1)
		if told := err != nil && strings.Contains(err.Error(), "set aside for") || err == nil && slices.ContainsFunc(change.Notes, isLoss); told && c.schedule.strikesOneAtATime() {
			c.failf("undo", "with one node lost, a rollback gives %+v, %v", change, err)
		} else if told || err != nil && !c.schedule.strikesOneAtATime() {
			warned = true
		}
		return err
	}
	command := func(ctx context.Context, p *process, random *rand.Rand) {
		switch choice := random.IntN(6); choice {
		case 0, 1:
			_, _ = p.command(fmt.Sprint("apply mistake ", choice), func() (*managers.Change, error) { return p.Apply(ctx, mistakes[choice]) })
		case 2:
			_ = p.stopModel(ctx, "hours")
		default:
			_ = goBack(ctx, p)
		}
	}
	return workload{
		clients: []client{command, mover("hours", "first", "second", "keepsake")},
		check: func() {
			p := c.first()
			if c.await("progress", func() error { return goBack(p.ctx, p) }); warned {
				return
			}
			if now := c.began(); now != began {
				c.failf("undo", "the keepsake has started afresh, %v after it first did", time.Duration(now-began))
			}
			c.checkSums("undo", "hours", "first", "second")
			c.checkNothingDropped("dropped", "hours")
		},
	}
}

func isLoss(note string) bool {
	return strings.Contains(note, "could not bring back") || strings.Contains(note, "no longer kept")
}

// mustRollBack fails unless a rollback brings back all state.
func (c *cluster) mustRollBack(p *process, model string, revision int) {
	if change, err := p.rollBack(p.ctx, model, revision); err != nil || slices.ContainsFunc(change.Notes, isLoss) {
		c.failf("undo", "the rollback gives %+v, %v", change, err)
	}
}

func (c *cluster) mustStop(p *process, model string) {
	if err := p.stopModel(p.ctx, model); err != nil {
		c.failf("undo", "%v", err)
	}
}

func TestStateThatIsSetAsideOutlastsItsNode(t *testing.T) {
	scenario(t, schedule{nodes: 3}, func(c *cluster) {
		a, b := c.first(), c.hosts[1]
		c.deploy(submission("hours", keepsakeAgent))
		a.move(a.ctx, "hours", "keepsake", b)
		began := c.began()
		time.Sleep(3 * time.Second)
		// The copy is on node c, where another agent then takes the name.
		b.kill()
		c.await("progress", func() error {
			_, err := a.Apply(a.ctx, submission("hours", `<agent name="keepsake" class="witness" period="100" container="c"/>`))
			return err
		})
		time.Sleep(3 * time.Second)
		c.mustStop(a, "hours")
		c.mustRollBack(a, "hours", 1)
		if now := c.began(); now != began {
			c.failf("undo", "the keepsake has started afresh")
		}
	})
}

func TestARollbackTellsOfStateThatIsOutOfReachAndCanBeRepeated(t *testing.T) {
	scenario(t, schedule{nodes: 3}, func(c *cluster) {
		a, b, copyHolder := c.first(), c.hosts[1], c.hosts[2]
		c.deploy(submission("hours", keepsakeAgent))
		a.move(a.ctx, "hours", "keepsake", b)
		c.deploy(submission("hours", strings.Replace(keepsakeAgent, `class="keepsake"`, `class="witness"`, 1)))
		c.deploy(submission("hours", keepsakeAgent)) // it begins on node b, so node a has never had it
		began := c.began()
		time.Sleep(3 * time.Second)
		c.mustStop(a, "hours")
		b.kill()
		copyHolder.kill()
		folder := copyHolder.drive.Mount()
		names, err := folder.List(dataDir)
		for _, name := range names {
			if strings.HasPrefix(name, "checkpoint") {
				err = errors.Join(err, folder.Remove(dataDir+"/"+name))
			}
		}
		if err != nil {
			c.failf("undo", "%v", err)
		}
		copyHolder.drive.Kill()
		copyHolder.start()
		time.Sleep(15 * time.Second)
		if change, err := a.rollBack(a.ctx, "hours", 0); err != nil || !slices.ContainsFunc(change.Notes, func(note string) bool {
			return strings.HasPrefix(note, "could not bring back the state of keepsake, because the nodes that may have it are out of reach")
		}) {
			c.failf("undo", "the rollback gives %+v, %v", change, err)
		}
		b.start()
		c.awaitWhole()
		c.mustRollBack(a, "hours", 3)
		if c.began() != began {
			c.failf("undo", "the keepsake has started afresh")
		}
	})
}

func TestStateThatIsSetAsideOutlastsOneLossAfterAnother(t *testing.T) {
	for name, meanwhile := range map[string]func(*cluster, *host){
		"replaced at once": func(*cluster, *host) {},
		"removed": func(c *cluster, lost *host) {
			c.await("progress", func() error {
				_, err := c.first().Command(c.first().ctx, managers.Request{Action: managers.Remove, Node: lost.name})
				return err
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, schedule{nodes: 3}, func(c *cluster) {
				a := c.first()
				c.deploy(submission("hours", keepsakeAgent))
				c.mustMove("hours", "keepsake", c.hosts[1])
				for _, class := range []string{"witness", "keepsake"} { // it begins anew, so node a has never had it
					c.deploy(submission("hours", strings.Replace(keepsakeAgent, `class="keepsake"`, fmt.Sprintf("class=%q", class), 1)))
				}
				began := c.began()
				time.Sleep(3 * time.Second)
				c.mustStop(a, "hours")
				for _, h := range c.hosts[1:] {
					h.kill()
					meanwhile(c, h)
					h.drive, h.raft = simdisk.New(), newRaftFiles()
					h.start()
					c.awaitWhole()
					c.awaitReady()
				}
				if c.mustRollBack(a, "hours", 0); c.began() != began {
					c.failf("undo", "the keepsake has started afresh")
				}
			})
		})
	}
}

func TestTheLiveNodesCopyWhatALostOneHadSetAside(t *testing.T) {
	scenario(t, schedule{nodes: 3}, func(c *cluster) {
		a, b := c.first(), c.hosts[1]
		c.deploy(submission("hours", `<agent name="only-on-b" class="keepsake" period="100" container="b"/>`))
		time.Sleep(3 * time.Second)
		c.mustStop(a, "hours")
		time.Sleep(20 * time.Second)
		holds := func() bool { return c.hosts[0].drive.Keeps(dataDir, []byte("agent/only-on-b")) }
		if holds() {
			c.failf("undo", "node a has a third copy")
		}
		b.kill()
		if time.Sleep(20 * time.Second); !holds() {
			c.failf("undo", "only node c has the state")
		}
	})
}

func TestAWitnessFindsTheStateForARollback(t *testing.T) {
	scenario(t, schedule{nodes: 3, witness: true}, func(c *cluster) {
		c.deploy(submission("hours", keepsakeAgent))
		began := c.began()
		c.mustStop(c.first(), "hours")
		if c.mustRollBack(c.hosts[2].running(), "hours", 0); c.began() != began {
			c.failf("undo", "the keepsake has started afresh")
		}
	})
}

func TestAnOutboxGoesWithItsSourceThroughRenamesAndStops(t *testing.T) {
	scenario(t, schedule{nodes: 3}, func(c *cluster) {
		a, w := c.first(), deployIntake(c)
		d, _ := a.Deployment("intake")
		for range 3 {
			time.Sleep(1300 * time.Millisecond)
			c.deploy(renamed(d, "intake"))
			time.Sleep(700 * time.Millisecond)
			c.mustStop(a, "intake")
			time.Sleep(time.Second)
			c.mustRollBack(a, "intake", 0)
			time.Sleep(500 * time.Millisecond)
			c.mustRollBack(a, "intake", 1)
		}
		w.check()
		c.checkNothingDropped("dropped", "intake")
	})
}
