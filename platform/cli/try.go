package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/tryout"
)

// tryWorkerCommand is how a node calls this program for each of the dashboard's tries.
const tryWorkerCommand = "try-worker"

func (a *app) tryWorker() *cobra.Command {
	return &cobra.Command{
		Use: tryWorkerCommand, Short: "Try one model for a node", Hidden: true, Args: cobra.NoArgs,
		RunE: a.action(func(context.Context, []string) error { return tryout.Work(a.classes...) }),
	}
}
