package clustertest

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/platformtest"
)

var (
	chaosSeed  = flag.Uint64("chaos.seed", 1, "chooses the chaos run's faults and commands")
	chaosTime  = flag.Duration("chaos.time", 20*time.Second, "how long the chaos run goes on making faults")
	chaosNodes = flag.Int("chaos.nodes", 3, "the chaos run's number of nodes: 3 or 5")
)

// A fault begins on a node, and returns what ends it.
type fault struct {
	name  string
	begin func(*node) (end func())
}

var faults = []fault{
	{"kill", func(n *node) func() { n.kill(); return func() { n.start() } }},
	{"restart", func(n *node) func() { n.kill(); n.start(); return func() {} }},
	{"pause", (*node).pause},
	{"partition", func(n *node) func() { n.cutOff(); return n.reconnect }},
}

// TestChaos makes nodes fail while clients move and update agents. For a long run:
//
//	go test ./platform/clustertest -run TestChaos -v -timeout 0 -chaos.time 30m -chaos.nodes 5 -chaos.seed 7
func TestChaos(t *testing.T) {
	if *chaosNodes != 3 && *chaosNodes != 5 {
		t.Fatal("-chaos.nodes must be 3 or 5")
	}
	cl := inNamespaces(t, *chaosNodes)
	a := cl.nodes[0]
	sums := []string{"m/first", "m/second", "m/third"}
	a.apply(counter(a), sum("first", "count", "value"), pluginSum("second", "first", "last"), withNumber(sum("third", "second", "last"), 0))
	registers := []*register{newRegister(cl, "lamp", false), newRegister(cl, "valve", true)}
	movable := slices.Concat(sums, []string{registers[0].target, registers[1].target})

	var clients []func(*rand.Rand, *node)
	for _, r := range registers {
		clients = append(clients, r.command, r.command)
	}
	// What becomes of these commands does not matter: the sums must be exact either way.
	clients = append(clients, func(random *rand.Rand, n *node) {
		_, _ = n.try("move", pick(random, movable), pick(random, cl.nodes).name)
	}, func(random *rand.Rand, n *node) {
		_, _ = n.try("set", "m/third", fmt.Sprint("number=", random.IntN(1000)))
	})
	stop := cl.runClients(clients)
	cl.makeFaults()
	stop()

	cl.awaitWhole()
	for _, r := range registers {
		r.check()
	}
	cl.wantNoOverlap("valve")
	cl.wantAccounted(sums)
	cl.wantAgreement(movable)
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// runClients repeats each command, on nodes of its choice, until stop is called.
func (c *cluster) runClients(commands []func(*rand.Rand, *node)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for i, command := range commands {
		random := rand.New(rand.NewPCG(*chaosSeed, uint64(i+1)))
		running.Go(func() {
			for ctx.Err() == nil {
				command(random, pick(random, c.nodes))
				time.Sleep(time.Duration(100+random.IntN(400)) * time.Millisecond)
			}
		})
	}
	stop = func() { cancel(); running.Wait() }
	c.t.Cleanup(stop)
	return stop
}

// makeFaults goes through the faults in random orders, each time on as many nodes as the cluster can
// lose. Node a is never killed, because its counter would go back to its checkpoint.
func (c *cluster) makeFaults() {
	random := rand.New(rand.NewPCG(*chaosSeed, 0))
	var deck []int
	for began, round := time.Now(), 0; round < len(faults) || time.Since(began) < *chaosTime; round++ {
		var ends []func()
		victims := slices.Clone(c.nodes)
		for range 1 + random.IntN(len(c.nodes)/2) {
			if len(deck) == 0 {
				deck = random.Perm(len(faults))
			}
			f, n := faults[deck[0]], pick(random, victims)
			for n == c.nodes[0] && (f.name == "kill" || f.name == "restart") {
				n = pick(random, victims)
			}
			deck, victims = deck[1:], slices.DeleteFunc(victims, func(v *node) bool { return v == n })
			c.t.Logf("%s: %s node %s", time.Now().Format("15:04:05.000"), f.name, n.name)
			ends = append(ends, f.begin(n))
		}
		time.Sleep(time.Duration(300+random.IntN(4000)) * time.Millisecond)
		for _, end := range ends {
			end()
		}
		c.t.Logf("%s: mended", time.Now().Format("15:04:05.000"))
		c.awaitWhole()
	}
}

// wantAccounted checks that each of a chain of sums is exact, or lacks just what the chain has dropped.
func (c *cluster) wantAccounted(chain []string) {
	a := c.nodes[0]
	goal, dropped := a.count()+20, 0.0
	for _, target := range chain {
		got := a.awaitValue(target, "last", atLeast(goal))
		status := a.status().Agent(target)
		dropped += float64(status.Dropped)
		if last := got["last"].Float(); got["samples"].Float()+dropped != last || dropped == 0 && got["sum"].Float() != last*(last+1)/2 {
			c.t.Errorf("of the samples 1 to %v, %s has had %v, with the sum %v: %+v", last, target, got["samples"], got["sum"], status)
		}
	}
}

// wantAgreement checks that all nodes come to name the same owner and epoch for each agent.
func (c *cluster) wantAgreement(targets []string) {
	for _, n := range c.nodes[1:] {
		n.awaitStatus("the same owners as on node a", func(s platformtest.Status) bool {
			first := c.nodes[0].status()
			return !slices.ContainsFunc(targets, func(target string) bool {
				x, y := first.Agent(target), s.Agent(target)
				return x.Node == "" || x.Node != y.Node || x.Epoch != y.Epoch
			})
		})
	}
}
