package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

const fleetShards, alarmsFile = 4, "alarms.csv"

// A pumpFleet has pumps that report their load in no order, one each millisecond.
type pumpFleet struct {
	about                  string
	pumps, samples, shards int
	// costly says that each pump has a thermal model, and otherwise it has a median.
	costly bool
}

// model raises an alarm for each pump that runs high.
func (f pumpFleet) model() string {
	limit := parameter("above", "6.5") + parameter("hysteresis", "1")
	agents := keyedAgent("usual", "window", f.shards, "pumps", "load", parameter("size", "60")) + keyedAgent("worn", "threshold", f.shards, "usual", "median", limit)
	if f.costly {
		agents = keyedAgent("usual", "statespace", f.shards, "pumps", "load", parameter("a", "-0.3 0.1 0; 0.1 -0.2 0.1; 0 0.1 -0.1"), parameter("b", "0.2; 0; 0"), parameter("c", "1 0 0")) +
			keyedAgent("worn", "threshold", 0, "usual", "y0", limit)
	}
	text := model("pumps",
		agent("pumps", "expr", time.Millisecond, parameter("n", "int(t * 1000 + 0.5)"), parameter("hash", "n * n % 1000003 * 7919 + n"),
			parameter("id", fmt.Sprintf("hash %% %d", f.pumps)), parameter("load", "hash % 1021 / 100")),
		agents, agent("alarms", "csv.write", 0, input("worn", "id", "id"), input("worn", "event", "worn"), parameter("path", alarmsFile)))
	return strings.Replace(text, "<model ", fmt.Sprintf(`<model clock="virtual" duration="%dms" `, f.samples), 1)
}

// shards measures a fleet whose steps cost far more than their samples' travel, and one whose steps cost less.
func shards(b *bench) error {
	cores, err := b.severalCores()
	if cores == nil {
		return err
	}
	b.note("Each node has one core, and the planner places the agents. The time runs from `apply` to the end of the run, and every run writes the same bytes.")
	return errors.Join(
		pumpFleet{about: "thermal models", costly: true, pumps: sized(b, 10_000, 1_000), samples: sized(b, 600_000, 20_000)}.measure(b, cores),
		pumpFleet{about: "medians", pumps: sized(b, 50_000, 2_000), samples: sized(b, 4_000_000, 100_000)}.measure(b, cores))
}

// measure runs the fleet without shards on one node, and with them on one node and on two.
func (f pumpFleet) measure(b *bench, cores []int) error {
	var runs []pumpRun
	for _, way := range []struct{ shards, nodes int }{{0, 1}, {fleetShards, 1}, {fleetShards, 2}} {
		f.shards, b.cores = way.shards, cores[:way.nodes]
		r, err := f.run(b, way.nodes)
		if err != nil {
			return err
		}
		runs = append(runs, r)
		if first := runs[0].alarms; r.alarms != first || !strings.Contains(first, "true") || !strings.Contains(first, "false") {
			return fmt.Errorf("run %d wrote %d bytes of alarms, and the one without shards %d; they must be the same, with alarms that begin and end",
				len(runs), len(r.alarms), len(first))
		}
	}
	whole, one, two := runs[0].took.Seconds(), runs[1].took.Seconds(), runs[2].took.Seconds()
	b.report(row{
		measure: fmt.Sprintf("%s %s, in %d shards on two nodes", grouped(f.pumps), f.about, fleetShards),
		figure:  fmt.Sprintf("%.1f s, %.2f times as fast", two, one/two), peer: fmt.Sprintf("one node %.1f s", one),
		target: "≥ 1.6 times", met: met(one/two >= 1.6),
	}, row{
		measure: "the same, against no shards", figure: fmt.Sprintf("%.2f times as fast", whole/two), peer: fmt.Sprintf("one node %.1f s", whole),
	}, row{
		measure: "CPU of both nodes", figure: fmt.Sprintf("%.1f s", runs[2].cpu.Seconds()),
		peer: fmt.Sprintf("one node %.1f s, and %.1f s without shards", runs[1].cpu.Seconds(), runs[0].cpu.Seconds()),
	})
	return nil
}

// A pumpRun is one run of a fleet. Its cpu is that of all nodes.
type pumpRun struct {
	took, cpu time.Duration
	alarms    string
}

// run runs the fleet to its end on a new cluster.
func (f pumpFleet) run(b *bench, nodes int) (r pumpRun, err error) {
	c, err := b.form(nodes)
	if err != nil {
		return r, err
	}
	defer c.disband()
	var processes []*process
	for _, n := range c.nodes {
		processes = append(processes, n.process)
	}
	cores, err := coresDuring(func() error {
		began := time.Now()
		defer func() { r.took = time.Since(began) }()
		if err := c.deploy(f.model()); err != nil {
			return err
		}
		return b.await(processes[0], func() error { return f.ended(c) })
	}, processes...)
	if err != nil {
		return r, err
	}
	for _, used := range cores {
		r.cpu += time.Duration(used * float64(r.took))
	}
	text, err := os.ReadFile(b.path(alarmsFile))
	r.alarms = string(text)
	return r, errors.Join(err, os.Remove(b.path(alarmsFile)))
}

// ended sees that the run is over, and that every node has had its share of the shards.
func (f pumpFleet) ended(c *cluster) error {
	status, err := c.survey()
	if err != nil {
		return err
	}
	if len(status.Models) != 1 || !status.Models[0].Ended || status.Models[0].Error != "" {
		return fmt.Errorf("the run has not ended well: %+v", status.Models)
	}
	onNode := map[string]int{}
	for _, a := range status.Models[0].Agents {
		if strings.HasPrefix(a.Name, "usual#") {
			onNode[a.Node]++
		}
	}
	for _, n := range c.nodes {
		if onNode[n.name] != f.shards/len(c.nodes) {
			return fmt.Errorf("the nodes have these numbers of shards: %v", onNode)
		}
	}
	return nil
}
