package platformtest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

// A Node is a `platform node` on free loopback ports. Its data folder is data/NAME in the shell's.
type Node struct {
	*Process
	// Client gives its commands to this node.
	Client           *Shell
	Name, Bind, HTTP string
}

// NodeArgs returns the command line of a [Node].
func NodeArgs(name string, flags ...string) []string {
	return append([]string{"node", "--name", name, "--data-dir", filepath.Join("data", name), "--bind", "127.0.0.1:0", "--http", "127.0.0.1:0"}, flags...)
}

// StartNode returns once the node listens, which may be before it has joined a cluster.
func (s *Shell) StartNode(name string, flags ...string) *Node {
	s.t.Helper()
	addresses := filepath.Join("data", name, "addresses.json")
	must(s.t, os.RemoveAll(s.Path(addresses)))
	client := *s
	n := &Node{Process: s.Start(NodeArgs(name, flags...)...), Client: &client, Name: name}
	Eventually(s.t, "node "+name+" to listen", func() bool {
		ended := n.Exited() // a node that is refused may have listened and ended between two looks
		listened := json.Unmarshal([]byte(s.Read(addresses)), n) == nil
		if ended && !listened {
			s.t.Fatalf("node %s has ended:\n%s", name, n.Stderr())
		}
		return listened
	})
	client.Env = slices.Concat(s.Env, []string{"PLATFORM_ADDR=" + n.HTTP})
	return n
}

// AwaitNodes waits until so many nodes are alive, and so many of those vote.
func (s *Shell) AwaitNodes(alive, voters int) Status {
	s.t.Helper()
	return s.AwaitStatus("the nodes and their voters", func(status Status) bool {
		nodes := slices.DeleteFunc(slices.Clone(status.Nodes), func(n managers.NodeStatus) bool { return n.State != "alive" })
		return status.Leader != "" && len(nodes) == alive &&
			len(slices.DeleteFunc(nodes, func(n managers.NodeStatus) bool { return !n.Voter })) == voters
	})
}

// Node returns the entry of a node, which is empty if there is none.
func (s Status) Node(name string) managers.NodeStatus {
	if i := slices.IndexFunc(s.Nodes, func(n managers.NodeStatus) bool { return n.Name == name }); i >= 0 {
		return s.Nodes[i]
	}
	return managers.NodeStatus{}
}

// For returns a copy of the shell for a subtest.
func (s *Shell) For(t testing.TB) *Shell {
	sub := *s
	sub.t = t
	return &sub
}
