// The tests here run clusters of real processes, and make their nodes and their networks fail.
package clustertest

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/harness"
	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

var nodePatience = flag.Duration("node.patience", time.Second, "the nodes' --patience, which an overloaded machine needs raised")

// TestMain runs four clusters at once by default, whatever the number of cores: they mostly wait.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	m.Run()
}

const anyPort = harness.AnyPort

// A cluster's nodes are called a, b, c and so on. They share one working folder.
type cluster struct {
	t     *testing.T
	sh    *platformtest.Shell
	nodes []*node
	// ownFiles gives each node a --files folder of its own.
	ownFiles bool
	// nodeFlags are given to each node.
	nodeFlags []string
	// bridge is the namespace that joins those of the nodes, if they have any.
	bridge string
}

type node struct {
	c          *cluster
	name, bind string
	// namespace is empty for a node on the machine's own loopback.
	namespace string
	// mounted says that its data folder is a file system of its own.
	mounted bool
	// pluginFolder holds its plugins, if they are not the probes.
	pluginFolder string
	// process is its latest, and listening is the same while that has an API.
	process   *platformtest.Node
	listening atomic.Pointer[platformtest.Node]
}

// onLoopback makes a test parallel, and starts a cluster that node a leads.
func onLoopback(t *testing.T, size int) *cluster {
	t.Helper()
	c := newCluster(t, size)
	c.form()
	return c
}

func newCluster(t *testing.T, size int) *cluster {
	t.Helper()
	t.Parallel()
	c := &cluster{t: t, sh: platformtest.New(t)}
	c.sh.Data = "."
	c.sh.OK("token") // makes the key
	for i := range size {
		c.nodes = append(c.nodes, &node{c: c, name: platformtest.NodeName(i), bind: anyPort})
	}
	return c
}

func (c *cluster) form() {
	c.t.Helper()
	platformtest.FormCluster(len(c.nodes), func(name string, flags ...string) *platformtest.Node {
		n := c.node(name)
		n.start(flags...)
		return n.process
	})
}

func (c *cluster) three() (_, _, _ *node) { return c.nodes[0], c.nodes[1], c.nodes[2] }

func (c *cluster) node(name string) *node {
	c.t.Helper()
	i := slices.IndexFunc(c.nodes, func(n *node) bool { return n.name == name })
	if i < 0 {
		c.t.Fatalf("there is no node %q", name)
	}
	return c.nodes[i]
}

func (c *cluster) awaitWhole() {
	c.t.Helper()
	var processes []*platformtest.Node
	for _, n := range c.nodes {
		processes = append(processes, n.process)
	}
	platformtest.AwaitWhole(processes...)
}

func (c *cluster) await(what string, check func() error) {
	c.t.Helper()
	harness.Await(c.t, what, check)
}

func (c *cluster) must(err error) {
	c.t.Helper()
	harness.Must(c.t, err)
}

// repeat calls a function with pauses in between, until stop is called or the test ends.
func (c *cluster) repeat(pause time.Duration, do func()) (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(pause) {
			do()
		}
	})
	stop = func() { cancel(); running.Wait() }
	c.t.Cleanup(stop)
	return stop
}

func (n *node) folder() string  { return n.c.sh.Path(n.name) }
func (n *node) files() string   { return "files-" + n.name }
func (n *node) logFile() string { return n.c.sh.LogFile(n.name) }

// address returns that of the node's API, or nothing while it is down.
func (n *node) address() string {
	if process := n.listening.Load(); process != nil {
		return process.HTTP
	}
	return ""
}

func (n *node) shell() *platformtest.Shell {
	sh := *n.c.sh
	if n.namespace != "" {
		sh.Prefix = []string{"ip", "netns", "exec", n.namespace}
	}
	return &sh
}

// start starts the node's process, at the address that it had before, and waits for its API.
func (n *node) start(flags ...string) {
	n.c.t.Helper()
	n.launch(flags...)
	n.awaitAddresses()
}

func (n *node) launch(flags ...string) {
	c := n.c
	c.t.Helper()
	flags = slices.Concat(flags, c.nodeFlags)
	if c.ownFiles {
		c.must(os.MkdirAll(c.sh.Path(n.files()), 0o700))
		flags = append(flags, "--files", n.files())
	}
	plugins := n.pluginFolder
	if plugins == "" {
		plugins = filepath.Dir(platformtest.Build(c.t, "platform/clustertest/testdata/probes"))
	}
	n.process = n.shell().LaunchNode(n.name, append(flags, "--bind", n.bind, "--plugins", plugins, "--patience", nodePatience.String())...)
}

func (n *node) awaitAddresses() {
	n.c.t.Helper()
	n.process.AwaitListening()
	n.bind = n.process.Bind
	n.listening.Store(n.process)
}

func (n *node) kill() {
	n.listening.Store(nil)
	n.process.Kill()
}

var errDown = errors.New("the node is down")

// try gives the node a command. It is safe for concurrent use.
func (n *node) try(args ...string) ([]byte, error) {
	process := n.listening.Load()
	if process == nil {
		return nil, errDown
	}
	r, err := harness.Try(process.Client.Command(slices.Concat(args, []string{"--json"})...))
	if err != nil {
		err = fmt.Errorf("node %s: %w", n.name, err)
	}
	return []byte(r.Stdout), err
}

// refused reports whether a command was called wrong, rather than having failed.
func refused(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 2
}

// do gives the node a command that must succeed.
func (n *node) do(args ...string) {
	n.c.t.Helper()
	_, err := n.try(args...)
	n.c.must(err)
}

func ask[T any](n *node, args ...string) (answer T, err error) {
	out, err := n.try(args...)
	if err == nil {
		err = json.Unmarshal(out, &answer)
	}
	return answer, err
}

func (n *node) awaitStatus(what string, holds func(platformtest.Status) bool) platformtest.Status {
	n.c.t.Helper()
	return n.process.Client.AwaitStatus(what+", asking node "+n.name, holds)
}

func (n *node) status() platformtest.Status {
	n.c.t.Helper()
	return n.awaitStatus("a status", func(platformtest.Status) bool { return true })
}

// awaitValue waits for a condition on an attribute, and returns all that the agent had just then.
func (n *node) awaitValue(target, attribute string, holds func(platformtest.Value) bool) platformtest.Attributes {
	n.c.t.Helper()
	return n.process.Client.AwaitAttributes(target, attribute, holds)
}

// awaitFailover waits until an agent steps on another node than the lost one.
func (n *node) awaitFailover(target string, lost *node) {
	n.c.t.Helper()
	n.awaitStatus(target+" to leave node "+lost.name, func(s platformtest.Status) bool {
		a := s.Agent(target)
		return a.Node != lost.name && a.Steps > 0
	})
}

// awaitCheckpoint waits until all that has happened on the node so far is in its data folder, and copied.
func (n *node) awaitCheckpoint() {
	n.c.t.Helper()
	n.awaitCheckpoints("secured")
}

// awaitCheckpoints waits for a checkpoint of all that has happened so far, which has one of the given results.
func (n *node) awaitCheckpoints(results ...string) {
	n.c.t.Helper()
	token, goal := strings.TrimSpace(n.c.sh.OK("token").Stdout), 0.0
	n.c.await("a checkpoint", func() error {
		metrics, err := n.scrape(token)
		var taken float64
		for _, result := range results {
			taken += metrics[fmt.Sprintf("tsdl_checkpoints_total{result=%q}", result)]
		}
		if err == nil && goal == 0 { // the first may have been under way, and the second have used older snapshots
			goal = taken + 3
		}
		if err == nil && taken < goal {
			err = fmt.Errorf("%v of %v are %v", taken, goal, results)
		}
		return err
	})
}
