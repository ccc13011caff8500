package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// maxModelFile is just over TSDL's own limit, so that a node can say what that is.
const maxModelFile = 64<<20 + 1

func (a *app) apply() *cobra.Command {
	var f clientFlags
	var model modelFlags
	var planning planFlags
	var dryRun bool
	command := f.client(&cobra.Command{
		Use:   "apply MODEL",
		Short: "Deploy a model, or update it and keep its state; return once it runs",
		Args:  cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			submission, err := model.submission(args[0])
			if err == nil {
				submission.PlanOptions, err = planning.given()
			}
			if err != nil {
				return err
			}
			client, err := f.nearest()
			if err != nil {
				return err
			}
			submission.DryRun = dryRun
			change, err := client.Apply(ctx, submission)
			if err == nil && !f.json {
				_, err = io.WriteString(a.out, describeChange(&change, dryRun))
			}
			return a.changed(&f, change, asTyped(args[0], err))
		}),
	})
	model.register(command.Flags())
	planning.register(command.Flags())
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show the change, and make none")
	return command
}

// submission gathers a model's files for a node to check.
func (f modelFlags) submission(path string) (*node.Submission, error) {
	options, err := f.options()
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, err
	}
	s := &node.Submission{Path: path, Files: map[string][]byte{}, Set: options.Set, Virtual: f.virtual}
	options.ReadFile = func(path string) ([]byte, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		s.Files[path], err = io.ReadAll(io.LimitReader(file, maxModelFile))
		return s.Files[path], err
	}
	if tsdl.Parse(path, options); s.Files[path] == nil {
		_, err = options.ReadFile(path)
	}
	if err != nil {
		return nil, managers.Wrong.Errorf("%v", err)
	}
	return s, nil
}

// asTyped shortens the absolute paths in a node's verdict on a model, if the user gave a relative one.
func asTyped(path string, err error) error {
	dir, dirErr := os.Getwd()
	if err == nil || dirErr != nil || filepath.IsAbs(path) {
		return err
	}
	dir += string(filepath.Separator)
	if diagnostics, ok := errors.AsType[tsdl.Diagnostics](err); ok {
		for i := range diagnostics {
			diagnostics[i].Place.File = strings.TrimPrefix(diagnostics[i].Place.File, dir)
		}
		return diagnostics
	}
	if text, placed := strings.CutPrefix(err.Error(), dir); placed {
		return managers.FaultOf(err).Errorf("%s", text)
	}
	return err
}

// describeChange lists the agents that a change touches, as a diff does.
func describeChange(c *managers.Change, dryRun bool) string {
	var lines []string
	for _, group := range []struct {
		mark   string
		agents []string
	}{{"+", c.Added}, {"~", c.Changed}, {"-", c.Removed}} {
		for _, name := range group.agents {
			line := group.mark + " " + name
			if node := c.Placed[name]; node != "" {
				line += " on " + node
			}
			if slices.Contains(c.Reset, name) {
				line += " (another class, so it starts afresh)"
			}
			lines = append(lines, line)
		}
	}
	total := fmt.Sprintf("%s: %d added, %d changed, %d removed", c.Model, len(c.Added), len(c.Changed), len(c.Removed))
	if dryRun {
		total += " (a dry run: nothing was done)"
	} else {
		lines = abridge(lines)
	}
	return strings.Join(append(lines, total), "\n") + "\n"
}
