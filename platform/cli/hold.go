package cli

import (
	"context"

	"github.com/spf13/cobra"
)

// hold returns the command hold, or resume.
func (a *app) hold(held bool) *cobra.Command {
	var f clientFlags
	use, short := "resume", "Let a held agent, use of a component, or model run again"
	if held {
		use, short = "hold", "Pause an agent, a use of a component, or a whole model; it keeps its state"
	}
	return f.client(&cobra.Command{
		Use:   use + " MODEL[/AGENT]",
		Short: short,
		Args:  cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, target, err := f.connect(args[0], false)
			if err != nil {
				return err
			}
			change, err := client.Hold(ctx, target, held)
			return a.changed(&f, change, err)
		}),
	})
}
