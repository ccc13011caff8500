package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/chart"
)

func (a *app) simulateRouting() *cobra.Command {
	var scenario managers.Routing
	var plot string
	var asJSON bool
	command := &cobra.Command{
		Use:   "routing",
		Short: "Build a routing tree on simulated nodes, and count the nodes that a query reaches",
		Example: "  platform simulate routing --layout streets.csv --where 'x >= 90' --json\n" +
			"  platform simulate routing --nodes 300 --move 100 --fail 20 --where 'x < 30 and y < 50' --plot tree.png",
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if plot != "" {
				if err := chart.Check(plot); err != nil {
					return managers.Wrong.Errorf("%v", err)
				}
			}
			result, err := managers.SimulateRouting(ctx, scenario)
			if err != nil {
				return err
			}
			if asJSON {
				err = writeJSON(a.out, result)
			} else {
				err = routingTable(a.out, result)
			}
			if err != nil || plot == "" {
				return err
			}
			return routingChart(scenario.Where, result).Save(plot)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&scenario.Layout, "layout", "", "start from the tree in `FILE`, a CSV of node,parent,x,y")
	flags.IntVar(&scenario.Nodes, "nodes", 100, "spread `N` nodes at random, with x and y from 0 to 100")
	flags.IntVar(&scenario.Degree, "degree", 8, "let a node take `D` children before it passes newcomers down")
	flags.StringVar(&scenario.Where, "where", "x >= 90", "ask for the nodes that meet `EXPR`")
	flags.Uint64Var(&scenario.Seed, "seed", 1, "draw the positions, movements and failures from seed `K`")
	flags.IntVar(&scenario.Move, "move", 0, "let `N` nodes travel to random places before the query")
	flags.IntVar(&scenario.Fail, "fail", 0, "let `N` nodes other than the root fail before the query")
	flags.BoolVar(&scenario.FailRoot, "fail-root", false, "let the root fail too")
	flags.Float64Var(&scenario.Loss, "loss", 0, "lose this `SHARE` of the messages, from 0 to 0.5")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	flags.StringVar(&plot, "plot", "", "draw the tree and the query's path in `FILE`, which ends in .svg or .png")
	command.MarkFlagsMutuallyExclusive("layout", "nodes")
	return command
}

func routingTable(w io.Writer, r managers.RoutingResult) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Nodes\t%d\nDepth\t%d\nMatching\t%d\nAnswered\t%d\n", r.Nodes, r.Depth, r.Matching, r.Answered)
	fmt.Fprintf(table, "Received the query\t%d\nOverhead\t%.2f%%\nQuery messages\t%d\n", r.Received, 100*r.Overhead, r.QueryMessages)
	fmt.Fprintf(table, "Upkeep messages\t%d, of which %d at start-up\n", r.Upkeep, r.Startup)
	if len(r.Missing) > 0 {
		fmt.Fprintf(table, "Did not reply\t%s\n", strings.Join(r.Missing, ", "))
	}
	return table.Flush()
}

func routingChart(where string, r managers.RoutingResult) chart.Tree {
	tree := chart.Tree{Title: fmt.Sprintf("%.50s: %d of %d nodes match, %d were asked", strings.Join(strings.Fields(where), " "), r.Matching, r.Nodes, r.Received)}
	for _, node := range r.Tree {
		tree.Nodes = append(tree.Nodes, chart.Node(node))
	}
	return tree
}
