package simulation

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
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
		read := func(source string) string {
			return fmt.Sprintf(`<agent name="sum" class="tally" container=%q><input name=%q attribute="value" as="n"/></agent>`, reader.name, source)
		}
		edition := func(n int) *node.Submission {
			return submission("m", read("count"), fmt.Sprintf(`<agent name="count" class="expr" period="10" container=%q>
			  <input name="count" attribute="value" as="n"/><parameter name="extra%d">1.0</parameter><parameter name="value">n + 1</parameter></agent>`, producer.name, n))
		}
		c.deploy(edition(0))
		c.deploy(submission("office", read("m/count")))
		p := leader.running()
		for _, editions := range [][]int{{1}, {2, 1}, {3, 4}} { // one change, one that is taken back, and two
			time.Sleep(3 * time.Second)
			c.network.SetLink(leader.addr.Addr(), reader.addr.Addr(), simnet.Link{Cut: true})
			for _, n := range editions {
				ctx, cancel := context.WithTimeout(p.ctx, commandTime)
				_, _ = p.command(fmt.Sprint("apply edition ", n), func() (*managers.Change, error) { return p.Apply(ctx, edition(n)) }) // it waits for the reader's node
				cancel()
				time.Sleep(400 * time.Millisecond)
				if got, err := c.values("m", "count"); got[fmt.Sprint("extra", n)] != 1 {
					c.failf("attributes", "edition %d has not reached the producer, which has %v: %v", n, got, err)
				}
			}
			c.network.SetLink(leader.addr.Addr(), reader.addr.Addr(), simnet.Link{})
		}
		time.Sleep(8 * time.Second)
		if got, err := c.values("m", "sum"); got["last"] < 1000 || got["samples"] != got["last"] {
			c.failf("attributes", "the reader has %v: %v", got, err)
		}
		c.checkNothingDropped("attributes", "m")
		c.checkNothingDropped("attributes", "office")
	})
}
