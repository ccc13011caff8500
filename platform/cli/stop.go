package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

func (a *app) stop() *cobra.Command {
	var f clientFlags
	return f.client(&cobra.Command{
		Use:   "stop MODEL",
		Short: "End a model; a cluster keeps its state for a rollback",
		Args:  cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, target, err := f.connect(args[0], false)
			if err != nil {
				return err
			}
			if target.Agent != "" {
				return managers.Wrong.Errorf("stop takes a whole model; hold an agent, or apply the model without it")
			}
			change, err := client.Stop(ctx, target.Model)
			if err == nil && !f.json {
				for _, line := range describeState(&change, false) {
					_, err = fmt.Fprintln(a.out, line)
				}
			}
			return a.changed(&f, change, err)
		}),
	})
}
