package simulation

import (
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// An intake makes two samples of each of the broker's messages, so that it writes 1, 2, 3 and so on.
type intake struct {
	Out agents.Out[int64] `output:"n"`
	// Second is the sample that it has yet to write, or zero.
	Second int64 `state:"second"`

	process *process
	env     agents.Env
	inbox   agents.Inbox
}

func (in *intake) Start(env agents.Env) (err error) {
	in.env = env
	in.inbox, err = agents.OpenInbox(env, subscription{in.process}, agents.InboxOptions{Durable: true, Sole: true})
	return err
}

func (in *intake) Step(agents.Tick) error {
	if in.Second != 0 {
		in.Out.Set(in.Second)
		in.Second = 0
	} else if p, ok := in.inbox.Take(); ok {
		var message int64
		if _, err := fmt.Sscanf(string(p.Data), messageFormat, &message); err != nil {
			return err
		}
		in.Second = 2 * message
		in.Out.Set(in.Second - 1)
		in.env.Wake()
	}
	return nil
}

// A census passes on an intake's samples. It says up to which it has had them all, and how many have come twice.
type census struct {
	N           agents.In[int64]    `input:"n"`
	Out         agents.Out[int64]   `output:"n"`
	OutWhole    agents.Out[float64] `output:"whole"`
	OutResent   agents.Out[float64] `output:"resent"`
	OutRepeated agents.Out[float64] `output:"repeated"`

	Whole int64 `state:"whole"`
	// Ahead holds the samples that it has had beyond a gap.
	Ahead []int64 `state:"ahead"`
	// Resent counts the repeats of messages that the broker has sent twice, and Repeated all others.
	Resent   float64 `state:"resent"`
	Repeated float64 `state:"repeated"`

	process *process
}

func (c *census) Step(agents.Tick) error {
	switch n := c.N.Get(); {
	case !c.N.Fresh():
		return nil
	case n > c.Whole && !slices.Contains(c.Ahead, n):
		c.Ahead = append(c.Ahead, n)
	case c.process.host.cluster.broker.hasResent(uint64(n+1) / 2):
		c.Resent++
	default:
		c.Repeated++
	}
	for slices.Contains(c.Ahead, c.Whole+1) {
		c.Whole++
	}
	c.Ahead = slices.DeleteFunc(c.Ahead, func(n int64) bool { return n <= c.Whole })
	c.Out.Set(c.N.Get())
	c.OutWhole.Set(float64(c.Whole))
	c.OutResent.Set(c.Resent)
	c.OutRepeated.Set(c.Repeated)
	return nil
}

// deployIntake checks that a source's readers get each message: one that moves, the reader of that, and one that is
// pinned to each node. They get it exactly once, unless the successor can have missed both copies of the outbox.
func deployIntake(c *cluster) workload {
	readers := []string{"near", "far"}
	elements := []string{`<agent name="intake" class="intake"/>`,
		`<agent name="near" class="census"><input name="intake" attribute="n" as="n"/></agent>`,
		`<agent name="far" class="census"><input name="near" attribute="n" as="n"/></agent>`}
	for _, h := range c.machines() {
		readers = append(readers, "on_"+h.name)
		elements = append(elements, fmt.Sprintf(`<agent name="on_%s" class="census" container=%[1]q><input name="intake" attribute="n" as="n"/></agent>`, h.name))
	}
	c.deploy(submission("intake", elements...))
	return workload{
		clients: []client{mover("intake", "intake", "intake", "near", "far"), renamer("intake", "intake")},
		check: func() {
			sent := c.broker.sent()
			for _, name := range readers {
				var got map[string]float64
				c.await("messages", func() (err error) {
					if got, err = c.values("intake", name); err == nil && got["whole"] < float64(2*sent) {
						err = fmt.Errorf("sample %v of %d has not reached %s", got["whole"]+1, 2*sent, name)
					}
					return err
				})
				if got["repeated"]+got["resent"] > 0 && c.schedule.strikesOneAtATime() {
					c.failf("messages", "%s has had %v samples twice that the broker had sent again, and %v others", name, got["resent"], got["repeated"])
				}
			}
		},
	}
}
