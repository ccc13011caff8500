package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
)

func (a *app) get() *cobra.Command {
	var f clientFlags
	var key []string
	command := f.client(&cobra.Command{
		Use:   "get MODEL/AGENT",
		Short: "Print an agent's attributes",
		Args:  cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, target, err := f.connect(args[0], true)
			if err != nil {
				return err
			}
			ctx, cancel := reading(ctx)
			defer cancel()
			attributes, err := client.Get(ctx, target, key...)
			if err != nil {
				return err
			}
			if f.json {
				return writeJSON(a.out, attributes)
			}
			table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "ATTRIBUTE\tVALUE\tQUALITY\tTIME")
			for _, name := range slices.Sorted(maps.Keys(attributes)) {
				v := attributes[name]
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", name, v.Value, v.Quality, v.Time.Format(time.RFC3339Nano))
			}
			return table.Flush()
		}),
	})
	command.Flags().Func("key", "print those of this `KEY` of a keyed agent", func(text string) error {
		key = []string{text}
		return nil
	})
	return command
}
