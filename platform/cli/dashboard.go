package cli

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) dashboard() *cobra.Command {
	var f clientFlags
	return f.client(&cobra.Command{
		Use:   "dashboard",
		Short: "Print a link that opens the dashboard, and logs in",
		Args:  cobra.NoArgs,
		RunE: a.action(func(context.Context, []string) error {
			addresses, err := f.addresses("")
			if err != nil {
				return err
			}
			links := make([]string, len(addresses))
			for i, addr := range addresses {
				client, err := f.dial(addr)
				if err != nil {
					return err
				}
				links[i] = client.Dashboard()
			}
			if f.json {
				return writeJSON(a.out, links)
			}
			_, err = fmt.Fprintln(a.out, strings.Join(links, "\n"))
			return err
		}),
	})
}

func showDashboard(log *slog.Logger, link string) { log.Info("open the dashboard", "link", link) }
