package clustertest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/mosquittotest"
	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

var kills = flag.Int("outbox.kills", 0, "how often to kill a random node while readings flow")

// A plant is a broker to which readings are published, numbered from 0, and from which they are read
// again as results.
type plant struct {
	*cluster
	broker  *mosquittotest.Broker
	results *mosquittotest.Subscriber
	sent    int
}

func newPlant(c *cluster) *plant {
	broker := mosquittotest.Start(c.t)
	return &plant{cluster: c, broker: broker, results: broker.Subscribe("out")}
}

func (p *plant) subscriber() string {
	return fmt.Sprintf(`<agent name="in" class="mqtt.subscribe">
	  <parameter name="broker">%s</parameter><parameter name="topic">in</parameter>
	  <parameter name="fields">id:int n:int</parameter><parameter name="qos">1</parameter>
	</agent>`, p.broker.Address)
}

func publisher(broker *mosquittotest.Broker, source, attribute string) string {
	return fmt.Sprintf(`<agent name="out" class="mqtt.publish"><input name=%q attribute=%q as="n"/>
	  <parameter name="broker">%s</parameter><parameter name="topic">out</parameter><parameter name="qos">1</parameter>
	</agent>`, source, attribute, broker.Address)
}

// send returns once the broker has n more readings.
func (p *plant) send(n int) {
	var readings []string
	for ; len(readings) < n; p.sent++ {
		readings = append(readings, fmt.Sprintf(`{"id":%d,"n":%d}`, keyOf(p.sent), p.sent))
	}
	p.broker.Publish("in", readings...)
}

// received returns the numbers that a [publisher] has sent so far, in the order of their coming.
func (p *plant) received() (numbers []int) {
	p.t.Helper()
	for _, line := range p.results.Await(0) {
		n, err := strconv.Atoi(strings.Trim(line, `out {"n:}`))
		p.must(err)
		numbers = append(numbers, n)
	}
	return numbers
}

// awaitAll waits for a result of every reading, and returns the results in the order of their coming.
func (p *plant) awaitAll(asked *node) (results []int) {
	p.t.Helper()
	p.await("all readings", func() error {
		results = p.received()
		seen := make([]bool, p.sent)
		for _, n := range results {
			seen[n] = true
		}
		if first := slices.Index(seen, false); first >= 0 {
			status, _ := asked.try("status")
			return fmt.Errorf("%d results, and none yet of reading %d: %s", len(results), first, status)
		}
		return nil
	})
	return results
}

// wantInOrder allows for repeats.
func (p *plant) wantInOrder(results []int) {
	p.t.Helper()
	next := 0
	for _, n := range results {
		if n > next {
			p.t.Fatalf("reading %d has come before reading %d", n, next)
		}
		next = max(next, n+1)
	}
}

// outboxBytes returns the size of all outboxes in a data folder.
func (c *cluster) outboxBytes(dataDir string) (size int64) {
	files, err := filepath.Glob(c.sh.Path(dataDir + "/outbox/*.log"))
	c.must(err)
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			size += info.Size()
		}
	}
	return size
}

// awaitStored waits until so many nodes have outboxes of at least a size, and the others have less.
func (c *cluster) awaitStored(nodes int, size int64) {
	c.t.Helper()
	c.await("the outboxes", func() error {
		var sizes []int64
		for _, n := range c.nodes {
			sizes = append(sizes, c.outboxBytes(n.name))
		}
		if large := slices.DeleteFunc(slices.Clone(sizes), func(s int64) bool { return s < size }); len(large) != nodes {
			return fmt.Errorf("they have %v bytes", sizes)
		}
		return nil
	})
}

// leastEntry is the least that one of the plant's readings takes in an outbox.
const leastEntry = 2 + 2 + len(`in{"id":0,"n":0}`)

// applyFleet deploys a model that passes each reading through shards and a task.
func (p *plant) applyFleet(n *node) {
	n.apply(p.subscriber(),
		`<agent name="keyed" class="expr" key="id" shards="3">
		  <input name="in" attribute="id"/><input name="in" attribute="n" as="n"/><parameter name="value">n + 1</parameter>
		</agent>`,
		`<agent name="task" class="expr" mode="task"><input name="keyed" attribute="value" as="n"/><parameter name="value">n - 1</parameter></agent>`,
		publisher(p.broker, "task", "value"))
	p.broker.AwaitSubscription("in")
}

func TestEveryReadingSurvivesTheLossOfAWorkerAndOfTheSubscriber(t *testing.T) {
	p := newPlant(onLoopback(t, 3))
	a, b, c := p.three()
	p.applyFleet(a)
	for agent, n := range map[string]*node{"in": c, "keyed#0": a, "keyed#1": b, "keyed#2": c, "task": b, "out": a} {
		if a.status().Agent("m/"+agent).Node != n.name {
			a.do("move", "m/"+agent, n.name)
		}
	}

	p.send(1000)
	p.results.Await(500)
	p.send(3000)
	b.kill()
	p.send(1000)
	a.awaitFailover("m/task", b)
	b.start()
	p.awaitWhole()
	p.send(4000)
	c.kill()
	p.send(1000)
	t.Logf("%d results for %d readings", len(p.awaitAll(a)), p.sent)
	for _, agent := range a.status().Models[0].Agents {
		if agent.Dropped > 0 {
			t.Errorf("%s has dropped %d samples", agent.Name, agent.Dropped)
		}
	}
}

func TestEveryReadingSurvivesRandomKills(t *testing.T) {
	if *kills == 0 {
		t.Skip("it needs -outbox.kills")
	}
	p := newPlant(onLoopback(t, 3))
	p.applyFleet(p.nodes[0])
	for round := range *kills {
		random := rand.New(rand.NewPCG(1, uint64(round)))
		for _, agent := range []string{"in", "keyed#0", "keyed#1", "keyed#2", "task", "out"} {
			_, _ = p.nodes[0].try("move", "m/"+agent, p.nodes[random.IntN(3)].name) // it may be there already
		}
		for range 3 + random.IntN(5) {
			p.send(500)
		}
		victim := p.nodes[random.IntN(3)]
		victim.kill()
		p.send(1000)
		time.Sleep(time.Duration(random.IntN(3000)) * time.Millisecond)
		victim.start()
		p.awaitWhole()
		t.Logf("round %d, killing %s: %d results for %d readings", round, victim.name, len(p.awaitAll(victim)), p.sent)
	}
}

// newRelay has the subscriber on node b, and a publisher of its readings pinned to a.
func newRelay(t *testing.T) (p *plant, a, b, c *node) {
	p = newPlant(onLoopback(t, 3))
	a, b, c = p.three()
	a.apply(p.subscriber(), pinned(publisher(p.broker, "in", "n"), a))
	a.do("move", "m/in", b.name)
	p.broker.AwaitSubscription("in")
	return p, a, b, c
}

// A held subscriber acknowledges readings that no checkpoint has, so only the outboxes can keep them.
func TestAnOutboxOutlivesItsPeerAndTwoOwners(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for three failovers")
	}
	p, a, _, c := newRelay(t)
	a.do("hold", "m/in")
	p.send(300)
	p.awaitStored(2, int64(p.sent*leastEntry))

	c.kill() // the peer, with its files
	p.must(os.RemoveAll(p.sh.Path("c/outbox")))
	p.send(300)
	p.awaitStored(2, int64(p.sent*leastEntry))
	c.start()
	p.awaitWhole()

	for range 2 {
		owner := p.node(a.status().Agent("m/in").Node)
		if owner == a {
			a.do("move", "m/in", c.name)
			owner = c
		}
		owner.kill()
		p.must(os.RemoveAll(p.sh.Path(owner.name + "/outbox")))
		p.send(300)
		p.awaitStored(2, int64(p.sent*leastEntry))
		owner.start()
		p.awaitWhole()
	}
	a.do("resume", "m/in")
	p.wantInOrder(p.awaitAll(a))
	p.awaitStored(0, 1)

	a.do("hold", "m/in")
	p.send(10)
	p.awaitStored(2, 1)
	a.do("stop", "m")
	logins := regexp.MustCompile(`as (tsd[0-9a-f]{20}) \(p\d, c(\d)`).FindAllStringSubmatch(p.broker.Log(), -1)
	for i, login := range logins {
		if clean := login[2] == "1"; login[1] != logins[0][1] || clean != (i == len(logins)-1) {
			t.Fatalf("want one client, whose last session alone is clean: %q", logins)
		}
	}
	if len(logins) < 4 {
		t.Errorf("the subscriber's logins are %q", logins)
	}
	// The stop has ended the session, so only the outbox that it has set aside still has the last readings.
	a.do("rollback", "m")
	a.do("resume", "m/in")
	p.wantInOrder(p.awaitAll(a))
	p.awaitStored(0, 1)
}

func TestWhatALoneNodeAcknowledgedComesWhenItIsBack(t *testing.T) {
	if testing.Short() {
		t.Skip("it restarts the cluster")
	}
	p, a, b, c := newRelay(t)
	a.kill()
	c.kill()
	p.send(300)
	b.awaitStatus("the want of a peer", func(s platformtest.Status) bool {
		in := s.Agent("m/in")
		return in.Steps >= 300 && strings.Contains(in.Outage, "no copy on a second node: none is in reach")
	})
	p.awaitStored(1, int64(p.sent*leastEntry))
	b.kill()
	a.start()
	c.start()
	p.send(100)
	a.awaitFailover("m/in", b)
	b.start()
	p.awaitAll(a)
}

// The outbox lets go of readings that a reader has yet to see, because the checkpoint then has them.
func TestAReadersBacklogSurvivesTheSubscribersNode(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for an election and a failover")
	}
	p, a, b, c := newRelay(t)
	a.kill()
	p.send(1000)
	c.awaitStatus("the readings", func(s platformtest.Status) bool { return s.Agent("m/in").Steps >= 1000 })
	p.await("their release", func() error {
		if size := p.outboxBytes(b.name) + p.outboxBytes(c.name); size > 0 {
			return fmt.Errorf("the outboxes have %d bytes", size)
		}
		return nil
	})
	b.kill()
	a.start()
	p.send(100)
	p.wantInOrder(p.awaitAll(a))
}

func TestMovesAndUpdatesRepeatNoReading(t *testing.T) {
	p, a, b, c := newRelay(t)
	for _, command := range [][]string{{"move", "m/in", a.name}, {"move", "m/in", c.name}, {"set", "m/in", "keep-alive=20s"}, {"move", "m/in", b.name}} {
		p.send(500)
		a.do(command...)
	}
	if results := p.awaitAll(a); len(results) != p.sent || !slices.IsSorted(results) {
		t.Errorf("%d results, or out of order, for %d readings", len(results), p.sent)
	}

	a.do("set", "m/in", "topic=other")
	p.await("the end of the old subscription", func() error {
		if !regexp.MustCompile(`tsd[0-9a-f]{20} in\n`).MatchString(p.broker.Log()) {
			return fmt.Errorf("the broker's log is:\n%s", p.broker.Log())
		}
		return nil
	})
}

// The results wait in the publisher, as its broker is down until the end.
func TestAPublishersBacklogSurvivesMovesAndAFailover(t *testing.T) {
	p := &plant{cluster: onLoopback(t, 3), broker: mosquittotest.Start(t)}
	away := p.awayBroker()
	a, b, c := p.three()
	a.apply(pinned(p.subscriber(), a), publisher(away, "in", "n"))
	p.broker.AwaitSubscription("in")
	for _, to := range []*node{b, c, b} {
		a.do("move", "m/out", to.name)
		p.send(1500)
		a.awaitStatus("the readings", func(s platformtest.Status) bool { return s.Agent("m/out").Steps == uint64(p.sent) })
	}
	p.awaitSpilled("b")
	b.kill()
	a.awaitFailover("m/out", b)
	p.send(100)
	p.wantBacklog(away, a)
}

func TestARunWithADataFolderKeepsBothDirections(t *testing.T) {
	p := &plant{cluster: newCluster(t, 0), broker: mosquittotest.Start(t)}
	away := p.awayBroker()
	p.sh.Write("m.xml", model("m", p.subscriber(), publisher(away, "in", "n")))
	run := p.sh.Start("run", "m.xml", "--data-dir", "data")
	p.broker.AwaitSubscription("in")
	p.send(4000)
	p.sh.AwaitStatus("the readings", func(s platformtest.Status) bool { return s.Agent("m/out").Steps == uint64(p.sent) })
	p.awaitSpilled("data")
	p.sh.OK("hold", "m/in")
	p.send(500)
	run.Kill()

	p.send(500)
	run = p.sh.Start("run", "m.xml", "--data-dir", "data")
	p.sh.AwaitStatus("the run", func(s platformtest.Status) bool { return s.Agent("m/in").Name != "" })
	p.sh.OK("resume", "m/in")
	p.sh.AwaitStatus("the readings", func(s platformtest.Status) bool { return s.Agent("m/out").Steps >= uint64(p.sent) })
	if log := run.Stop().Stderr; !strings.Contains(log, "unsent messages stay in the data folder") {
		t.Errorf("the log does not say what became of the backlog:\n%s", log)
	}

	p.send(500)
	p.sh.Start("run", "m.xml", "--data-dir", "data")
	p.wantBacklog(away, &node{})
}

// awayBroker returns a broker that is down, and has a session that will collect the results.
func (p *plant) awayBroker() *mosquittotest.Broker {
	away := mosquittotest.Start(p.t, "persistence true", "persistence_location "+p.t.TempDir()+"/")
	away.Subscribe("out", "-c", "-i", "results").Stop()
	away.Shutdown()
	return away
}

func (p *plant) wantBacklog(away *mosquittotest.Broker, asked *node) {
	p.t.Helper()
	away.Start()
	p.results = away.Subscribe("out", "-c", "-i", "results")
	p.wantInOrder(p.awaitAll(asked))
}

// awaitSpilled waits until the publisher's backlog is in its outbox, and no longer in the checkpoint.
func (p *plant) awaitSpilled(dataDir string) {
	p.t.Helper()
	p.await("a small checkpoint", func() error {
		checkpoint, spilled := len(p.sh.Checkpoints(dataDir)), p.outboxBytes(dataDir)
		if checkpoint == 0 || checkpoint > 8<<10 || spilled < int64(p.sent) { // it is compressed
			return fmt.Errorf("it has %d bytes, and the outboxes %d", checkpoint, spilled)
		}
		return nil
	})
}
