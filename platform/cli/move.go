package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) move() *cobra.Command {
	var f clientFlags
	return f.client(&cobra.Command{
		Use:   "move MODEL/AGENT NODE",
		Short: "Hand an agent over to another node, with its state",
		Args:  cobra.ExactArgs(2),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, target, err := f.connect(args[0], true)
			if err != nil {
				return err
			}
			change, err := client.Move(ctx, target, args[1])
			return a.changed(&f, change, err)
		}),
	})
}
