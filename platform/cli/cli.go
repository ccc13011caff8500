// Package cli is the platform command. Call [Main] to build one with classes of your own.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/console"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// The exit codes.
const (
	exitDone = iota
	exitFailed
	exitWrong
)

// Main runs the platform command with the given classes beside the built-in ones, and exits.
func Main(classes ...agents.Class) {
	// A closed pipe must be an error that a sink reports, not the silent end of the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	a := &app{classes: classes, out: os.Stdout, console: console.New(os.Stderr)}
	a.log = a.logger(slog.LevelInfo)
	os.Exit(a.execute(os.Args[1:]))
}

// An app holds what all commands share.
type app struct {
	classes []agents.Class
	out     io.Writer
	console *console.Console
	logging logFlags
	log     *slog.Logger
	// called is set once the command line has been understood.
	called bool
}

func (a *app) execute(args []string) int {
	root := &cobra.Command{
		Use:           "platform",
		Short:         "Run systems of agents that are described in TSDL",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	a.logging.register(root.PersistentFlags())
	root.SetOut(a.out)
	root.SetArgs(args)
	groups := []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Models:", []*cobra.Command{a.run(), a.validate(), a.test(), a.replay(), a.new(), a.browse(), a.listClasses(), a.schema()}},
		{"What is running:", []*cobra.Command{a.status(), a.get(), a.keys(), a.watch(), a.history(), a.events(), a.dashboard(), a.recording(), a.query(), a.set(), a.unset(), a.hold(true), a.hold(false), a.send()}},
		{"Operating a plant:", []*cobra.Command{a.press(), a.alarms(), a.acknowledge(), a.shelve(), a.force(), a.release()}},
		{"Clusters:", []*cobra.Command{a.node(), a.plan(), a.apply(), a.stop(), a.revisions(), a.diff(), a.rollback(), a.move(), a.drain(), a.ready(), a.remove(), a.recover(), a.backup(), a.restore(), a.trace(), a.simulate()}},
		{"Access:", []*cobra.Command{a.keygen(), a.token(), a.ca()}},
	}
	for _, group := range groups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.version(), a.tryWorker())
	explainArguments(root)
	root.SetFlagErrorFunc(suggestFlag)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = func(*cobra.Command, []string) error { return errors.New("name a shell: bash, fish, powershell or zsh") }
	}
	command, err := root.ExecuteC()
	return a.report(command, err)
}

// report prints what went wrong, and returns the exit code.
func (a *app) report(command *cobra.Command, err error) int {
	if diagnostics, ok := errors.AsType[tsdl.Diagnostics](err); ok {
		a.say(slog.LevelError, "%v", diagnostics)
		return exitWrong
	}
	if err == nil {
		return exitDone
	}
	a.say(slog.LevelError, "platform: %v", err)
	switch fault := managers.FaultOf(err); {
	case !a.called:
		a.console.Printf("Usage: %s\nSee `%s --help`.", command.UseLine(), command.CommandPath())
		return exitWrong
	case fault == managers.Wrong, fault == managers.Unknown:
		return exitWrong
	}
	return exitFailed
}

// action adapts a command's work to cobra. Its context ends at the first SIGINT or SIGTERM.
func (a *app) action(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		a.called, a.log = true, a.logger(a.logging.level)
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		return work(ctx, args)
	}
}

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// pairs reads arguments of the form NAME=VALUE.
func pairs(args []string) (map[string]string, error) {
	values := map[string]string{}
	for _, arg := range args {
		name, value, found := strings.Cut(arg, "=")
		if !found || name == "" {
			return nil, managers.Wrong.Errorf("%q is not of the form NAME=VALUE", arg)
		}
		values[name] = value
	}
	return values, nil
}

// count returns "1 agent" or "2 agents".
func count[N int | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
