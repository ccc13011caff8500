package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) simulate() *cobra.Command {
	command := &cobra.Command{
		Use:   "simulate",
		Short: "Try rebalancing or queries on a simulated cluster",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New("name a simulation: offload or routing") },
	}
	command.AddCommand(a.simulateOffload(), a.simulateRouting())
	return command
}
