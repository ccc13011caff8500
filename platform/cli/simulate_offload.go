package cli

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/chart"
)

func (a *app) simulateOffload() *cobra.Command {
	var scenario managers.Offload
	var strategy, plot string
	var asJSON bool
	command := &cobra.Command{
		Use:   "offload",
		Short: "Compare the strategies by which overloaded nodes find a node with room, over a simulated hour",
		Example: "  platform simulate offload --seeds 5 --plot strategies.svg\n" +
			"  platform simulate offload --nodes 1000 --strategy hybrid --churn --json",
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			runs, err := offloads(scenario, strategy, plot)
			if err != nil {
				return err
			}
			results := make([]managers.OffloadResult, len(runs))
			for i, run := range runs {
				if results[i], err = run.Run(ctx); err != nil {
					return err
				}
			}
			shown := slices.DeleteFunc(slices.Clone(results), func(r managers.OffloadResult) bool {
				return strategy != "" && string(r.Strategy) != strategy
			})
			switch {
			case !asJSON:
				err = offloadTable(a.out, shown)
			case strategy != "":
				err = writeJSON(a.out, shown[0])
			default:
				err = writeJSON(a.out, shown)
			}
			if err != nil || plot == "" {
				return err
			}
			return offloadChart(results).Save(plot)
		}),
	}
	flags := command.Flags()
	flags.IntVar(&scenario.Nodes, "nodes", 100, "simulate `N` nodes")
	flags.StringVar(&strategy, "strategy", "", "print only the strategy `NAME`: none, random, aco, gossip or hybrid")
	flags.Uint64Var(&scenario.Seed, "seed", 1, "draw the graph, arrivals and failures from seed `K`")
	flags.IntVar(&scenario.Seeds, "seeds", 1, "give the mean of `N` runs, with the seeds from --seed up")
	flags.BoolVar(&scenario.Churn, "churn", false, "let nodes fail and recover")
	flags.BoolVar(&asJSON, "json", false, "print JSON: an object for one strategy, or else an array")
	flags.StringVar(&plot, "plot", "", "draw all strategies side by side in `FILE`, which ends in .svg or .png")
	return command
}

// offloads checks the flags, and returns the runs that they ask for.
func offloads(scenario managers.Offload, strategy, plot string) ([]managers.Offload, error) {
	if strategy != "" {
		if runs, err := managers.Offloads(scenario, strategy); err != nil || plot == "" {
			return runs, err
		}
	}
	if plot != "" {
		if err := chart.Check(plot); err != nil {
			return nil, managers.Wrong.Errorf("%v", err)
		}
	}
	return managers.Offloads(scenario)
}

// An offloadFigure is a row of the table, and maybe a panel of the chart.
type offloadFigure struct {
	title, format string
	value         float64
	// ofRequests is set if it means nothing without requests.
	ofRequests, plotted, log bool
}

func offloadFigures(r managers.OffloadResult) []offloadFigure {
	figures := []offloadFigure{
		{title: "Tasks", format: "%.0f", value: r.Tasks},
		{title: "Lost with their node", format: "%.0f", value: r.Lost},
		{title: "Requests", format: "%.0f", value: r.Requests},
		{title: "Hops to a taker", format: "%.2f", value: r.HPH, ofRequests: true, plotted: true},
		{title: "Messages", format: "%.0f", value: r.Messages},
		{title: "Messages a request", format: "%.1f", value: r.MPR, ofRequests: true, plotted: true, log: true},
		{title: "Accepted", format: "%.1f%%", value: 100 * r.HitRatio, ofRequests: true},
		{title: "Answered by a peer first", format: "%.1f%%", value: 100 * r.GuaranteeRatio, ofRequests: true, plotted: true},
		{title: "Request to result (s)", format: "%.1f", value: r.Service, ofRequests: true, plotted: true},
		{title: "Mean queue", format: "%.2f", value: r.QueueMean},
		{title: "Mean completion (s)", format: "%.1f", value: r.CompletionMean, plotted: true},
		{title: "p99 completion (s)", format: "%.1f", value: r.CompletionP99, plotted: true},
	}
	for i, figure := range figures {
		if figure.ofRequests && r.Requests == 0 {
			figures[i].value = math.NaN()
		}
	}
	return figures
}

func offloadTitle(o managers.Offload) string {
	churn, seeds := "static", fmt.Sprintf("seed %d", o.Seed)
	if o.Churn {
		churn = "with churn"
	}
	if o.Seeds > 1 {
		seeds = fmt.Sprintf("mean of seeds %d to %d", o.Seed, o.Seed+uint64(o.Seeds)-1)
	}
	return fmt.Sprintf("A simulated hour on %d nodes, %s, %s", o.Nodes, churn, seeds)
}

func offloadTable(w io.Writer, results []managers.OffloadResult) error {
	rows := []string{fmt.Sprintf("%-24s\t", "")}
	for _, figure := range offloadFigures(results[0]) {
		rows = append(rows, fmt.Sprintf("%-24s\t", figure.title))
	}
	for _, result := range results {
		rows[0] += "  " + string(result.Strategy) + "\t"
		for i, figure := range offloadFigures(result) {
			text := fmt.Sprintf(figure.format, figure.value)
			if math.IsNaN(figure.value) {
				text = "-"
			}
			rows[i+1] += "  " + text + "\t"
		}
	}
	table := tabwriter.NewWriter(w, 0, 0, 0, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "%s\n\n", offloadTitle(results[0].Offload))
	for _, row := range rows {
		fmt.Fprintln(table, row)
	}
	return table.Flush()
}

func offloadChart(results []managers.OffloadResult) chart.Page {
	page := chart.Page{Title: offloadTitle(results[0].Offload), Marked: "hybrid"}
	for _, result := range results {
		page.Candidates = append(page.Candidates, string(result.Strategy))
	}
	for i, figure := range offloadFigures(results[0]) {
		if figure.plotted {
			panel := chart.Panel{Title: figure.title, Format: figure.format, Log: figure.log}
			for _, result := range results {
				panel.Values = append(panel.Values, offloadFigures(result)[i].value)
			}
			page.Panels = append(page.Panels, panel)
		}
	}
	return page
}
