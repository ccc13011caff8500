package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

func (a *app) status() *cobra.Command {
	var f clientFlags
	return f.client(&cobra.Command{
		Use:   "status [MODEL[/AGENT]]",
		Short: "Show what runs where, and how it is doing",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			ctx, cancel := reading(ctx)
			defer cancel()
			status, err := f.status(ctx, args)
			if err != nil {
				return err
			}
			if f.json {
				return writeJSON(a.out, status)
			}
			return printStatus(a.out, &status)
		}),
	})
}

// status lists the models of all runs on this machine, unless an address or a target was given.
func (f *clientFlags) status(ctx context.Context, args []string) (all managers.Status, err error) {
	if len(args) > 0 {
		client, target, err := f.connect(args[0], false)
		if err != nil {
			return all, err
		}
		return client.StatusOf(ctx, target)
	}
	addresses, err := f.addresses("")
	for i, addr := range addresses {
		client, err := f.dial(addr)
		if err != nil {
			return all, err
		}
		status, err := client.Status(ctx)
		if err != nil {
			return all, err
		}
		if i == 0 {
			all = status
		} else {
			all.Models, all.Warnings = append(all.Models, status.Models...), append(all.Warnings, status.Warnings...)
		}
	}
	return all, err
}

func printStatus(w io.Writer, status *managers.Status) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(status.Nodes) > 1 || len(status.Nodes) == 1 && status.Nodes[0].Address != "" {
		printNodes(table, status)
	}
	printUsage(table, status.Nodes)
	if len(status.Models) == 0 {
		fmt.Fprintln(table, "no model is running")
	} else {
		fmt.Fprintln(table, "AGENT\tCLASS\tNODE\tSTATE\tSTEPS\tMISSED\tLATE\tDROPPED\tSKIPPED\tLATENESS P50/P99\tCPU\tMEMORY\tOUTPUT")
	}
	notes := slices.Clone(status.Warnings)
	for _, m := range status.Models {
		if m.Error != "" {
			notes = append(notes, m.Name+": "+m.Error)
		} else if m.Ended {
			notes = append(notes, m.Name+": it has ended")
		}
		for _, a := range m.Agents {
			name := m.Name + "/" + a.Name
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%d\t%d\t%d\t%d\t%d/%d µs\t%s\n",
				name, a.Class, a.Node, a.State, a.Steps, a.Missed, a.Late, a.Dropped, a.Skipped, a.Lateness.P50, a.Lateness.P99, demandCells(a.Demand))
			if a.Reason != "" && a.Node != "" {
				notes = append(notes, name+": it is on node "+a.Node+" because "+a.Reason)
			}
			if a.Keys+a.Evicted > 0 {
				notes = append(notes, fmt.Sprintf("%s: %s, %d evicted", name, count(a.Keys, "key"), a.Evicted))
			}
			if a.Refused > 0 {
				notes = append(notes, name+": it "+refusal(&a))
			}
			if a.Warning != "" {
				notes = append(notes, name+": "+a.Warning)
			}
			if a.Outage != "" {
				notes = append(notes, name+": outage: "+a.Outage)
			} else if a.Outages > 0 {
				notes = append(notes, name+": "+count(a.Outages, "outage")+", now over")
			}
			if a.Error != "" {
				notes = append(notes, name+": "+mishaps(&a))
			}
		}
	}
	printPlugins(table, status)
	printSettings(table, status)
	printTasks(table, status)
	if len(notes) > 0 {
		fmt.Fprintf(table, "\n%s\n", strings.Join(notes, "\n"))
	}
	return table.Flush()
}

func printNodes(table io.Writer, status *managers.Status) {
	fmt.Fprintln(table, "NODE\tSTATE\tROLE\tADDRESS\tPARENT\tBACKUP\tVERSION\tLABELS")
	for _, n := range status.Nodes {
		role := "member"
		if n.Name == status.Leader {
			role = "leader"
		} else if n.Voter {
			role = "voter"
		}
		if n.Witness && role == "voter" {
			role = "witness"
		} else if n.Witness {
			role += ",witness"
		}
		var labels []string
		for _, name := range slices.Sorted(maps.Keys(n.Labels)) {
			labels = append(labels, name+"="+n.Labels[name])
		}
		parent, backup := "-", "-" // in the tree of queries
		if n.Tree != nil {
			parent, backup = cmp.Or(n.Tree.Parent, parent), cmp.Or(n.Tree.Backup, backup)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", n.Name, n.State, role, n.Address, parent, backup, cmp.Or(n.Build.Version, "-"), strings.Join(labels, " "))
	}
	fmt.Fprintf(table, "%s\n\n", describeLevel(status))
}

// describeLevel also names the nodes that keep the level from rising.
func describeLevel(status *managers.Status) string {
	text := fmt.Sprint("feature level ", status.Level)
	var older []string
	for _, n := range status.Nodes {
		if n.Build.Newest <= status.Level {
			older = append(older, n.Name)
		}
	}
	if len(older) > 0 && len(older) < len(status.Nodes) {
		text += "; it rises once these nodes are upgraded: " + strings.Join(older, ", ")
	}
	return text
}

// printSettings shows the parameters that operators have set, if there are any.
func printSettings(table io.Writer, status *managers.Status) {
	heading := "\nSETTING\tPARAMETER\tVALUE\tIN THE FILE\n"
	for _, m := range status.Models {
		for _, s := range m.Settings {
			fmt.Fprintf(table, "%s%s/%s\t%s\t%v\t%v\n", heading, m.Name, s.Agent, s.Parameter, s.Set, s.File)
			heading = ""
		}
	}
}

// printTasks shows the task agents and the nodes' queues, if any agent has tasks.
func printTasks(table io.Writer, status *managers.Status) {
	var rows []string
	for _, m := range status.Models {
		for _, a := range m.Agents {
			t := a.Tasks
			if t == nil {
				continue
			}
			var ran []string
			for _, node := range slices.Sorted(maps.Keys(t.Ran)) {
				ran = append(ran, fmt.Sprintf("%s=%d", node, t.Ran[node]))
			}
			rows = append(rows, fmt.Sprintf("%s/%s\t%d\t%d\t%d\t%d\t%.1f\t%d\t%s\n",
				m.Name, a.Name, t.Waiting, t.Away, t.Offers, t.Taken, t.MeanHops, t.Retries, strings.Join(ran, " ")))
		}
	}
	if len(rows) == 0 {
		return
	}
	fmt.Fprint(table, "\nTASKS\tWAITING\tAWAY\tOFFERS\tTAKEN\tMEAN HOPS\tRETRIES\tRAN ON\n", strings.Join(rows, ""), "\nNODE\tQUEUE\n")
	for _, n := range status.Nodes {
		fmt.Fprintf(table, "%s\t%d\n", n.Name, n.Queue)
	}
}

func demandCells(d *managers.Demand) string {
	if d == nil {
		return "-\t-\t-"
	}
	return brief(d.Load(), "op/s") + "\t" + brief(d.Memory, "B") + "\t" + brief(d.Bytes*d.Rate, "B/s")
}

// printUsage shows, for each resource of each node, the agents' load and the capacity left to them.
func printUsage(table io.Writer, nodes []managers.NodeStatus) {
	if !slices.ContainsFunc(nodes, func(n managers.NodeStatus) bool { return n.Usage != nil }) {
		return
	}
	fmt.Fprintln(table, "NODE\tCPU\tMEMORY\tNET IN\tNET OUT\tOTHER PROGRAMS")
	for _, n := range nodes {
		if u := n.Usage; u != nil {
			of := func(load, capacity float64, unit string) string {
				return brief(load, unit) + " of " + brief(capacity, unit)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s, %s\n", n.Name,
				of(u.Load.CPU, u.Capacity.CPU, "op/s"), of(u.Load.Memory, u.Capacity.Memory, "B"),
				of(u.Load.NetIn, u.Capacity.NetIn, "B/s"), of(u.Load.NetOut, u.Capacity.NetOut, "B/s"),
				brief(u.Others.CPU, "op/s"), brief(u.Others.Memory, "B"))
		}
	}
	fmt.Fprintln(table)
}
