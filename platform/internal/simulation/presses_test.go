package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// deployPresses checks that a button's reader gets each confirmed press once, and no press that was refused.
func deployPresses(c *cluster) workload {
	c.deploy(submission("panel",
		`<agent name="button" class="button"><parameter name="pulse">300ms</parameter></agent>`,
		`<agent name="presses" class="expr"><input name="button" as="x"/><input name="presses" as="n"/><parameter name="value">x ? n + 1.0 : n</parameter></agent>`))
	var confirmed, unsure float64
	press := func(ctx context.Context, p *process, _ *rand.Rand) {
		_, err := p.command("press", func() (*managers.Change, error) { return p.Press(ctx, node.Target{Model: "panel", Agent: "button"}) })
		if err == nil {
			confirmed++
		} else if !strings.Contains(err.Error(), "nothing has changed") {
			unsure++
		}
	}
	return workload{
		clients: []client{press, mover("panel", "button", "presses")},
		check: func() {
			time.Sleep(time.Second)
			c.await("presses", func() error {
				got, err := c.values("panel", "presses")
				if n := got["value"]; err == nil && (n < confirmed || n > confirmed+unsure) {
					err = fmt.Errorf("%v presses were confirmed and %v unsure, but %v have arrived", confirmed, unsure, n)
				}
				return err
			})
		},
	}
}

func TestAForceEndsOnTimeForTheSamplesThatHaveWaitedThroughAGap(t *testing.T) {
	scenario(t, schedule{seed: 12, nodes: 3}, func(c *cluster) {
		c.deploy(submission("m", counter,
			`<agent name="x" class="expr" container="b"><input name="count"/><parameter name="value">count</parameter></agent>`,
			`<agent name="forced" class="expr" container="a"><input name="x"/><input name="forced" as="n"/><parameter name="value">x == -1 ? n + 1.0 : n</parameter></agent>`))
		p, b := c.first(), c.hosts[1]
		time.Sleep(time.Second)
		if _, err := p.Force(p.ctx, node.Target{Model: "m", Agent: "x"}, node.Forcing{Values: map[string]*string{"value": new("-1")}}, 4*time.Second); err != nil {
			c.failf("forces", "%v", err)
		}
		b.kill()
		time.Sleep(12 * time.Second)
		b.start()
		time.Sleep(10 * time.Second)
		if got, err := c.values("m", "forced"); got["value"] < 20 || got["value"] > 22 {
			c.failf("forces", "a force of 20 periods has held for %v samples: %v", got["value"], err)
		}
	})
}

func TestAReaderWithAPeriodSeesEachPressOfAFailover(t *testing.T) {
	t.Parallel()
	for name, lost := range map[string][]string{"the button": {"button"}, "the reader": {"edges"}, "both": {"button", "edges"}} {
		t.Run(name, func(t *testing.T) {
			scenario(t, schedule{seed: 11, nodes: 3}, func(c *cluster) {
				c.deploy(submission("panel",
					`<agent name="button" class="button"><parameter name="pulse">200ms</parameter></agent>`,
					`<agent name="edges" class="expr" period="100"><input name="button" as="x"/>
					  <input name="edges" attribute="was" as="before"/><input name="edges" attribute="value" as="n"/>
					  <parameter name="was">x ? 1.0 : 0.0</parameter><parameter name="value">x and before == 0 ? n + 1.0 : n</parameter></agent>`))
				p, victim := c.first(), c.hosts[1]
				for _, agent := range []string{"button", "edges"} {
					p.move(p.ctx, "panel", agent, c.hosts[0])
				}
				for _, agent := range lost {
					p.move(p.ctx, "panel", agent, victim)
				}
				time.Sleep(2 * time.Second)
				const presses = 5
				for range presses {
					if _, err := p.Press(p.ctx, node.Target{Model: "panel", Agent: "button"}); err != nil {
						c.failf("presses", "%v", err)
					}
				}
				victim.kill()
				time.Sleep(10 * time.Second)
				if got, err := c.values("panel", "edges"); got["value"] != presses {
					c.failf("presses", "of %d presses, the reader has seen %v: %v", presses, got["value"], err)
				}
			})
		})
	}
}
