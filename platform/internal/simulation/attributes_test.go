package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/simulation/simnet"
)

func TestNewAttributesCostAReaderThatHearsOfThemLateNoSample(t *testing.T) {
	scenario(t, schedule{seed: 15, nodes: 3}, func(c *cluster) {
		leader := c.leader()
		var others []*host
		for _, h := range c.hosts {
			if h != leader {
				others = append(others, h)
			}
		}
		producer, reader := others[0], others[1]
		tally := func(source string) string {
			return fmt.Sprintf(`<agent name="sum" class="tally" container=%q><input name=%q attribute="value" as="n"/></agent>`, reader.name, source)
		}
		deploy := func(edition int) {
			p := leader.running()
			if _, err := p.Apply(p.ctx, submission("m", tally("count"), fmt.Sprintf(`<agent name="count" class="expr" period="10" container=%q>
			  <input name="count" attribute="value" as="n"/><parameter name="extra%d">1</parameter><parameter name="value">n + 1</parameter></agent>`, producer.name, edition))); err != nil {
				c.failf("deploy", "%v", err)
			}
			time.Sleep(2 * time.Second)
		}
		deploy(0)
		c.deploy(submission("office", tally("m/count")))
		c.network.SetLink(leader.addr.Addr(), reader.addr.Addr(), simnet.Link{Delay: 100 * time.Millisecond})
		for edition := 1; edition <= 3; edition++ {
			deploy(edition)
		}
		if got, err := c.values("m", "sum"); got["last"] < 700 || got["samples"] != got["last"] {
			c.failf("attributes", "the reader has %v: %v", got, err)
		}
		c.checkNothingDropped("attributes", "m")
		c.checkNothingDropped("attributes", "office")
	})
}
