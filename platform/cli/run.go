package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

type runFlags struct {
	classFlags
	modelFlags
	keyFlag
	tokenFlag
	destinations               destinationsFlag
	tls                        tlsFlags
	sweep                      sweepFlags
	planning                   planFlags
	limit                      durationFlag
	dataDir, stats, http, addr string
	record                     string
	nodes                      int
	watch                      bool
	history                    int64
}

func (a *app) run() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run MODEL",
		Short: "Run a model",
		Long: "Run a model until its duration, the last row of its files, or Ctrl-C.\n" +
			"In real time, status, get, watch, set, hold and resume find the run by themselves.",
		Example: "  platform run model.xml\n  platform run model.xml --virtual --for 1h --set GAIN=0.5\n" +
			"  platform run model.xml --virtual --for 1h --sweep GAIN=0.1:1:10 --report cost.value",
		Args: cobra.ExactArgs(1),
	}
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		f.reserve(args[0])
		f.deriveIdentity()
		switch options, err := f.planning.given(); {
		case err != nil:
			return err
		case f.tokenFile != "" && f.addr == "":
			return managers.Wrong.Errorf("--token-file is for a cluster that is running, so it needs --addr")
		case f.history > 0 && f.dataDir == "" && f.nodes == 0:
			return managers.Wrong.Errorf("--history needs --data-dir, where the history is kept")
		case len(f.sweep.axes)+len(f.sweep.reports) > 0:
			return a.runSweep(ctx, args[0], &f)
		case f.record != "" && (f.addr != "" || command.Flags().Changed("nodes")):
			return managers.Wrong.Errorf("--record is for one process; on a cluster, give the model record=\"24h\" and use `platform recording`")
		case command.Flags().Changed("nodes"):
			return a.runOnNodes(ctx, args[0], &f)
		case f.addr != "":
			return a.runOnCluster(ctx, args[0], &f)
		case options != node.PlanOptions{}:
			return managers.Wrong.Errorf("--solver, --seed and --traffic-weight choose among nodes, so they need --nodes or --addr")
		}
		return a.runHere(ctx, args[0], &f)
	})
	flags := command.Flags()
	f.classFlags.register(flags)
	f.modelFlags.register(flags)
	f.keyFlag.register(flags)
	f.tokenFlag.register(flags)
	f.destinations.register(flags)
	f.tls.register(flags)
	f.planning.register(flags)
	flags.Var(&f.limit, "for", "end after this long on the model's clock, as in 30s; a bare number is milliseconds")
	flags.StringVar(&f.dataDir, "data-dir", "", "keep checkpoints and the history in `DIR`, and resume from it")
	registerHistory(flags, &f.history)
	flags.StringVar(&f.stats, "stats", "", "write the final status to `FILE` as JSON")
	flags.StringVar(&f.http, "http", "", "serve the API at `ADDR` (default: a free loopback port, in real time)")
	flags.StringVar(&f.record, "record", "", "record a run in real time to `FILE`, for a replay")
	flags.BoolVar(&f.watch, "watch", false, "apply the model again whenever it is saved")
	flags.IntVar(&f.nodes, "nodes", 0, "run it on a cluster of `N` processes on this machine")
	flags.StringVar(&f.addr, "addr", "", "run it on the cluster whose API is at `ADDR`")
	f.sweep.register(command)
	for _, pair := range [][]string{{"nodes", "addr"}, {"nodes", "data-dir"}, {"addr", "data-dir"}, {"addr", "history"}, {"addr", "http"}, {"addr", "plugins"}, {"addr", "allow-env-to"}, {"addr", "tls-cert"}, {"addr", "tls-key"}, {"addr", "tls-name"}, {"record", "sweep"}, {"record", "report"}} {
		command.MarkFlagsMutuallyExclusive(pair...)
	}
	return command
}

func (a *app) runHere(ctx context.Context, path string, f *runFlags) (err error) {
	classes, err := a.catalogue(ctx, f.classFlags)
	if err != nil {
		return err
	}
	defer classes.Close()
	tuneHeap(readingHeap)
	model, text, err := f.read(ctx, path, classes)
	if err != nil {
		return unlessInterrupted(ctx, err)
	}
	if err := f.checkWatch(model.Virtual); err != nil {
		return err
	}
	defer runtime.KeepAlive(fitHeap(model))
	record, err := a.record(f.record, model, f.dataDir)
	if err != nil {
		return err
	}
	server, err := a.listen(f, model)
	if err != nil {
		return err
	}
	n, err := node.Open(node.Config{
		Name: "local", Classes: classes, DataDir: f.dataDir, History: f.history, Record: record, Observed: server != nil, Log: a.log,
		Conceal: a.logging.filter.Conceal, Destinations: f.destinations,
	})
	if err == nil {
		defer func() { err = errors.Join(err, n.Close()) }()
	}
	if server != nil {
		defer server.Close()
	}
	if err != nil {
		return err
	}
	began := time.Now()
	run, err := n.Run(ctx, model, text, time.Duration(f.limit))
	if err != nil {
		return unlessInterrupted(ctx, err)
	}
	if server != nil {
		defer serve(server, n, model.Name, a.log)()
		showDashboard(a.log, server.Dashboard(), a.console.Terminal())
	}
	if f.watch {
		defer a.applyOnSave(ctx, path, f.modelFlags, func(ctx context.Context, s *node.Submission, _ *tsdl.Source) (*managers.Change, error) {
			if _, err := f.check(ctx, path, classes); err != nil { // it loads any new plugins
				return nil, err
			}
			s.Name = model.Name
			return n.Apply(ctx, s)
		})()
	}
	err = a.attend(ctx, run, model.Virtual, cmp.Or(time.Duration(f.limit), model.Duration))
	return errors.Join(err, a.conclude(n.Status(context.Background()), model.Name, time.Since(began), f.stats))
}

// unlessInterrupted drops an error that the user has caused by ending the command.
func unlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// listen returns nil if the run is to have no API.
func (a *app) listen(f *runFlags, model *spec.Model) (*api.Server, error) {
	if f.http == "" && model.Virtual {
		return nil, nil
	}
	k, err := f.key()
	if err != nil && f.http == "" && f.keyFile() == "" {
		a.log.Warn("this run has no API", "cause", err)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	secure, err := f.tls.options(a.log)
	if err != nil {
		return nil, err
	}
	return api.Listen(cmp.Or(f.http, "127.0.0.1:0"), k, secure)
}

// serve starts the API, and lets client commands find it until the returned function is called.
func serve(server *api.Server, n *node.Node, model string, log *slog.Logger) func() {
	server.Serve(n, log)
	log.Info("serving the API", "url", server.URL())
	extinguish, err := api.Beacon{URL: server.URL(), Model: model}.Light()
	if err != nil {
		log.Warn("client commands will need --addr", "cause", err)
		return func() {}
	}
	return extinguish
}

// A running model is here or on a cluster.
type running interface {
	Wait(ctx context.Context) error
	Interrupt()
	Elapsed() time.Duration
}

// attend waits for a run. It shows the progress of a virtual one, and passes on signals.
func (a *app) attend(ctx context.Context, run running, virtual bool, limit time.Duration) error {
	ended := make(chan error, 1)
	go func() { ended <- run.Wait(context.Background()) }()
	var progress <-chan time.Time
	if virtual && a.console.Terminal() {
		ticker := time.NewTicker(500 * time.Millisecond)
		defer ticker.Stop()
		defer a.console.Progress("")
		progress = ticker.C
	}
	again := make(chan os.Signal, 1)
	defer signal.Stop(again)
	for began, first := time.Now(), ctx.Done(); ; {
		select {
		case err := <-ended:
			return err
		case <-progress:
			a.console.Progress(progressLine(run.Elapsed(), limit, time.Since(began)))
		case <-first:
			first = nil
			signal.Notify(again, os.Interrupt, syscall.SIGTERM)
			run.Interrupt()
		case <-again:
			run.Interrupt()
		}
	}
}

// A durationFlag takes a duration as a model writes it.
type durationFlag time.Duration

func (d *durationFlag) Type() string { return "DURATION" }

func (d *durationFlag) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (d *durationFlag) Set(text string) error {
	parsed, err := agents.ParseDuration(text)
	if *d = durationFlag(parsed); err == nil && parsed == 0 {
		return managers.Wrong.Errorf("it must be above zero")
	}
	return err
}
