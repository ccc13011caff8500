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
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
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
			submission, src, err := model.submission(args[0])
			if err == nil {
				submission.PlanOptions, err = planning.given()
			}
			if err != nil {
				return err
			}
			client, err := f.nearest(src.Name())
			if err == nil {
				err = asTyped(args[0], a.offerPlugins(ctx, client, submission, src.Plugins()))
			}
			if err != nil {
				return err
			}
			submission.DryRun = dryRun
			change, err := client.Apply(ctx, submission)
			if err == nil && !dryRun {
				noteWarnings(ctx, client, &change)
			}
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

// noteWarnings adds to a change what its agents warn of in a new build of a plugin, such as state that they
// could not take over. That is known only once they have started.
func noteWarnings(ctx context.Context, client *api.Client, c *managers.Change) {
	newBuild := false
	for _, f := range c.Files {
		newBuild = newBuild || f.Kind == "plugin"
	}
	if !newBuild || len(c.Changed) == 0 {
		return
	}
	ctx, cancel := reading(ctx)
	defer cancel()
	status, err := client.StatusOf(ctx, api.Target{Model: c.Model})
	if err != nil {
		c.Notes = append(c.Notes, fmt.Sprintf("see `platform status` for the agents' warnings, which could not be read: %v", err))
		return
	}
	changed := slices.Sorted(slices.Values(c.Changed))
	for _, m := range status.Models {
		for _, agent := range m.Agents {
			if _, found := slices.BinarySearch(changed, agent.Name); found && agent.Warning != "" {
				c.Notes = append(c.Notes, agent.Name+": "+agent.Warning)
			}
		}
	}
}

// submission gathers a model's files and tables for a node to check. It also returns the model as far as it could be read.
func (f modelFlags) submission(path string) (s *node.Submission, src *tsdl.Source, err error) {
	options, err := f.options()
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, nil, err
	}
	s = &node.Submission{Path: path, Files: map[string][]byte{}, Set: options.Set, Virtual: f.virtual, Start: f.start}
	options.ReadFile = func(path string) ([]byte, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		s.Files[path], err = io.ReadAll(io.LimitReader(file, maxModelFile))
		return s.Files[path], err
	}
	if src = tsdl.Parse(path, options); s.Files[path] == nil {
		_, err = options.ReadFile(path)
	}
	if err != nil {
		return nil, nil, managers.Wrong.Errorf("%v", err)
	}
	if s.Tables, err = readTables(path, src.Tables()); err != nil {
		return nil, nil, err
	}
	return s, src, nil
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

// describeChange lists the agents that a change touches, as a diff does, and then what becomes of the settings.
func describeChange(c *managers.Change, dryRun bool) string {
	total := fmt.Sprintf("%s: %d added, %d changed, %d removed", c.Model, len(c.Added), len(c.Changed), len(c.Removed))
	if dryRun {
		total += " (a dry run: nothing was done)"
	}
	var kept, ended []string
	for _, s := range c.KeptSettings {
		kept = append(kept, fmt.Sprintf("%s keeps its setting %s=%v in place of %v", s.Agent, s.Parameter, s.Set, s.File))
	}
	for _, s := range c.EndedSettings {
		ended = append(ended, fmt.Sprintf("%s loses its setting %s=%v", s.Agent, s.Parameter, s.Set))
	}
	if !dryRun {
		kept = abridge(kept)
	}
	return strings.Join(slices.Concat(describeFiles(c), describeAgents(c, dryRun), kept, ended, describeState(c, dryRun), []string{total}), "\n") + "\n"
}

// describeAgents returns an entry for each agent, with a further line for each changed parameter.
// Unless all are wanted, a long list goes on with only those agents whose parameters change.
func describeAgents(c *managers.Change, all bool) (entries []string) {
	omitted := 0
	verdicts, parameters := map[string]string{}, map[string]string{}
	for _, v := range c.Verdicts {
		verdicts[v.Agent] = fmt.Sprintf(" (%s: %s)", v.Verdict, v.Reason)
	}
	for _, p := range c.Parameters {
		p = p.Differing()
		parameters[p.Agent] += fmt.Sprintf("\n    %s: %v -> %v", p.Parameter, p.Old, p.New)
	}
	for _, group := range []struct {
		mark   string
		agents []string
	}{{"+", c.Added}, {"~", c.Changed}, {"-", c.Removed}} {
		for _, name := range group.agents {
			if !all && len(entries) >= maxListed && parameters[name] == "" {
				omitted++
				continue
			}
			entry := group.mark + " " + name
			if node := c.Placed[name]; node != "" {
				entry += " on " + node
			}
			entries = append(entries, entry+verdicts[name]+parameters[name])
		}
	}
	if omitted > 0 {
		entries = append(entries, fmt.Sprintf("and %d more", omitted))
	}
	return entries
}
