package simulation

import (
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/trend"
)

func TestSamplesThatWaitThroughAPowerCutLeaveItAGap(t *testing.T) {
	scenario(t, schedule{seed: 15, nodes: 3}, func(c *cluster) {
		c.deploy(submission("m", counter,
			`<agent name="x" class="expr" container="b"><input name="count"/><parameter name="value">count</parameter></agent>`))
		time.Sleep(10 * time.Second)
		c.hosts[1].kill()
		time.Sleep(8 * time.Second)
		for _, h := range c.hosts {
			h.kill()
		}
		const off = 5 * time.Minute
		time.Sleep(off)
		for _, h := range c.hosts {
			h.start()
		}
		time.Sleep(15 * time.Second)
		p := c.first()
		got, err := p.Trend(p.ctx, trend.Question{Model: "m", Agent: "x", Since: "330s"})
		if err != nil {
			c.failf("history", "%v", err)
		} else if last := len(got.Gaps) - 1; last < 0 || (got.Gaps[last].To.Sub(got.Gaps[last].From)-off).Abs() > 5*time.Second {
			c.failf("history", "the cluster was off for %v, and the gaps are %v", off, got.Gaps)
		}
	})
}
