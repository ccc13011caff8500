package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// explainArguments makes the commands below root name a missing or surplus argument, where cobra
// only counts them.
func explainArguments(root *cobra.Command) {
	for _, command := range root.Commands() {
		explainArguments(command)
		check, wanted := command.Args, strings.Fields(command.Use)[1:]
		if check == nil || command.HasSubCommands() {
			continue
		}
		command.Args = func(command *cobra.Command, args []string) error {
			switch err := check(command, args); {
			case err == nil || len(args) == len(wanted):
				return err
			case len(args) < len(wanted):
				return fmt.Errorf("%s needs %s", command.Name(), strings.Join(wanted[len(args):], " "))
			}
			return fmt.Errorf("%q is one argument too many", args[len(wanted)])
		}
	}
}

// suggestFlag adds the nearest flag to the error about an unknown one.
func suggestFlag(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	// Cobra has suggestions only for commands.
	flags := &cobra.Command{SuggestionsMinimumDistance: min(len(unknown.GetSpecifiedName())/3, 2)}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		flags.AddCommand(&cobra.Command{Use: flag.Name, Hidden: flag.Hidden, RunE: command.RunE})
	})
	if near := flags.SuggestionsFor(unknown.GetSpecifiedName()); len(near) > 0 {
		return fmt.Errorf("%w; did you mean --%s?", err, near[0])
	}
	return err
}
