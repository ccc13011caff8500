package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/chart"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/trend"
	"github.com/tsdlplatform/tsdl-platform/storage/history"
)

// historyTime bounds the wait for one part of a history.
const historyTime = time.Minute

type historyFlags struct {
	clientFlags
	question      trend.Question
	dataDir, plot string
}

func (a *app) history() *cobra.Command {
	var f historyFlags
	command := f.client(&cobra.Command{
		Use:   "history MODEL/AGENT [ATTRIBUTE...]",
		Short: "Print or plot an agent's past values",
		Long: "Print an agent's past values as CSV, or plot them. Time that was not recorded is marked as a gap.\n" +
			"Every node, and every run in real time that has --data-dir, keeps a history.",
		Example: "  platform history boiler/smooth --since 24h --every 1m\n" +
			"  platform history coldstore/warm --key 17 --since 2026-03-28 --until 2026-03-29 --plot warm.png",
		Args: cobra.MinimumNArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error { return a.printHistory(ctx, &f, args[0], args[1:]) }),
	})
	flags, q := command.Flags(), &f.question
	flags.StringVar(&q.Since, "since", "", "begin at `TIME`: a date such as 2026-03-28T21:00 in UTC, or a time ago such as 24h (default: an hour before the end)")
	flags.StringVar(&q.Until, "until", "", "end just before `TIME` (default: now)")
	flags.StringVar(&q.Every, "every", "", "give the last, least, greatest and mean of each `DURATION`, such as 1m")
	flags.IntVar(&q.Points, "points", 0, "choose --every so that there are at most `N` rows")
	flags.Func("key", "only this `KEY` of a keyed agent", func(text string) error {
		q.Key = &text
		return nil
	})
	flags.StringVar(&f.plot, "plot", "", "draw it in `FILE`, which ends in .png or .svg")
	flags.StringVar(&f.dataDir, "data-dir", "", "read the data folder `DIR` itself, so that nothing needs to be running")
	for _, pair := range [][]string{{"json", "plot"}, {"every", "points"}, {"addr", "data-dir"}} {
		command.MarkFlagsMutuallyExclusive(pair...)
	}
	return command
}

func (a *app) printHistory(ctx context.Context, f *historyFlags, target string, attributes []string) error {
	q := f.question
	q.Model, q.Agent, _ = strings.Cut(target, "/")
	q.Attributes = attributes
	if q.Model == "" || q.Agent == "" {
		return managers.Wrong.Errorf("%q is not of the form MODEL/AGENT", target)
	}
	if f.plot != "" {
		if err := chart.Check(f.plot); err != nil {
			return managers.Wrong.Errorf("%v", err)
		}
		if q.Every == "" && q.Points == 0 {
			q.Points = trend.PlotPoints
		}
	}
	if err := q.Check(); err != nil {
		return err
	}
	asker, err := f.asker(target)
	if err != nil {
		return err
	}
	export, err := trend.NewExport(ctx, asker, q)
	switch {
	case err != nil:
		return err
	case f.plot != "":
		err = export.Plot(ctx, f.plot)
	case f.json:
		err = export.Each(ctx, func(t *trend.Trend) error { return json.NewEncoder(a.out).Encode(t) })
	default:
		err = export.WriteCSV(ctx, a.out)
	}
	if len(export.Unreachable) > 0 {
		a.log.Warn("some nodes could not be reached; what only they have recorded is shown as a gap", "nodes", strings.Join(export.Unreachable, ","))
	}
	return err
}

func (f *historyFlags) asker(target string) (trend.Asker, error) {
	if f.dataDir != "" {
		if _, err := os.Stat(filepath.Join(f.dataDir, history.FolderName)); err != nil {
			return nil, managers.Wrong.Errorf("--data-dir: %s is not a data folder with a history: %v", f.dataDir, err)
		}
		return trend.Sources{Now: time.Now(), ByNode: map[string]trend.Source{f.dataDir: trend.Folder(f.dataDir)}}, nil
	}
	client, _, err := f.connect(target, true)
	if err != nil {
		return nil, fmt.Errorf("%w\nTo read the history of a run that has ended, give its --data-dir", err)
	}
	return patientClient{client}, nil
}

// A patientClient bounds each request, and not the whole export.
type patientClient struct{ client *api.Client }

func (p patientClient) Contents(ctx context.Context, q trend.Question) (*trend.Contents, error) {
	ctx, cancel := context.WithTimeout(ctx, historyTime)
	defer cancel()
	return p.client.Contents(ctx, q)
}

func (p patientClient) Trend(ctx context.Context, q trend.Question) (*trend.Trend, error) {
	ctx, cancel := context.WithTimeout(ctx, historyTime)
	defer cancel()
	return p.client.Trend(ctx, q)
}

// registerHistory adds the flag for [node.Config] History.
func registerHistory(flags *pflag.FlagSet, limit *int64) {
	flags.Func("history", "keep at most `SIZE` of history in the data folder, such as 20GiB, or none for 0 (default 1GiB)", func(text string) error {
		if text == "0" {
			*limit = node.NoHistory
			return nil
		}
		size, err := parseAmount(text)
		if err != nil || size < history.LeastLimit || size > 1<<60 {
			return fmt.Errorf("%q is neither 0 nor a size of at least 1MiB, such as 20GiB", text)
		}
		*limit = int64(size)
		return nil
	})
}
