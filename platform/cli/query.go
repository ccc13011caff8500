package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

func (a *app) query() *cobra.Command {
	var f clientFlags
	var q node.Query
	var follow bool
	command := f.client(&cobra.Command{
		Use:   "query CONDITION",
		Short: "List the nodes whose properties meet a condition",
		Example: "  platform query 'battery >= 30 and street in [\"High\", \"Mill\"]'\n" +
			"  platform query 'x > 50' --get 'vehicles/van-*' --follow",
		Args: cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			q.Where = args[0]
			if err := managers.CheckQuery(q.Where); err != nil {
				return err
			}
			model, _, _ := strings.Cut(q.Get, "/")
			addresses, err := f.addresses(model)
			if err != nil {
				return err
			}
			client, err := f.dial(addresses[0])
			if err != nil {
				return err
			}
			if follow {
				return unlessInterrupted(ctx, client.FollowQuery(ctx, q, func(e api.Event) error { return a.printEvent(e, f.json) }))
			}
			return a.queryOnce(ctx, client, q, f.json)
		}),
	})
	command.Flags().StringVar(&q.Get, "get", "", "add the values of `MODEL/AGENT` on the nodes that match; AGENT may hold *")
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing nodes as they come to match and stop")
	return command
}

func (a *app) queryOnce(ctx context.Context, client *api.Client, q node.Query, asJSON bool) error {
	ctx, cancel := reading(ctx)
	defer cancel()
	result, err := client.Query(ctx, q)
	if err != nil {
		return err
	}
	if asJSON {
		err = writeJSON(a.out, result)
	} else {
		err = printMatches(a.out, result.Matches)
		a.console.Printf("%s; %s", count(len(result.Matches), "matching node"), reach(result.Coverage))
	}
	if err == nil && !result.Complete {
		err = fmt.Errorf("the answer is incomplete: %s", silent(result.Coverage))
	}
	return err
}

func reach(c managers.Coverage) string {
	return fmt.Sprintf("the query reached %d of %s", c.Reached, count(c.Nodes, "node"))
}

func silent(c managers.Coverage) string { return "no reply from " + strings.Join(c.Missing, ", ") }

// printMatches gives a row to each node or, if it has values, to each of its agents.
func printMatches(w io.Writer, matches []api.Match) error {
	if len(matches) == 0 {
		return nil
	}
	header, named := []string{"NODE"}, map[string]string{}
	for _, m := range matches {
		maps.Copy(named, m.Properties)
	}
	delete(named, "node")
	names := slices.Sorted(maps.Keys(named))
	for _, name := range names {
		header = append(header, strings.ToUpper(name))
	}
	if slices.ContainsFunc(matches, func(m api.Match) bool { return len(m.Agents) > 0 }) {
		header = append(header, "AGENT", "VALUES")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(header, "\t"))
	for _, m := range matches {
		row := m.Node
		for _, name := range names {
			row += "\t" + cmp.Or(printable(m.Properties[name]), "-")
		}
		if len(m.Agents) == 0 {
			fmt.Fprintln(table, row+strings.Repeat("\t-", len(header)-1-len(names)))
		}
		for _, agent := range slices.Sorted(maps.Keys(m.Agents)) {
			values, _ := valuesText(m.Agents[agent])
			fmt.Fprintf(table, "%s\t%s\t%s\n", row, agent, strings.TrimSpace(values))
		}
	}
	return table.Flush()
}

// printable quotes a text that would break a line or a table.
func printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

func (a *app) printEvent(e api.Event, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(a.out).Encode(e)
	}
	at, line := time.Now(), "+ "+e.Node
	switch {
	case e.Coverage != nil && len(e.Missing) > 0:
		a.console.Printf("%s; %s", reach(*e.Coverage), silent(*e.Coverage))
		return nil
	case e.Coverage != nil:
		a.console.Printf("%s", reach(*e.Coverage))
		return nil
	case e.Sample != nil:
		if e.Gap {
			a.log.Warn("the query has fallen behind and left out samples", "agent", e.Agent)
		}
		line, at = valuesText(e.Attributes)
		line = "  " + e.Node + " " + e.Agent + line
	case e.Event == node.Leave:
		line = "- " + e.Node
	}
	for _, name := range slices.Sorted(maps.Keys(e.Properties)) {
		line += " " + name + "=" + printable(e.Properties[name])
	}
	_, err := fmt.Fprintln(a.out, at.UTC().Format(sampleTime), line)
	return err
}
