package node

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

// findFiles tells which nodes have the files that a model's agents read, other than the tables that were sent with it.
// A node that does not answer keeps the files that it had when the model was last applied, so that it can
// take their readers once it is back.
func (n *Node) findFiles(ctx context.Context, m *spec.Model, sent *managers.Bundle) map[string][]string {
	hosts := map[string][]string{}
	if n.cluster == nil || n.cluster.files == nil {
		return hosts
	}
	for i := range m.Agents {
		if path := m.Agents[i].Shape.Reads; path != "" && path != "-" && sent.TableFor(&m.Agents[i], nil) == "" {
			hosts[path] = []string{}
		}
	}
	if len(hosts) == 0 {
		return hosts
	}
	peers := n.managers.Peers().Alive
	if !n.Witness() {
		peers = append(peers, n.config.Name)
	}
	answers := askAll(ctx, n, peers, filesService, slices.Collect(maps.Keys(hosts)))
	for node, paths := range answers {
		for _, path := range paths {
			hosts[path] = append(hosts[path], node)
		}
	}
	var known map[string][]string
	if d, err := n.managers.Deployment(m.Name); err == nil {
		known = d.Files
	}
	for path := range hosts {
		for _, node := range known[path] {
			if _, answered := answers[node]; !answered {
				hosts[path] = append(hosts[path], node)
			}
		}
		slices.Sort(hosts[path])
	}
	return hosts
}

// maxUnsentNotes bounds the files that [noteUnsent] names.
const maxUnsentNotes = 5

// noteUnsent tells which of the files from [Node.findFiles] could be taken for ones beside the model.
func noteUnsent(hosts map[string][]string) (notes []string) {
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(hosts)), func(path string) bool { return filepath.IsAbs(path) || len(hosts[path]) == 0 })
	for i, path := range paths {
		if i == maxUnsentNotes {
			return append(notes, fmt.Sprintf("and %d more files are not sent", len(paths)-i))
		}
		notes = append(notes, fmt.Sprintf("the file %s is not sent; the model reads the one in the --files folder of node %s", path, strings.Join(hosts[path], " or ")))
	}
	return notes
}

// readable returns those of the paths that this node's agents can read.
func (n *Node) readable(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		file, err := n.cluster.files.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK) // it may be a pipe
		if err == nil {
			file.Close()
		}
		return err != nil
	})
}
