package cli

import (
	"bufio"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

func (a *app) validate() *cobra.Command {
	var classFlags classFlags
	var modelFlags modelFlags
	var graph bool
	command := &cobra.Command{
		Use:     "validate MODEL",
		Short:   "Check a model, and list the inputs that it delays to run its feedback loops",
		Example: "  platform validate model.xml --graph | dot -Tsvg > model.svg",
		Args:    cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			classes, err := a.catalogue(ctx, classFlags)
			if err != nil {
				return err
			}
			defer classes.Close()
			model, err := modelFlags.check(ctx, args[0], classes)
			if err != nil {
				return err
			}
			if graph {
				return tsdl.Graph(model, a.out)
			}
			out := bufio.NewWriter(a.out)
			fmt.Fprintf(out, "%s is valid: %s\n", model.Name, count(len(model.Agents), "agent"))
			for _, agent := range model.Agents {
				for _, in := range agent.Inputs {
					if from := &model.Agents[in.Agent]; in.Opened {
						fmt.Fprintf(out, "%s reads %s.%s delayed, to open a loop\n", agent.Name, from.Name, from.Shape.Attributes[in.Attribute].Name)
					}
				}
			}
			return out.Flush()
		}),
	}
	classFlags.register(command.Flags())
	modelFlags.register(command.Flags())
	command.Flags().BoolVar(&graph, "graph", false, "print the model as a Graphviz graph")
	return command
}
