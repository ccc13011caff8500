package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

func (a *app) recover() *cobra.Command {
	var dataDir string
	command := &cobra.Command{
		Use:   "recover --data-dir DIR SURVIVOR...",
		Short: "Revive a cluster that has lost its majority for good",
		Long: "Make the surviving nodes the cluster's only voters. Stop them all, run this with the same names on each,\n" +
			"and start them again. The other nodes must never come back with their data folders.",
		Args: cobra.MinimumNArgs(1),
		RunE: a.action(func(_ context.Context, survivors []string) error {
			if err := node.Recover(dataDir, survivors); err != nil {
				return err
			}
			a.console.Printf("Recovered %s. Once every survivor is done, start them, and remove the dead nodes.", dataDir)
			return nil
		}),
	}
	command.Flags().StringVar(&dataDir, "data-dir", "", "the stopped node's data folder, `DIR`")
	cobra.CheckErr(command.MarkFlagRequired("data-dir"))
	return command
}
