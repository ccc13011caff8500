package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// termFlag adds a flag whose absence differs from any text.
func termFlag(command *cobra.Command, term **string, name, usage string) {
	command.Flags().Func(name, usage, func(text string) error {
		*term = &text
		return nil
	})
}

// operation completes a command whose one argument is an agent.
func (a *app) operation(command *cobra.Command, terms *api.Terms, do func(*api.Client, context.Context, api.Target, api.Terms) (managers.Change, error)) *cobra.Command {
	var f clientFlags
	command.Args = cobra.ExactArgs(1)
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		client, target, err := f.connect(args[0], true)
		if err != nil {
			return err
		}
		change, err := do(client, ctx, target, *terms)
		return a.changed(&f, change, err)
	})
	return f.client(command)
}

func (a *app) press() *cobra.Command {
	return a.operation(&cobra.Command{Use: "press MODEL/AGENT", Short: "Press a button"}, new(api.Terms), (*api.Client).Press)
}

func (a *app) acknowledge() *cobra.Command {
	var terms api.Terms
	command := a.operation(&cobra.Command{Use: "ack MODEL/AGENT", Short: "Acknowledge an alarm"}, &terms, (*api.Client).Acknowledge)
	termFlag(command, &terms.Key, "key", "the alarm of this `KEY` of a keyed agent")
	termFlag(command, &terms.Since, "since", "only if the alarm has not come again since alarms listed it with this `TIME`")
	return command
}

func (a *app) shelve() *cobra.Command {
	var terms api.Terms
	command := a.operation(&cobra.Command{
		Use: "shelve MODEL/AGENT --for DURATION", Short: "Silence an alarm for a time", Example: "  platform shelve station/overflow --for 2h",
	}, &terms, (*api.Client).Shelve)
	termFlag(command, &terms.Key, "key", "the alarm of this `KEY` of a keyed agent")
	termFlag(command, &terms.For, "for", "shelve it for this `DURATION`; 0 ends a shelving")
	return command
}

func (a *app) force() *cobra.Command {
	var f clientFlags
	var terms api.Terms
	forcing := node.Forcing{Values: map[string]*string{}}
	command := f.client(&cobra.Command{
		Use:   "force MODEL/AGENT ATTRIBUTE=VALUE...",
		Short: "Make all readers of an agent see other values; it goes on stepping",
		Long: "Make all readers of an agent see other values; it goes on stepping.\n" +
			"With --stale, you may leave out a value to keep the agent's own, or name no attribute to make all of them stale.",
		Example: "  platform force station/tank level=4.2 --for 30s\n  platform force station/tank --stale",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			for _, arg := range args[1:] {
				name, value, given := strings.Cut(arg, "=")
				if forcing.Values[name] = nil; given {
					forcing.Values[name] = &value
				}
			}
			client, target, err := f.connect(args[0], true)
			if err != nil {
				return err
			}
			change, err := client.Force(ctx, target, terms, forcing)
			return a.changed(&f, change, err)
		}),
	})
	command.Flags().BoolVar(&forcing.Stale, "stale", false, "give the values stale quality")
	termFlag(command, &terms.For, "for", "end the force after this `DURATION` (default: when it is released)")
	termFlag(command, &terms.Key, "key", "force only this `KEY` of a keyed agent")
	return command
}

func (a *app) release() *cobra.Command {
	var f clientFlags
	return f.client(&cobra.Command{
		Use:   "release MODEL[/AGENT]",
		Short: "End the forces of an agent, or of a whole model",
		Args:  cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, target, err := f.connect(args[0], false)
			if err != nil {
				return err
			}
			change, err := client.Release(ctx, target)
			return a.changed(&f, change, err)
		}),
	})
}
