package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

const peerPackage = platformPackage + "/internal/bench/peer"

// A cluster is node processes with default settings on loopback. It is asked through its first node.
type cluster struct {
	*bench
	// dir holds the nodes' data folders, and flags are those that they all have.
	dir   string
	flags []string
	nodes []*node
}

type node struct {
	*process
	name       string
	Bind, HTTP string
	api        *api.Client
}

// form starts n nodes, and returns once they are one cluster with all its voters.
func (b *bench) form(n int, flags ...string) (*cluster, error) {
	dir, err := os.MkdirTemp(b.dir, "cluster-")
	if err != nil {
		return nil, err
	}
	c, entry := &cluster{bench: b, dir: dir, flags: flags}, []string{"--bootstrap"}
	for i := range n {
		started, err := b.startNode(dir, fmt.Sprint("n", i+1), slices.Concat(entry, flags))
		if err != nil {
			return nil, err
		}
		c.nodes = append(c.nodes, started)
		entry = []string{"--join", c.nodes[0].Bind}
	}
	return c, b.await(c.nodes[0].process, func() error {
		status, err := c.survey()
		if alive := countAlive(status); err == nil && (alive < n || n >= 3 && len(status.Warnings) > 0) {
			err = fmt.Errorf("%d of %d nodes are alive; warnings: %q", alive, n, status.Warnings)
		}
		return err
	})
}

// formWithPlugin gives the nodes the benchmark's plugin.
func (b *bench) formWithPlugin(n int) (*cluster, error) {
	path, err := b.plugin()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(b.dir, "plugins-")
	if err != nil {
		return nil, err
	}
	if err := os.Link(path, filepath.Join(dir, "plugin")); err != nil {
		return nil, err
	}
	return b.form(n, "--plugins", dir)
}

func (b *bench) startNode(dir, name string, flags []string) (n *node, err error) {
	n, dir = &node{name: name}, filepath.Join(dir, name)
	args := []string{"node", "--name", name, "--data-dir", dir, "--bind", "127.0.0.1:0", "--http", "127.0.0.1:0"}
	if n.process, err = b.confined(append(args, flags...)); err != nil {
		return nil, err
	}
	if err := b.await(n.process, func() error {
		text, err := os.ReadFile(filepath.Join(dir, "addresses.json"))
		if err != nil {
			return err
		}
		return json.Unmarshal(text, n)
	}); err != nil {
		return nil, err
	}
	k, err := key.Load(b.path("config/tsdl-platform/key"))
	if err != nil {
		return nil, err
	}
	n.api, err = api.NewClient(n.HTTP, api.KeyCredentials(k))
	return n, err
}

// survey gets the status without the cost of starting a process.
func (c *cluster) survey() (managers.Status, error) { return c.nodes[0].api.Status(c.ctx) }

func countAlive(status managers.Status) (alive int) {
	for _, n := range status.Nodes {
		if n.State == "alive" {
			alive++
		}
	}
	return alive
}

// leaderFirst puts the leader at the head of the nodes.
func (c *cluster) leaderFirst() error {
	status, err := c.survey()
	i := slices.IndexFunc(c.nodes, func(n *node) bool { return n.name == status.Leader })
	if err != nil || i < 0 {
		return errors.Join(err, errors.New("the cluster has no leader"))
	}
	c.nodes[0], c.nodes[i] = c.nodes[i], c.nodes[0]
	return nil
}

// command runs a client command.
func (c *cluster) command(args ...string) error {
	_, err := c.client(append(args, "--addr", c.nodes[0].HTTP)...)
	return err
}

// deploy applies a model.
func (c *cluster) deploy(text string, flags ...string) error {
	if err := c.write("model.xml", text); err != nil {
		return err
	}
	return c.command(append([]string{"apply", "model.xml"}, flags...)...)
}

// agents returns the status of the cluster's agents, and sees that they run on that many nodes.
func (c *cluster) agents(nodes int) (tally, error) {
	status, err := c.survey()
	if err != nil {
		return nil, err
	}
	var all tally
	used := map[string]bool{}
	for _, m := range status.Models {
		for _, a := range m.Agents {
			if a.State != "running" || a.Failures > 0 {
				return nil, fmt.Errorf("agent %q is %s on node %s: %s", a.Name, a.State, a.Node, a.Error+a.Outage)
			}
			all, used[a.Node] = append(all, a), true
		}
	}
	if len(used) != nodes {
		return nil, fmt.Errorf("the agents run on %d nodes, not %d", len(used), nodes)
	}
	return all, nil
}

// disband ends the nodes, so that they do not disturb what is measured next.
func (c *cluster) disband() {
	for _, n := range c.nodes {
		n.kill()
	}
}

func (p *process) kill() {
	_ = p.command.Process.Kill() // it fails only if the process has ended
	<-p.ended
}

// pinned pins the first agent of some elements.
func pinned(to *node, elements string) string {
	return strings.Replace(elements, "<agent ", fmt.Sprintf("<agent container=%q ", to.name), 1)
}

// millisRow reports a time in milliseconds, against a limit unless that is zero.
func millisRow(measure string, ms, limit float64) row {
	r := row{measure: measure, figure: grouped(ms) + " ms"}
	if limit > 0 {
		r.target, r.met = "≤ "+grouped(limit)+" ms", met(ms <= limit)
	}
	return r
}
