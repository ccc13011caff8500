package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

type planCommand struct {
	clientFlags
	classes   classFlags
	model     modelFlags
	planning  planFlags
	nodesFile string
}

func (a *app) plan() *cobra.Command {
	var f planCommand
	command := f.client(&cobra.Command{
		Use:   "plan MODEL",
		Short: "Show where a model's agents would run, and change nothing",
		Long: "Choose a node for each agent, on the running cluster or on the nodes that a file describes.\n" +
			"If nothing fits, it names the resource and the agent, and exits with 1.",
		Example: "  platform plan model.xml\n  platform plan model.xml --nodes-file nodes.xml --solver exact --json",
		Args:    cobra.ExactArgs(1),
	})
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		options, err := f.planning.given()
		if err != nil {
			return err
		}
		var plan *managers.Plan
		if command.Flags().Changed("nodes-file") {
			plan, err = a.planForFile(ctx, args[0], &f)
		} else {
			plan, err = a.planForCluster(ctx, args[0], &f, options)
		}
		switch {
		case err != nil:
			return err
		case f.json:
			return writeJSON(a.out, plan)
		}
		for _, note := range abridge(plan.Notes) {
			a.console.Printf("%s", note)
		}
		return printPlan(a.out, plan)
	})
	f.classes.register(command.Flags())
	f.model.register(command.Flags())
	f.planning.register(command.Flags())
	command.Flags().StringVar(&f.nodesFile, "nodes-file", "", "plan for the nodes in `FILE`, and ask no cluster")
	command.MarkFlagsMutuallyExclusive("nodes-file", "addr")
	return command
}

func (a *app) planForFile(ctx context.Context, path string, f *planCommand) (*managers.Plan, error) {
	nodes, err := tsdl.ReadNodes(f.nodesFile, tsdl.Options{})
	if err != nil {
		return nil, err
	}
	classes, err := a.catalogue(ctx, f.classes)
	if err != nil {
		return nil, err
	}
	defer classes.Close()
	model, err := f.model.check(ctx, path, classes)
	if err != nil {
		return nil, err
	}
	return managers.PlanFor(model, nodes, f.planning.values)
}

func (a *app) planForCluster(ctx context.Context, path string, f *planCommand, options node.PlanOptions) (*managers.Plan, error) {
	if len(f.classes.plugins) > 0 {
		return nil, managers.Wrong.Errorf("--plugins needs --nodes-file; a cluster has the plugins of its nodes")
	}
	submission, src, err := f.model.submission(path)
	if err != nil {
		return nil, err
	}
	client, err := f.nearest(src.Name())
	if err != nil {
		return nil, fmt.Errorf("%w; with --nodes-file, plan needs no cluster", err)
	}
	if err := a.offerPlugins(ctx, client, submission, src.Plugins()); err != nil {
		return nil, asTyped(path, err)
	}
	submission.PlanOptions = options
	plan, err := client.Plan(ctx, submission)
	return plan, asTyped(path, err)
}

func printPlan(w io.Writer, plan *managers.Plan) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "AGENT\tNODE\tREASON")
	for _, n := range plan.Nodes {
		for _, agent := range n.Agents {
			fmt.Fprintf(table, "%s\t%s\t%s\n", agent, n.Name, plan.Reasons[agent])
		}
	}
	resources := []string{"cpu", "memory", "net-in", "net-out"}
	fmt.Fprintf(table, "\nNODE\tAGENTS\t%s\n", strings.ToUpper(strings.Join(resources, "\t")))
	for _, n := range plan.Nodes {
		fmt.Fprintf(table, "%s\t%d", n.Name, len(n.Agents))
		for _, r := range resources {
			fmt.Fprintf(table, "\t%s", managers.Amount(n.Use[r]))
			if capacity, limited := n.Capacity[r]; limited {
				fmt.Fprintf(table, " of %s (%.0f%%)", managers.Amount(capacity), 100*n.Use[r]/cmp.Or(capacity, 1))
			}
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintf(table, "\ncost %.4f, by the solver %s\n", plan.Cost, plan.Solver)
	return table.Flush()
}

// planFlags say how the nodes of a model's agents are chosen.
type planFlags struct {
	values managers.Planning
	flags  *pflag.FlagSet
}

func (f *planFlags) register(flags *pflag.FlagSet) {
	usual := managers.DefaultPlanning()
	f.flags = flags
	flags.StringVar(&f.values.Solver, "solver", usual.Solver, "choose nodes with `SOLVER`: auto, exact, bat, round-robin or greedy")
	flags.Int64Var(&f.values.Seed, "seed", usual.Seed, "seed the solver with `N`")
	flags.Float64Var(&f.values.TrafficWeight, "traffic-weight", usual.TrafficWeight, "weigh traffic between nodes by `W`, against uneven load")
}

// given returns no options unless the user gave one of the flags.
func (f *planFlags) given() (node.PlanOptions, error) {
	if !f.flags.Changed("solver") && !f.flags.Changed("seed") && !f.flags.Changed("traffic-weight") {
		return node.PlanOptions{}, nil
	}
	return node.PlanOptions{Solver: f.values.Solver, Seed: &f.values.Seed, TrafficWeight: &f.values.TrafficWeight}, f.values.Check()
}
