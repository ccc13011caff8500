package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/fleet"
)

func (a *app) keys() *cobra.Command {
	var f clientFlags
	var q fleet.Question
	command := f.client(&cobra.Command{
		Use:   "keys MODEL/AGENT",
		Short: "List the keys of a keyed agent, with their values",
		Long: "List the keys of a keyed agent, with the attributes of each and the inputs that it last got.\n" +
			"If a shard could not be asked, it lists the keys of the others and exits with 1.",
		Example: "  platform keys coldstore/warm --where active\n" +
			"  platform keys coldstore/warm --where 'fridges.value > 6' --sort=-fridges.value --limit 10",
		Args: cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, target, err := f.connect(args[0], true)
			if err != nil {
				return err
			}
			ctx, cancel := reading(ctx)
			defer cancel()
			table, err := client.Keys(ctx, target, q)
			if err != nil {
				return err
			}
			if f.json {
				err = writeJSON(a.out, table)
			} else {
				err = printKeys(a.out, table)
				a.console.Printf("%s", describeKeys(table))
			}
			if table.Unknown != nil {
				return managers.Unavailable.Errorf("there may be more keys: %s", strings.Join(table.Unknown, "; "))
			}
			return err
		}),
	})
	command.Flags().StringVar(&q.Where, "where", "", "only the keys whose columns meet a `CONDITION`")
	command.Flags().StringVar(&q.Search, "search", "", "only the keys that contain `TEXT`, in any case")
	command.Flags().StringVar(&q.Sort, "sort", "", "sort by `COLUMN`, or with a minus sign before it the greatest first")
	command.Flags().IntVar(&q.Limit, "limit", fleet.MaxRows, "list at most `N` keys")
	return command
}

func describeKeys(t *api.KeyTable) string {
	text := count(t.Total, "key")
	if t.Matching < t.Total {
		text = fmt.Sprintf("%d of %s", t.Matching, text)
	}
	if len(t.Rows) < t.Matching {
		text += fmt.Sprintf("; the list has the first %d", len(t.Rows))
	}
	return text
}

// printKeys gives the columns' names as they are, since conditions use them.
func printKeys(w io.Writer, t *api.KeyTable) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	cells := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		cells[i] = c.Name
	}
	fmt.Fprintln(table, strings.Join(cells, "\t"))
	for _, row := range t.Rows {
		cells[0] = tableCell(row.Key)
		for i, c := range t.Columns[1:] {
			cells[i+1] = "-"
			if v, has := row.Values[c.Name]; has {
				cells[i+1] = valueCell(v)
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func valueCell(v api.Value) string {
	text := string(v.Value)
	var unquoted string
	if json.Unmarshal(v.Value, &unquoted) == nil {
		text = tableCell(unquoted)
	}
	switch {
	case v.Quality != "good":
		return text + " (" + v.Quality + ")"
	case v.Forced:
		return text + " (forced)"
	}
	return text
}
