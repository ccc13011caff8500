package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/recording"
)

func (a *app) recording() *cobra.Command {
	var f clientFlags
	var since durationFlag
	var path string
	command := f.client(&cobra.Command{
		Use:     "recording MODEL -o FILE",
		Short:   "Fetch the latest part of a model's recording, for a replay",
		Long:    "Fetch the recording of a model that has the XML attribute record. It begins at the last snapshot before --since.",
		Example: "  platform recording plant --since 10m -o fault.rec",
		Args:    cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, target, err := f.connect(args[0], false)
			if err != nil {
				return err
			}
			if target.Agent != "" {
				return managers.Wrong.Errorf("a recording is of a whole model; name %q alone", target.Model)
			}
			body, err := client.Recording(ctx, target.Model, time.Duration(since))
			if err != nil {
				return err
			}
			defer body.Close()
			return a.saveRecording(body, path, f.json)
		}),
	})
	command.Flags().Var(&since, "since", "begin at least this long ago, as in 10m (default: all that is kept)")
	command.Flags().StringVarP(&path, "output", "o", "", "write it to `FILE`")
	_ = command.MarkFlagRequired("output") // the flag is there
	return command
}

// A fetched recording is described to a script.
type fetched struct {
	File      string   `json:"file"`
	Bytes     int64    `json:"bytes"`
	Seconds   float64  `json:"seconds"`
	Unreached []string `json:"unreached,omitempty"`
}

func (a *app) saveRecording(body io.Reader, path string, asJSON bool) error {
	if err := a.makeRoom(path); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := io.Copy(file, body)
	if err = errors.Join(err, file.Sync()); err != nil {
		return fmt.Errorf("%s is cut short: %w", path, err)
	}
	rec, err := recording.Read(file, size)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", path, err)
	case !rec.Whole:
		return fmt.Errorf("%s is cut short, because the node has stopped sending it", path)
	case len(rec.Tracks) == 0:
		return fmt.Errorf("%s is empty, because nothing was recorded in that time; give a longer --since", path)
	}
	span := time.Duration(rec.Last - rec.First)
	if asJSON {
		return writeJSON(a.out, fetched{File: path, Bytes: size, Seconds: span.Seconds(), Unreached: rec.Unreached})
	}
	for _, node := range rec.Unreached {
		a.console.Printf("node %s is out of reach, so the recording lacks what it has done", node)
	}
	_, err = fmt.Fprintf(a.out, "%s: %v in %d bytes\n", path, round(span), size)
	return err
}

// makeRoom sees that a new recording destroys no file.
func (a *app) makeRoom(path string) error {
	aside, err := recording.SetAside(path)
	if err != nil {
		return managers.Wrong.Errorf("%v", err)
	}
	if aside != "" {
		a.log.Info("an earlier recording is kept", "as", aside)
	}
	return nil
}

// record returns the file that a run is to be recorded in, or nil.
func (a *app) record(path string, model *spec.Model, dataDir string) (recording.Output, error) {
	switch {
	case path == "" && model.Record > 0 && !model.Virtual && dataDir == "":
		a.log.Warn("this run is not recorded; that needs --data-dir or --record")
		return nil, nil
	case path == "":
		return nil, nil
	case model.Virtual:
		return nil, managers.Wrong.Errorf("--record is for real time; a run in virtual time repeats exactly by itself")
	}
	if err := a.makeRoom(path); err != nil {
		return nil, err
	}
	file, err := recording.Create(path)
	if err != nil {
		return nil, managers.Wrong.Errorf("--record: %v", err)
	}
	return file, nil
}
