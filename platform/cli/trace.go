package cli

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

func (a *app) trace() *cobra.Command {
	var f clientFlags
	var follow, all bool
	command := f.client(&cobra.Command{
		Use:   "trace",
		Short: "Print the latest messages (FIPA ACL) between nodes, and to and from agents",
		Args:  cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			client, err := f.nearest("")
			if err != nil {
				return err
			}
			encoder := json.NewEncoder(a.out)
			return unlessInterrupted(ctx, client.Trace(ctx, follow, func(m managers.Traced) error {
				if m.Missed > 0 {
					a.log.Warn("the trace has fallen behind", "node", m.Node, "missed", m.Missed)
				}
				switch {
				case m.Routine && !all:
					return nil
				case f.json:
					return encoder.Encode(m)
				}
				_, err := fmt.Fprintln(a.out, m.Message)
				return err
			}))
		}),
	})
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing messages as they are sent")
	command.Flags().BoolVar(&all, "all", false, "with --follow, also print monitoring, lease renewals and the upkeep of links")
	return command
}
