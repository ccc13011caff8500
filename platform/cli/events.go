package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/events"
)

// followedPast is how many earlier events --follow begins with, unless it is told.
const followedPast = 20

type eventFlags struct {
	clientFlags
	question events.Question
	follow   bool
	dataDir  string
}

func (a *app) events() *cobra.Command {
	var f eventFlags
	var command *cobra.Command
	command = f.client(&cobra.Command{
		Use:   "events [MODEL[/AGENT]]",
		Short: "Tell who did what and when, and what has failed or raised an alarm",
		Long: "Tell who did what and when, with old and new values. The list also has alarms, failures, outages,\n" +
			"moves, failovers and refused requests. It is merged from all nodes, oldest first, and its times are in UTC.",
		Example: "  platform events --since 12h\n  platform events station/limit --kind set,unset\n  platform events station --follow",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			q, slash := &f.question, false
			q.Model, q.Agent, slash = strings.Cut(strings.Join(args, ""), "/")
			if len(args) > 0 && (q.Model == "" || slash && q.Agent == "") {
				return managers.Wrong.Errorf("%q is not of the form MODEL or MODEL/AGENT", args[0])
			}
			if f.follow && q.Since == "" && !command.Flags().Changed("limit") {
				q.Limit = followedPast
			}
			return a.printEvents(ctx, &f)
		}),
	})
	flags, q := command.Flags(), &f.question
	flags.StringVar(&q.Since, "since", "", "begin at `TIME`: a date such as 2026-03-28T21:00 in UTC, or a time ago such as 12h (default: with the oldest that is kept)")
	flags.StringVar(&q.Until, "until", "", "end just before `TIME`")
	flags.StringSliceVar(&q.Kinds, "kind", nil, "only these `KINDS`, such as set,alarm,ack")
	flags.IntVar(&q.Limit, "limit", 0, "only the newest `N`")
	flags.BoolVarP(&f.follow, "follow", "f", false, "go on printing events as they happen")
	flags.StringVar(&f.dataDir, "data-dir", "", "read the data folder `DIR` itself, so that nothing needs to be running")
	for _, pair := range [][]string{{"follow", "until"}, {"follow", "data-dir"}, {"addr", "data-dir"}} {
		command.MarkFlagsMutuallyExclusive(pair...)
	}
	return command
}

func (a *app) printEvents(ctx context.Context, f *eventFlags) error {
	query, err := f.question.Query(time.Now())
	if err != nil {
		return err
	}
	show := (&eventPrinter{app: a, flags: f}).print
	if f.dataDir != "" {
		if _, err := os.Stat(filepath.Join(f.dataDir, events.FileName)); err != nil {
			return managers.Wrong.Errorf("--data-dir: %s is not a data folder with events: %v", f.dataDir, err)
		}
		journal, err := events.Open(disk.OS, f.dataDir, "", time.Now, a.log)
		if err != nil {
			return err
		}
		return show(events.Merge([]events.List{journal.Read(query)}, query.Limit))
	}
	client, err := f.nearest(query.Model)
	if err != nil {
		return fmt.Errorf("%w\nTo read the events of a run that has ended, give its --data-dir", err)
	}
	if f.follow {
		ended := managers.Unavailable.Errorf("the node or run has stopped, so later events are not shown")
		return unlessInterrupted(ctx, cmp.Or(client.FollowEvents(ctx, f.question, show), ended))
	}
	ctx, cancel := reading(ctx)
	defer cancel()
	list, err := client.Events(ctx, f.question)
	if err != nil {
		return err
	}
	return show(list)
}

// An eventPrinter prints events, and says on standard error which are missing.
type eventPrinter struct {
	*app
	flags *eventFlags
	// unreachable names the nodes that the last list lacked.
	unreachable string
}

func (p *eventPrinter) print(list events.List) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	for i := range list.Events {
		if !p.flags.json {
			fmt.Fprintln(&text, eventLine(&list.Events[i]))
		} else if err := encoder.Encode(&list.Events[i]); err != nil {
			return err
		}
	}
	if _, err := fmt.Fprint(p.out, text.String()); err != nil {
		return err
	}
	if len(list.Events) == 0 && !p.flags.json && !p.flags.follow {
		p.console.Printf("no events")
	}
	for _, d := range list.Dropped {
		if !list.More {
			p.log.Warn("older events are no longer kept", "kind", d.Kind, "model", d.Model, "count", d.Count, "until", d.Until.Format(time.RFC3339))
		}
	}
	switch nodes := strings.Join(list.Unreachable, ","); nodes {
	case p.unreachable:
	case "":
		p.log.Info("all nodes are in reach again")
	default:
		p.log.Warn("some nodes could not be asked; the last alarms, failures and refusals that they have recorded may be missing", "nodes", nodes)
	}
	p.unreachable = strings.Join(list.Unreachable, ",")
	return nil
}

// eventLine gives the time, who asked, the kind, what it was about, and the details. No text can command the terminal,
// or pass for another line or column.
func eventLine(e *managers.Event) string {
	subject := e.Model
	if e.Agent != "" {
		subject += "/" + e.Agent
	}
	var details []string
	if e.Key != "" {
		details = append(details, "key "+tableCell(e.Key))
	}
	if e.Text != "" {
		details = append(details, tableCell(e.Text))
	}
	if e.Priority != 0 {
		details = append(details, fmt.Sprint("priority ", e.Priority))
	}
	for _, c := range e.Changes {
		name := strings.TrimSpace(c.Agent + " " + c.Name)
		details = append(details, fmt.Sprintf("%s: %s -> %s", tableCell(name), eventValue(c.Old), eventValue(c.New)))
	}
	if len(e.Agents) > 0 && e.Kind != managers.EventApply && e.Kind != managers.EventRollback { // their text names them
		details = append(details, tableCell(strings.Join(e.Agents, ", ")))
	}
	if e.Unlisted > 0 {
		details = append(details, fmt.Sprintf("%d more are not listed", e.Unlisted))
	}
	if e.Omitted > 0 {
		details = append(details, fmt.Sprintf("%d like it were left out before", e.Omitted))
	}
	if e.Node != "" && subject != "" {
		details = append(details, "on "+tableCell(e.Node))
	}
	line := fmt.Sprintf("%s  %-12s %-12s %-20s  %s", e.Time.UTC().Format("2006-01-02T15:04:05.000Z"), tableCell(e.By), tableCell(string(e.Kind)),
		tableCell(cmp.Or(subject, e.Node)), strings.Join(details, "; "))
	return strings.TrimRight(line, " ")
}

func eventValue(value string) string {
	if value == "" || strings.Contains(value, ";") || strings.Contains(value, "->") {
		return strconv.QuoteToGraphic(value)
	}
	return tableCell(value)
}
