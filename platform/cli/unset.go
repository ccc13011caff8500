package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

func (a *app) unset() *cobra.Command {
	var f clientFlags
	var dataDir string
	command := f.client(&cobra.Command{
		Use:     "unset MODEL/AGENT [PARAM...]",
		Short:   "End what was set, so that the file's values hold again",
		Example: "  platform unset boiler/smooth alpha\n  platform unset boiler/smooth",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			change, err := a.endSettings(ctx, &f, dataDir, args[0], args[1:])
			if err != nil {
				return err
			}
			if !f.json {
				_, err = fmt.Fprintln(a.out, describeUnset(change, args[0]))
			}
			return a.changed(&f, *change, err)
		}),
	})
	command.Flags().StringVar(&dataDir, "data-dir", "", "end the settings in the data folder `DIR` of a stopped run")
	command.MarkFlagsMutuallyExclusive("addr", "data-dir")
	return command
}

func (a *app) endSettings(ctx context.Context, f *clientFlags, dataDir, arg string, names []string) (*managers.Change, error) {
	if dataDir != "" {
		model, agent, _ := strings.Cut(arg, "/")
		if model == "" || agent == "" {
			return nil, managers.Wrong.Errorf("%q is not of the form MODEL/AGENT", arg)
		}
		return node.UnsetSaved(dataDir, model, agent, names, a.log)
	}
	client, target, err := f.connect(arg, true)
	if err != nil {
		return nil, err
	}
	change, err := client.Unset(ctx, target, names)
	return &change, err
}

func describeUnset(c *managers.Change, target string) string {
	if len(c.EndedSettings) == 0 {
		return target + ": there was no setting to end"
	}
	var lines []string
	for _, s := range c.EndedSettings {
		lines = append(lines, fmt.Sprintf("%s/%s %s: %v -> %v", c.Model, s.Agent, s.Parameter, s.Set, s.File))
	}
	return strings.Join(lines, "\n")
}
