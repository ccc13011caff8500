package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/builds"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/content"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/plugins/launcher"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// This file takes in the programs of plugins, and launches them.

// pluginService launches a build, and describes it.
var pluginService = mesh.Service[managers.Plugin, pluginReport]("plugin.classes")

type pluginReport struct {
	Classes []spec.Class
	// Failure, unless empty, says why the build does not start on the node.
	Failure string
}

// openBuilds follows openContent.
func (n *Node) openBuilds() {
	config := builds.Config{Platform: n.accepts(), Trouble: func(p managers.Plugin, err error) {
		n.config.Log.Warn("a plugin that was sent with a model has trouble here", "plugin", p.Name, "build", spec.ShortHash(p.Build), "error", err)
	}}
	switch {
	case config.Platform == "":
	case n.cluster.Launch != nil:
		config.Launch = func(ctx context.Context, _, hash string) (builds.Program, error) {
			program, err := n.content.ReadAll(ctx, hash)
			if err != nil {
				return nil, err
			}
			return n.cluster.Launch(program)
		}
	default:
		config.Launch = builds.NewProcesses(n.content, n.config.DataDir, n.config.Log).Launch
	}
	n.builds = builds.New(config)
	if n.cluster != nil {
		pluginService.Handle(n.cluster.mesh, func(ctx context.Context, p managers.Plugin) (pluginReport, error) { return n.report(ctx, p), nil })
	}
}

// accepts returns the node's platform if it accepts plugins.
func (n *Node) accepts() string {
	switch {
	case n.cluster == nil || !n.cluster.AcceptPlugins || n.Witness():
		return ""
	case n.cluster.Platform != "":
		return n.cluster.Platform
	}
	return launcher.Platform
}

func (n *Node) report(ctx context.Context, p managers.Plugin) (r pluginReport) {
	err := n.builds.Ask(ctx, p, func(classes tsdl.Catalogue) {
		for _, name := range classes.Names() {
			r.Classes = append(r.Classes, *classes.Class(name))
		}
	})
	if err != nil {
		r.Failure = err.Error()
	}
	return r
}

// nodesFor lists the live nodes that can run a build, this one first.
func (n *Node) nodesFor(p managers.Plugin) []string {
	platforms := n.managers.Accepting()
	platforms[n.config.Name] = n.accepts()
	return slices.DeleteFunc(append([]string{n.config.Name}, n.managers.Peers().Alive...), func(node string) bool {
		return p.Programs[platforms[node]] == ""
	})
}

// reportOf asks a node to launch a build. That may take long on a slow link, so it waits for as long as the node is alive.
func (n *Node) reportOf(ctx context.Context, node string, p managers.Plugin) (pluginReport, error) {
	if node == n.config.Name {
		return n.report(ctx, p), nil
	}
	ctx, cancel := context.WithTimeout(ctx, launchTime)
	defer cancel()
	return pluginService.Call(ctx, n.cluster.mesh, node, p)
}

// launchTime bounds the fetching and the start of a program.
const launchTime = 10 * time.Minute

// launch returns the classes of a build, and the nodes that can be asked about them. A new build must start on every node
// in reach that could be given its agents. For any other, the first node on which it runs will do.
func (n *Node) launch(ctx context.Context, p managers.Plugin, isNew bool) (classes []spec.Class, nodes []string, err error) {
	nodes = n.nodesFor(p)
	ask := func(node string) (pluginReport, error) { return n.reportOf(ctx, node, p) }
	if isNew {
		reports := mesh.Gather(slices.Values(nodes), ask)
		ask = func(node string) (pluginReport, error) {
			if r, answered := reports[node]; answered {
				return r, nil
			}
			return pluginReport{}, io.EOF
		}
		for _, node := range nodes {
			if failure := reports[node].Failure; failure != "" {
				return nil, nil, managers.Failed.Errorf("build %s does not start on node %s, so nothing has changed: %s", spec.ShortHash(p.Build), node, failure)
			}
		}
	}
	err = managers.Unavailable.Errorf("no node that can run the plugin %s is in reach", p.Name)
	for i, node := range nodes {
		switch r, silence := ask(node); {
		case silence != nil:
		case r.Failure != "":
			err = managers.Failed.Errorf("on node %s: %s", node, r.Failure)
		default:
			return r.Classes, nodes[i:], nil
		}
	}
	return nil, nil, err
}

// PluginNeeds tell a client which programs to send with a model.
type PluginNeeds struct {
	// Platforms are those of the nodes that accept plugins, such as "linux/arm64".
	Platforms []string `json:"platforms"`
	// MaySend says whether the token that asks may send programs.
	MaySend bool `json:"may_send"`
	// Builds lists, for each build that a model has or had, the platforms whose programs need not be sent again.
	Builds map[string][]string `json:"builds"`
}

// PluginNeeds tells what the cluster takes, and what it has.
func (n *Node) PluginNeeds(ctx context.Context) (PluginNeeds, error) {
	if err := n.awaitState(ctx); err != nil {
		return PluginNeeds{}, err
	}
	needs := PluginNeeds{Platforms: n.platforms(), MaySend: maySendPrograms(ctx) == nil, Builds: map[string][]string{}}
	for build, p := range n.knownBuilds(ctx) {
		needs.Builds[build] = slices.DeleteFunc(slices.Sorted(maps.Keys(p.Programs)), func(platform string) bool {
			return !n.Witness() && !n.content.Has(p.Programs[platform])
		})
	}
	return needs, nil
}

// stateTime is how long a request about tables or plugins waits for a node that has just started.
const stateTime = 5 * time.Second

// awaitState returns once the node has had its cluster's state. Before that, it would seem that no node accepts plugins.
func (n *Node) awaitState(ctx context.Context) error {
	if n.cluster == nil {
		return nil
	}
	select {
	case <-n.managers.Ready():
		return nil
	case <-ctx.Done():
	case <-time.After(stateTime):
	}
	return managers.Unavailable.Errorf("node %s has not caught up with its cluster; nothing has changed", n.config.Name)
}

// platforms lists those of the nodes that accept plugins, dead or alive.
func (n *Node) platforms() []string {
	return append([]string{}, slices.Compact(slices.Sorted(maps.Values(n.managers.Accepting())))...)
}

// knownBuilds returns those that an admin has sent with the models that the caller may see, with all their programs.
func (n *Node) knownBuilds(ctx context.Context) map[string]managers.Plugin {
	known, bundles := map[string]managers.Plugin{}, n.managers.Bundles()
	for _, model := range slices.Sorted(maps.Keys(bundles)) {
		if !access.From(ctx).Sees(model) {
			continue
		}
		for _, bundle := range bundles[model] {
			for _, p := range bundle.Plugins {
				known[p.Build] = withPrograms(p, known[p.Build].Programs)
			}
		}
	}
	return known
}

// withPrograms returns a build with those of some further programs whose platforms it lacks.
func withPrograms(p managers.Plugin, more map[string]string) managers.Plugin {
	programs := map[string]string{}
	maps.Copy(programs, more)
	maps.Copy(programs, p.Programs)
	p.Programs = programs
	return p
}

// maySendPrograms refuses all but an admin of the whole cluster, since a program can do all that its node can.
func maySendPrograms(ctx context.Context) error {
	caller := access.From(ctx)
	if err := caller.Need(access.Admin, "send a plugin"); err != nil || caller.Model == "" {
		return err
	}
	return managers.Forbidden.Errorf("the token %q is only for model %q, and may not send a plugin", caller.Name, caller.Model)
}

// PutProgram stores the executable of a plugin, so that a model can be applied with it in the next hour.
func (n *Node) PutProgram(ctx context.Context, hash string, r io.Reader) error {
	err := maySendPrograms(ctx)
	if err == nil {
		err = n.awaitState(ctx)
	}
	switch {
	case err != nil:
		return err
	case len(n.platforms()) == 0:
		return managers.Wrong.Errorf("no node was started with --accept-plugins")
	case !content.ValidHash(hash):
		return managers.Wrong.Errorf("%.80q is not a SHA-256 hash in lowercase hex digits", hash)
	}
	_, err = n.content.Put(ctx, content.Checked(r, hash))
	if errors.Is(err, content.ErrDamaged) || errors.Is(err, content.ErrTooLarge) {
		return managers.Wrong.Errorf("the program is refused: %v", err)
	} else if err != nil {
		return fmt.Errorf("store the program: %w", err)
	}
	n.recordCommand(ctx, managers.Event{Kind: managers.EventPlugin, Text: "sent the program " + spec.ShortHash(hash)})
	return nil
}
