package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

const reelRows, reelInterval = 50, 100 * time.Millisecond

// A reel is a finite source.
type reel struct {
	Value agents.Out[float64] `output:"value"`
	Rows  int64               `state:"rows"`

	env agents.Env
}

func (r *reel) Start(env agents.Env) error {
	r.env = env
	env.WakeAt(time.Duration(r.Rows) * reelInterval)
	return nil
}

func (r *reel) Step(agents.Tick) error {
	r.Rows++
	r.Value.Set(float64(r.Rows))
	if r.Rows == reelRows {
		r.env.Finish()
	} else {
		r.env.WakeAt(time.Duration(r.Rows) * reelInterval)
	}
	return nil
}

func TestARunThatEndsDuringAFailoverIsFinishedElsewhere(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		victim     string
		leaderless time.Duration
	}{"its last agent": {"last", 0}, "one in between, slowly": {"middle", 8 * time.Second}} {
		victim, leaderless := c.victim, c.leaderless
		t.Run(name, func(t *testing.T) {
			scenario(t, schedule{seed: 14, nodes: 3}, func(c *cluster) {
				c.deploy(submission("m", `<agent name="file" class="reel" container="a"/>`, tallyOf("middle", "file", "value", 0), tallyOf("last", "middle", "last", 0)))
				p, end := c.first(), time.Now().Add(reelRows*reelInterval)
				p.move(p.ctx, "m", "middle", c.hosts[0])
				p.move(p.ctx, "m", "last", c.hosts[0])
				p.move(p.ctx, "m", victim, c.hosts[1])
				time.Sleep(time.Until(end) - 4*reelInterval)
				c.hosts[1].kill()
				if leaderless > 0 {
					c.hosts[2].kill()
					time.Sleep(leaderless)
					c.hosts[2].start()
				}
				c.await("end", func() error {
					s, err := p.StatusOf(p.ctx, "m", "")
					if err == nil && (!s.Models[0].Ended || s.Models[0].Error != "") {
						return fmt.Errorf("the status is %+v", s.Models)
					}
					return err
				})
				if got, err := c.values("m", "last"); got["samples"] != reelRows {
					c.failf("end", "of %d rows, the last agent has had %v: %v", reelRows, got["samples"], err)
				}
			})
		})
	}
}
