package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

const fleetShards, alarmsFile = 4, "alarms.csv"

// A pumpFleet has pumps that report their vibration in no order, one each millisecond.
type pumpFleet struct{ pumps, samples, shards int }

// model raises an alarm for each pump whose median is high.
func (f pumpFleet) model() string {
	keyedAgent := func(name, class, producer, attribute string, body ...string) string {
		options := ` key="id"`
		if f.shards > 0 {
			options += fmt.Sprintf(` shards="%d"`, f.shards)
		}
		text := agent(name, class, 0, input(producer, "id", "id"), input(producer, attribute, "x"), strings.Join(body, ""))
		return strings.Replace(text, " class=", options+" class=", 1)
	}
	text := model("pumps",
		agent("pumps", "expr", time.Millisecond, parameter("n", "int(t * 1000 + 0.5)"), parameter("hash", "n * n % 1000003 * 7919 + n"),
			parameter("id", fmt.Sprintf("hash %% %d", f.pumps)), parameter("vibration", "hash % 1021 / 100")),
		keyedAgent("usual", "window", "pumps", "vibration", parameter("size", "60")),
		keyedAgent("worn", "threshold", "usual", "median", parameter("above", "6.5"), parameter("hysteresis", "1")),
		agent("alarms", "csv.write", 0, input("worn", "id", "id"), input("worn", "event", "worn"), parameter("path", alarmsFile)))
	return strings.Replace(text, "<model ", fmt.Sprintf(`<model clock="virtual" duration="%dms" `, f.samples), 1)
}

// shards runs a fleet without shards on one node, and with them on one node and on two.
func shards(b *bench) error {
	cores, err := allowedCores()
	if err != nil {
		return err
	}
	if len(cores) < 2 {
		b.note("It was left out, because it needs two cores.")
		return nil
	}
	ways := [...]struct{ shards, nodes int }{{0, 1}, {fleetShards, 1}, {fleetShards, 2}}
	fleet := pumpFleet{pumps: sized(b, 50_000, 2_000), samples: sized(b, 6_000_000, 100_000)}
	var seconds, cpu [len(ways)][]float64
	var first string
	for i := range sized(b, 3, 1) * len(ways) {
		way := i % len(ways)
		fleet.shards, b.cores = ways[way].shards, cores[:ways[way].nodes]
		r, err := fleet.run(b, ways[way].nodes)
		if err != nil {
			return err
		}
		if i == 0 {
			first = r.alarms
		}
		if r.alarms != first || !strings.Contains(first, "true") || !strings.Contains(first, "false") {
			return fmt.Errorf("run %d wrote %d bytes of alarms, and the one without shards %d; they must be the same, with alarms that begin and end",
				i+1, len(r.alarms), len(first))
		}
		seconds[way], cpu[way] = append(seconds[way], r.took.Seconds()), append(cpu[way], r.cpu.Seconds())
	}
	whole, one, two := median(seconds[0]), median(seconds[1]), median(seconds[2])
	b.report(row{
		measure: fmt.Sprintf("%s samples of %s keys, in %d shards on two nodes", grouped(fleet.samples), grouped(fleet.pumps), fleetShards),
		figure:  fmt.Sprintf("%.1f s, %.2f times as fast", two, one/two), peer: fmt.Sprintf("one node %.1f s", one),
		target: "≥ 1.6 times", met: met(one/two >= 1.6),
	}, row{
		measure: "the same, against no shards", figure: fmt.Sprintf("%.2f times as fast", whole/two), peer: fmt.Sprintf("one node %.1f s", whole),
	}, row{
		measure: "CPU of both nodes", figure: fmt.Sprintf("%.1f s", median(cpu[2])),
		peer: fmt.Sprintf("one node %.1f s, and %.1f s without shards", median(cpu[1]), median(cpu[0])),
	})
	b.note("Each node has one core, and the planner places the agents. The time runs from `apply` to the end of the run, and every run writes the same bytes.")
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
