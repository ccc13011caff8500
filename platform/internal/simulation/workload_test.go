package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// A workload is a model that runs during the faults, with the promises that are made for it.
type workload struct {
	clients []client
	// check is called once the cluster is whole again, and the clients have stopped.
	check func()
	// movesDates says that its check must come last, since a history has two samples for each time that it repeats.
	movesDates bool
}

// A client gives one command to a node. It is called again and again, by one goroutine.
type client func(ctx context.Context, p *process, random *rand.Rand)

// workloads each deploy their model on a cluster that has just formed. A schedule runs one or two of them.
var workloads = map[string]func(*cluster) workload{
	"sums": deploySums, "together": deployTogether, "join": deployJoin,
	"register": deployRegister, "calendar": deployCalendar, "intake": deployIntake, "plugins": deployPlugins,
	"renames": deployRenames, "undo": deployUndo,
}

const (
	// commandTime is how long a client waits for an answer, and thinkTime the longest pause before its next command.
	commandTime = 10 * time.Second
	thinkTime   = 3 * time.Second
)

// runClients has each client give commands to nodes of its choice, until stop is called.
func (c *cluster) runClients(running []workload) (stop func()) {
	stopped := make(chan struct{})
	var clients sync.WaitGroup
	for _, w := range running {
		for _, command := range w.clients {
			random := c.newRandom()
			clients.Go(func() {
				for {
					select {
					case <-time.After(upTo(random, thinkTime)):
					case <-stopped:
						return
					}
					if p := pick(random, c.hosts).running(); p != nil {
						ctx, cancel := context.WithTimeout(p.ctx, commandTime)
						command(ctx, p, random)
						cancel()
					}
				}
			})
		}
	}
	return func() {
		close(stopped)
		clients.Wait()
	}
}

// command records a command and its outcome. An answer from a process that has been killed does not count.
func (p *process) command(what string, give func() (*managers.Change, error)) (*managers.Change, error) {
	c := p.host.cluster
	c.notef("%s is asked to %s", p.name, what)
	select {
	case c.commanded <- struct{}{}:
	default:
	}
	change, err := give()
	if p.dead() {
		err = managers.Unavailable.Errorf("it was killed")
	}
	c.notef("%s has answered %s: %v", p.name, what, err)
	return change, err
}

// awaitCommand returns as the next command begins, or once it is clear that no client gives any.
func (c *cluster) awaitCommand() {
	select {
	case <-c.commanded:
	case <-time.After(thinkTime):
	}
}

func submission(model string, agents ...string) *node.Submission {
	text := fmt.Sprintf("<model name=%q>%s</model>", model, strings.Join(agents, "\n"))
	return &node.Submission{Path: "model.xml", Files: map[string][]byte{"model.xml": []byte(text)}}
}

func (c *cluster) deploy(s *node.Submission) {
	p := c.first()
	if _, err := p.Apply(p.ctx, s); err != nil {
		c.failf("deploy", "%v", err)
	}
}

// mover returns a client that moves agents of a model. The promises hold whatever becomes of a move.
func mover(model string, agents ...string) client {
	return func(ctx context.Context, p *process, random *rand.Rand) {
		p.move(ctx, model, pick(random, agents), pick(random, p.host.cluster.hosts))
	}
}

func (p *process) move(ctx context.Context, model, agent string, to *host) {
	_, _ = p.command(fmt.Sprintf("move %s/%s to %s", model, agent, to.name), func() (*managers.Change, error) {
		return p.Command(ctx, managers.Request{Action: managers.Move, Model: model, Agent: agent, Node: to.name})
	})
}

// values returns the attributes of an agent that are numbers.
func (c *cluster) values(model, agent string) (map[string]float64, error) {
	p := c.first()
	readings, err := p.Get(p.ctx, model, agent)
	values := map[string]float64{}
	for _, r := range readings {
		values[r.Attribute] = r.Value.Float
	}
	return values, err
}

// checkNothingDropped checks the counters of a model's agents, unless its counter may have gone back.
func (c *cluster) checkNothingDropped(invariant, model string) {
	if !c.schedule.sparesFirst {
		return
	}
	p := c.first()
	for _, m := range p.Status(p.ctx).Models {
		for _, a := range m.Agents {
			if m.Name == model && a.Dropped+a.Skipped > 0 {
				c.failf(invariant, "%s/%s has dropped %d samples and skipped %d", model, a.Name, a.Dropped, a.Skipped)
			}
		}
	}
}
