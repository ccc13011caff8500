package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

func (a *app) revisions() *cobra.Command {
	var f clientFlags
	return f.client(&cobra.Command{
		Use:   "revisions MODEL",
		Short: "List a model's last 50 revisions, and the state that is set aside",
		Args:  cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, _, err := f.connectToRevisions(args)
			if err != nil {
				return err
			}
			ctx, cancel := reading(ctx)
			defer cancel()
			list, err := client.Revisions(ctx, args[0])
			switch {
			case err != nil:
				return err
			case f.json:
				return writeJSON(a.out, list)
			}
			return printRevisions(a.out, list)
		}),
	})
}

func (a *app) diff() *cobra.Command {
	var f clientFlags
	command := f.client(&cobra.Command{
		Use:   "diff MODEL [REV [REV]]",
		Short: "Show what has changed in a model since a revision, by default the one before",
		Long: "Show what has changed in a model's text since a revision, by default the one before the latest.\n" +
			"With two revisions, it compares those. Secrets are masked.",
		Args: cobra.RangeArgs(1, 3),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, numbers, err := f.connectToRevisions(args)
			if err != nil {
				return err
			}
			ctx, cancel := reading(ctx)
			defer cancel()
			d, err := client.Diff(ctx, args[0], numbers[0], numbers[1])
			switch {
			case err != nil:
				return err
			case f.json:
				return writeJSON(a.out, d)
			case d.Diff == "" && d.From == d.To:
				a.console.Printf("there is only revision %d to compare", d.To)
			case d.Diff == "":
				a.console.Printf("revisions %d and %d have the same text", d.From, d.To)
			}
			_, err = io.WriteString(a.out, withoutControls(d.Diff))
			for _, note := range d.Notes {
				a.console.Printf("%s", withoutControls(note))
			}
			return err
		}),
	})
	return command
}

func (a *app) rollback() *cobra.Command {
	var f clientFlags
	var dryRun bool
	command := f.client(&cobra.Command{
		Use:   "rollback MODEL [REV]",
		Short: "Apply an earlier revision again, and bring back the state that was set aside",
		Long: "Apply an earlier revision again, and bring back the state that its agents had.\n" +
			"The default is the revision before the present one or, if the model is stopped, its last.",
		Args: cobra.RangeArgs(1, 2),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, numbers, err := f.connectToRevisions(args)
			if err != nil {
				return err
			}
			change, err := client.Rollback(ctx, args[0], node.RollbackOptions{Revision: numbers[0], DryRun: dryRun})
			if err == nil && !dryRun {
				noteWarnings(ctx, client, &change)
			}
			if err == nil && !f.json {
				_, err = io.WriteString(a.out, describeChange(&change, dryRun))
			}
			return a.changed(&f, change, err)
		}),
	})
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show the change, and make none")
	return command
}

// connectToRevisions reads arguments of the form MODEL [REV [REV]]. A revision that is left out is zero.
func (f *clientFlags) connectToRevisions(args []string) (client *api.Client, numbers [2]int, err error) {
	if strings.Contains(args[0], "/") {
		return nil, numbers, managers.Wrong.Errorf("%q is not the name of a model; revisions are of whole models, which `platform status` lists", args[0])
	}
	for i, arg := range args[1:] {
		if numbers[i], err = api.ParseRevision(arg); err != nil {
			return nil, numbers, err
		}
	}
	client, _, err = f.connect(args[0], false)
	return client, numbers, err
}

func printRevisions(w io.Writer, list node.RevisionList) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "REVISION\tTIME\tBY\tCHANGE\tSTATE")
	for i, r := range list.Revisions {
		when, change := "-", "applied before revisions were kept"
		if !r.Time.IsZero() {
			when, change = r.Time.Local().Format(time.DateTime), fmt.Sprintf("%d added, %d changed, %d removed", r.Added, r.Changed, r.Removed)
		}
		if r.To != 0 {
			change = fmt.Sprintf("rollback to %d: %s", r.To, change)
		}
		var state []string
		if r.Current {
			state = append(state, "running")
		} else if i == len(list.Revisions)-1 {
			state = append(state, "stopped")
		}
		if r.SetAside > 0 {
			state = append(state, fmt.Sprintf("%s set aside until %s", count(r.SetAside, "agent"), r.KeptUntil.Local().Format("2006-01-02 15:04")))
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", r.Revision, when, tableCell(r.By), change, cmp.Or(strings.Join(state, "; "), "-"))
	}
	return table.Flush()
}

// withoutControls keeps a model's text from steering the terminal.
func withoutControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// describeState tells whose state a change sets aside, and whose it brings back.
func describeState(c *managers.Change, dryRun bool) (lines []string) {
	if len(c.Restored) > 0 {
		lines = append(lines, map[bool]string{false: "brought back", true: "would bring back"}[dryRun]+" the state of "+managers.ListNames(c.Restored))
	}
	switch names := managers.ListNames(c.SetAside); {
	case len(c.SetAside) == 0:
	case dryRun:
		lines = append(lines, "would set aside the state of "+names)
	default:
		target := c.Model
		if c.Revision > 1 { // without it, the advice would hold only until the next apply
			target = fmt.Sprint(c.Model, " ", c.Revision-1)
		}
		lines = append(lines, fmt.Sprintf("set aside the state of %s; for %d days, `platform rollback %s` brings it back", names, managers.AsideTime/(24*time.Hour), target))
	}
	return lines
}
