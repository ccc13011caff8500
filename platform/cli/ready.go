package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// readyPause is the time between two questions of `ready --wait`.
const readyPause = 250 * time.Millisecond

type readyFlags struct {
	clientFlags
	all     bool
	wait    durationFlag
	dataDir string
}

func (a *app) ready() *cobra.Command {
	var f readyFlags
	command := f.client(&cobra.Command{
		Use:     "ready",
		Short:   "Tell whether a node is up to date, so that another node may be stopped",
		Example: "  platform ready --all --wait 2m",
		Args:    cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			readiness, err := f.await(ctx)
			if err == nil && f.json {
				err = writeJSON(a.out, readiness)
			}
			if err == nil && !readiness.Ready {
				err = errors.New(readiness.Reason)
			}
			return err
		}),
	})
	command.Flags().BoolVar(&f.all, "all", false, "ask whether all nodes are alive and ready")
	command.Flags().Var(&f.wait, "wait", "keep asking for this long, also while the node does not answer")
	command.Flags().StringVar(&f.dataDir, "data-dir", "", "ask the node whose data folder is `DIR`")
	command.MarkFlagsMutuallyExclusive("addr", "data-dir")
	return command
}

func (f *readyFlags) await(ctx context.Context) (node.Readiness, error) {
	for deadline := time.Now().Add(time.Duration(f.wait)); ; {
		readiness, err := f.ask(ctx)
		fault := managers.FaultOf(err)
		if readiness.Ready || fault != managers.Failed && fault != managers.Unavailable || time.Now().After(deadline) {
			return readiness, err
		}
		if !wakeup.Sleep(ctx, readyPause) {
			return readiness, err
		}
	}
}

// ask looks the node up anew each time, since it may be starting.
func (f *readyFlags) ask(ctx context.Context) (none node.Readiness, err error) {
	if f.dataDir != "" {
		var known addresses
		text, err := os.ReadFile(filepath.Join(f.dataDir, addressFile))
		if err != nil || json.Unmarshal(text, &known) != nil {
			return none, errors.Join(errors.New("no node has told its address in "+f.dataDir), err)
		}
		f.addr = known.HTTP
	}
	client, err := f.nearest("")
	if err != nil {
		return none, err
	}
	ctx, cancel := reading(ctx)
	defer cancel()
	return client.Readiness(ctx, f.all)
}
