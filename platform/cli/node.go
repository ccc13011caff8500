package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/managers/feature"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// addressFile is where in its data folder a node says which ports it got.
const addressFile = "addresses.json"

type addresses struct {
	Bind string `json:"bind"`
	HTTP string `json:"http"`
}

type nodeFlags struct {
	classFlags
	keyFlag
	tls                 tlsFlags
	cluster             node.Cluster
	name, dataDir, http string
	labels              []string
	patience            durationFlag
	destinations        destinationsFlag
	noLink              bool
	history             int64
	// child marks a node of `run --nodes`, which loads these plugins too.
	child       bool
	pluginPaths []string
}

func (a *app) node() *cobra.Command {
	f := nodeFlags{patience: durationFlag(mesh.DefaultPatience)}
	command := &cobra.Command{
		Use:   "node",
		Short: "Run a node of a cluster",
		Example: "  platform node --name a --data-dir a --bind 127.0.0.1:7401 --http 127.0.0.1:7501 --bootstrap\n" +
			"  platform node --name b --data-dir b --bind 127.0.0.1:7402 --http 127.0.0.1:7502 --join 127.0.0.1:7401",
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if f.child {
				ctx = adopted()
				defer forgetChild(f.dataDir)
			}
			return a.runNode(ctx, &f)
		}),
	}
	flags := command.Flags()
	f.classFlags.register(flags)
	f.keyFlag.register(flags)
	f.tls.register(flags)
	registerCaps(flags, &f.cluster.Caps)
	registerRebalancing(flags, &f.cluster.Rebalancing)
	tree := managers.DefaultTree()
	flags.StringSliceVar(&f.cluster.Tree.Attributes, "tree-attributes", tree.Attributes, "in the tree of queries, take a parent that is near in the properties of these `NAMES`")
	flags.IntVar(&f.cluster.Tree.Degree, "tree-degree", tree.Degree, "in the tree of queries, send new nodes on to a child once this node has `N` children")
	flags.StringVar(&f.name, "name", "", "the node's `NAME` (default: the one in its data folder, or the host's)")
	flags.StringVar(&f.dataDir, "data-dir", "", "keep the node's identity, raft log, checkpoints and history in `DIR`")
	registerHistory(flags, &f.history)
	flags.StringVar(&f.cluster.Bind, "bind", "127.0.0.1:7401", "talk to other nodes at `ADDR`, by TCP and UDP")
	flags.StringVar(&f.cluster.Advertise, "advertise", "", "tell other nodes to use `ADDR`, if not the one to bind")
	flags.StringVar(&f.http, "http", "127.0.0.1:7501", "serve the API at `ADDR`")
	flags.BoolVar(&f.cluster.Bootstrap, "bootstrap", false, "start a new cluster, unless the data folder belongs to one")
	flags.BoolVar(&f.cluster.Witness, "witness", false, "only vote, so that either of two other machines can fail; run no agents, and hold no data of theirs")
	flags.StringSliceVar(&f.cluster.Join, "join", nil, "join the cluster of the nodes at `ADDR`, which may be a list, and may use host names")
	flags.StringArrayVar(&f.labels, "label", nil, "a label that queries and an agent's where can test, as `NAME=VALUE`")
	flags.StringVar(&f.cluster.Files, "files", ".", "keep the agents' files inside `DIR`")
	flags.BoolVar(&f.cluster.AcceptPlugins, "accept-plugins", false, "run the plugins that an admin sends with a model")
	flags.StringSliceVar(&f.cluster.Secrets, "allow-env", []string{"PLATFORM_SECRET_*"}, "let models read the variables that match `PATTERN`")
	f.destinations.register(flags)
	flags.Var(&f.patience, "patience", "how long a node may be silent before it counts as dead; raise it on all nodes for slow links")
	flags.BoolVar(&f.noLink, "no-link", false, "do not print the dashboard's link, which holds the token, even to a terminal")
	flags.BoolVar(&f.child, "child", false, "")
	flags.StringArrayVar(&f.pluginPaths, "plugin", nil, "")
	cobra.CheckErr(errors.Join(command.MarkFlagRequired("data-dir"), flags.MarkHidden("child"), flags.MarkHidden("plugin")))
	return command
}

func registerRebalancing(flags *pflag.FlagSet, r *managers.Rebalancing) {
	*r = managers.DefaultRebalancing()
	flags.StringVar(&r.Strategy, "strategy", r.Strategy, "under overload, find another node for an agent or a task by `NAME`: hybrid, aco, gossip, random or none")
	flags.Var((*durationFlag)(&r.OverloadTime), "overload-time", "how long an overload must last before the node gives an agent away")
	flags.Var((*durationFlag)(&r.CoolDown), "cool-down", "the least time for which an agent that has moved here stays")
	flags.Var((*durationFlag)(&r.Evaporate), "evaporate", "how often the score (pheromone) of each link to another node falls by 30%")
	flags.Var((*durationFlag)(&r.Renew), "renew-links", "how often the least useful link is replaced")
}

// complete fills in what follows from the flags.
func (f *nodeFlags) complete() (err error) {
	if f.name == "" {
		if f.name, err = node.NameIn(f.dataDir); f.name == "" && err == nil {
			f.name, err = os.Hostname()
		}
	}
	if err == nil && !validNodeName(f.name) {
		err = managers.Wrong.Errorf("a node's name has up to 64 letters, digits, dots, dashes and underscores, unlike %q", f.name)
	}
	if f.cluster.Patience, f.cluster.Files = time.Duration(f.patience), cmp.Or(f.cluster.Files, "."); f.child {
		f.cluster.Files, f.cluster.Secrets = "", []string{"*"}
	}
	if f.cluster.Build = feature.This(version()); f.cluster.Witness {
		f.plugins = nil // the Debian service names a folder of them for every node
	}
	if err == nil {
		err = cmp.Or(f.cluster.Rebalancing.Check(), f.cluster.Tree.Check())
	}
	if err == nil {
		f.cluster.Labels, err = pairs(f.labels)
	}
	if err == nil {
		f.cluster.Key, err = f.key()
	}
	return err
}

func validNodeName(name string) bool {
	return strings.Trim(name, ".") != "" && len(name) <= 64 && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	})
}

func (a *app) runNode(ctx context.Context, f *nodeFlags) (err error) {
	if err := f.complete(); err != nil {
		return err
	}
	tuneHeap(nodeHeap)
	f.reserve()
	f.deriveIdentity()
	classes, err := a.catalogue(ctx, f.classFlags)
	if err != nil {
		return err
	}
	defer classes.Close()
	for _, path := range f.pluginPaths {
		if err := classes.Load(ctx, path); err != nil {
			return err
		}
	}
	log := a.log
	if f.child { // what its agents say is of interest, and how the nodes get along is not
		log = a.logger(slog.LevelError)
	}
	log = log.With("node", f.name)
	secure, err := f.tls.options(log, f.name, hostOf(f.cluster.Bind), hostOf(f.cluster.Advertise))
	if err != nil {
		return err
	}
	// For a second process, the data folder's lock fails before any port does.
	n, err := node.Join(node.Config{Name: f.name, Classes: classes, DataDir: f.dataDir, History: f.history, Observed: true, Log: log, Conceal: a.logging.filter.Conceal, Destinations: f.destinations, TryWorker: []string{tryWorkerCommand}}, f.cluster)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.Close()) }()
	server, err := api.Listen(f.http, f.cluster.Key, secure)
	if err != nil {
		return err
	}
	defer server.Close()
	defer serve(server, n, "", log)()
	showDashboard(log, server.Dashboard(), a.console.Terminal() && !f.noLink)
	text, err := json.Marshal(addresses{Bind: n.Addr(), HTTP: server.URL()})
	path := filepath.Join(f.dataDir, addressFile)
	var retry <-chan time.Time
	if err := disk.WriteFile(disk.OS, path, text); err != nil { // a full disk must not keep the node's agents from running
		log.Warn("cannot save the node's addresses", "error", err)
		retry = time.Tick(storage.RetryPause)
	}
	for ready := n.Ready(); err == nil; {
		select {
		case <-retry:
			if disk.WriteFile(disk.OS, path, text) == nil {
				retry = nil
			}
		case <-ready:
			ready = nil
			log.Info("the node is ready", "bind", n.Addr())
		case err = <-n.Refused():
		case <-ctx.Done():
			if !f.child { // those all end together
				leave(n, log)
			}
			return nil
		}
	}
	return err
}

// leave hands the node's work over. From now on, another signal ends the process at once.
func leave(n *node.Node, log *slog.Logger) {
	again := make(chan os.Signal, 1)
	signal.Notify(again, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-again
		log.Warn("ending at once, as in a crash")
		os.Exit(exitFailed)
	}()
	log.Info("shutting down; a second signal ends the node at once")
	n.Leave(context.Background())
}

// adopted returns the context of a node that lives exactly as long as the `run` that started it,
// whose end closes the node's standard input.
func adopted() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin) // any end of it will do
	}()
	return ctx
}

// forgetChild clears up after a `run` that may have been killed. The last node removes the folder
// that all their data folders were in.
func forgetChild(dataDir string) {
	os.RemoveAll(dataDir)
	os.Remove(filepath.Dir(dataDir))
}
