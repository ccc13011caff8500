package simulation

import (
	"testing"
	"time"
)

func TestAReaderInAnotherModelLosesNoSampleInARestart(t *testing.T) {
	scenario(t, schedule{seed: 13, nodes: 3}, func(c *cluster) {
		c.deploy(submission("plant", `<agent name="intake" class="intake" container="a"/>`))
		c.deploy(submission("office", `<agent name="census" class="expr" container="b">
		  <input name="plant/intake" attribute="n" as="n"/>
		  <input name="census" attribute="last" as="before"/><input name="census" attribute="skips" as="k"/>
		  <parameter name="last">1.0 * n</parameter><parameter name="skips">before > 0 and n != before + 1 ? k + 1.0 : k</parameter>
		</agent>`))
		time.Sleep(3300 * time.Millisecond)
		c.hosts[1].kill() // so the producer's checkpoint is ahead of the reader's
		time.Sleep(2 * time.Second)
		for _, h := range c.hosts {
			h.kill()
		}
		c.hosts[0].start()
		c.hosts[2].start()
		time.Sleep(8 * time.Second)
		c.hosts[1].start()
		sent := c.broker.sent()
		time.Sleep(8 * time.Second)
		if got, err := c.values("office", "census"); got["last"] < float64(2*sent) || got["skips"] > 0 {
			c.failf("models", "after %d samples, the reader has %v: %v", 2*sent, got, err)
		}
	})
}
