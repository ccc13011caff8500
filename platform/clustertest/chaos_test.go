package clustertest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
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
	// deadly faults spare node a, so that it shows what leaks, and its counter never goes back.
	deadly bool
}

var nodeFaults = []fault{
	{"kill", func(n *node) func() { n.kill(); return func() { n.start() } }, true},
	{"restart", func(n *node) func() { n.kill(); n.start(); return func() {} }, true},
	{"kill the plugin of", func(n *node) func() { n.killPlugins(); return func() {} }, true},
	{"pause", (*node).pause, false},
	{"cut off", func(n *node) func() { n.cutOff(); return n.reconnect }, false},
}

// faults need a cluster that has mounted its disks.
var faults = slices.Concat(nodeFaults, []fault{
	{"leave only the device to", func(n *node) func() { n.cutOffFromNodes(); return n.reconnect }, false},
	{"fill the disk of", (*node).fillDisk, false},
	{"stall the disk of", (*node).stallDisk, false},
})

// TestChaos makes nodes fail while readings flow, and clients move and update agents. A run of a
// minute or more has a dashboard open. For a long one, which leaves its logs in DIR/_artifacts:
//
//	go test ./platform/clustertest -run TestChaos -v -timeout 0 -artifacts -outputdir DIR -chaos.time 30m -chaos.nodes 5 -chaos.seed 7
//
// With -chaos.soak, it also runs a [soak].
func TestChaos(t *testing.T) {
	if *chaosNodes != 3 && *chaosNodes != 5 {
		t.Fatal("-chaos.nodes must be 3 or 5")
	}
	cl := newCluster(t, *chaosNodes)
	cl.sh.Logs, cl.ownFiles = t.ArtifactDir(), true
	if *chaosSoak {
		forbidSkipping(t)
		cl.nodeFlags = []string{"--history", soakHistory}
	}
	cl.makeNetwork()
	cl.mountDisks()
	defer cl.leaveEvidence()
	cl.form()
	p, a := newPlant(cl), cl.nodes[0]
	cl.share(p.broker.Address)
	var site *soak
	if *chaosSoak {
		site = cl.newSoak()
	}
	plc, logs := newDevice(cl), cl.watchLogs()
	a.deploy("m", append(summing(a), csvLogger("count", "value"), pinned(demand, a), pump("demand", ""))...)
	lines := []*line{p.newLine("roaming", nil), p.newLine("resident", a)}
	registers := []*register{newRegister(cl, "lamp", false), newRegister(cl, "valve", true)}
	movable := slices.Concat(sums, []string{
		"m/deal", "m/each", "m/each#0", "m/each#1", "m/work", "m/rover", "m/log", "m/pump",
		"roaming/in", "roaming/each", "roaming/task", "roaming/out", registers[0].target, registers[1].target,
	})
	if *chaosTime >= time.Minute || *chaosSoak {
		defer func(d *dashboard) {
			if !t.Failed() {
				d.check()
			}
		}(a.openDashboard())
	}

	// What becomes of moves and updates does not matter: the promises must hold either way.
	clients := []func(*rand.Rand, *node){
		registers[0].command, registers[0].command, registers[1].command, registers[1].command,
		func(random *rand.Rand, n *node) {
			_, _ = n.try("move", pick(random, movable), pick(random, cl.nodes).name)
		},
		func(random *rand.Rand, n *node) { // the sinks move more often than the rest
			_, _ = n.try("move", pick(random, []string{"m/log", "m/pump"}), pick(random, cl.nodes).name)
			time.Sleep(time.Second)
		},
		func(random *rand.Rand, n *node) {
			_, _ = n.try("set", "m/third", fmt.Sprint("number=", random.IntN(1000)))
		},
		func(*rand.Rand, *node) { p.send(15) },
	}
	if site != nil {
		clients = append(clients, site.command)
	}
	stop := cl.runClients(clients...)
	vitals, checkRover := cl.newVitals(), a.followRover()
	defer vitals.check()
	cl.makeFaults(func() {
		vitals.sample()
		checkRover()
		for _, target := range sums {
			a.wantExactFrom(target, 0)
		}
		if site != nil {
			site.mended()
		}
	})
	stop()

	cl.awaitWhole()
	for _, r := range registers {
		r.check()
	}
	cl.wantNoOverlap("valve")
	a.wantExact(sums...)
	logs.check(int(a.count()))
	plc.checkWithLastDemand(a)
	for _, l := range lines {
		l.check(p.sent)
	}
	if site != nil {
		site.check()
		site.replay()
	}
	a.wantNothingDropped()
	cl.wantAgreement(movable)
	a.awaitStatus("an end of all warnings", func(s platformtest.Status) bool { return len(s.Warnings) == 0 })
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// runClients repeats each command, on nodes of its choice, until stop is called.
func (c *cluster) runClients(commands ...func(*rand.Rand, *node)) (stop func()) {
	var stops []func()
	for i, command := range commands {
		random := rand.New(rand.NewPCG(*chaosSeed, uint64(i+1)))
		stops = append(stops, c.repeat(100*time.Millisecond, func() {
			command(random, pick(random, c.nodes))
			time.Sleep(time.Duration(random.IntN(1000)) * time.Millisecond)
		}))
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

// makeFaults goes through the faults in random orders, each time on as many nodes as the cluster can
// lose. It calls mended whenever the cluster is whole again.
func (c *cluster) makeFaults(mended func()) {
	random := rand.New(rand.NewPCG(*chaosSeed, 0))
	var deck []int
	for began, round := time.Now(), 0; (round < len(faults) || time.Since(began) < *chaosTime) && !c.t.Failed(); round++ {
		var ends []func()
		victims := slices.Clone(c.nodes)
		for range 1 + random.IntN(len(c.nodes)/2) {
			if len(deck) == 0 {
				deck = random.Perm(len(faults))
			}
			f, n := faults[deck[0]], pick(random, victims)
			for n == c.nodes[0] && f.deadly {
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
		mended()
	}
}

func (n *node) killPlugins() {
	for _, id := range n.plugins() {
		if process, err := os.FindProcess(id); err == nil {
			_ = process.Kill() // it may have ended already
		}
	}
}

// followRover returns a check that the clocked agent m/rover, whose node does get killed, has gone
// back no further than to a checkpoint. Two rounds of faults may pass without one.
func (n *node) followRover() func() {
	var seen []float64
	return func() {
		now := n.awaitValue("m/rover", "value", present)["value"].Float()
		if seen = append(seen, now); len(seen) > 3 && now < seen[len(seen)-4] {
			n.c.t.Errorf("m/rover has lost its state, and counted %v", seen[len(seen)-4:])
		}
	}
}

// leaveEvidence adds each node's status and goroutines to the logs, if the test has failed.
func (c *cluster) leaveEvidence() {
	if !c.t.Failed() {
		return
	}
	for _, n := range c.nodes {
		status, _ := n.try("status")
		log, _ := os.ReadFile(n.logFile())
		c.t.Logf("the log of node %s ends:\n%s", n.name, log[max(len(log)-4096, 0):])
		c.must(os.WriteFile(filepath.Join(c.sh.Logs, n.name+".status.json"), status, 0o600))
	}
	for _, n := range c.nodes {
		if n.process != nil && !n.process.Exited() {
			n.process.Signal(syscall.SIGQUIT)
		}
	}
	time.Sleep(time.Second) // for the stacks, and no longer, since a node may be paused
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
