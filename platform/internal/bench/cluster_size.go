package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"
)

// spreadChain returns the model "chain", whose triggered stages the cluster places as it likes.
func spreadChain(stages int) string {
	return model("chain", chainOf(stages, exprStage, slowPeriod, 0), recorder(link(stages), "out.csv", 0))
}

// finishChain waits for output of a spreadChain, stops it, and checks what it wrote.
func (c *cluster) finishChain(stages int) error {
	if err := c.await(c.nodes[0].process, func() error {
		_, err := c.samples()
		return err
	}); err != nil {
		return err
	}
	if err := c.command("stop", "chain"); err != nil {
		return err
	}
	samples, err := c.samples()
	return cmp.Or(err, checkChain(samples, stages, 0), os.Remove(c.path("out.csv")))
}

func apply(b *bench) error {
	const nodes, stages = 3, crowd - 2 // the source and the recorder are agents too
	c, err := b.form(nodes)
	if err != nil {
		return err
	}
	var times []float64
	for range sized(b, 5, 1) {
		began := time.Now()
		if err := c.deploy(spreadChain(stages)); err != nil {
			return err
		}
		times = append(times, time.Since(began).Seconds()*1e3)
		if running, err := c.agents(nodes); err != nil || len(running) != crowd {
			return cmp.Or(err, fmt.Errorf("%d of %d agents are running", len(running), crowd))
		}
		if err := c.finishChain(stages); err != nil {
			return err
		}
	}
	b.report(
		millisRow(fmt.Sprintf("1,000 agents on 3 nodes until the command returns, worst of %d", len(times)), slices.Max(times), 1000),
		millisRow("the same, median", median(times), 0),
	)
	return nil
}

func manyNodes(b *bench) error {
	const nodes, stages = 25, 98
	began := time.Now()
	c, err := b.form(nodes)
	if err != nil {
		return err
	}
	b.report(millisRow("starting 25 nodes in turn, until they are a cluster", time.Since(began).Seconds()*1e3, 0))
	if err := c.deploy(spreadChain(stages)); err != nil {
		return err
	}
	if _, err := c.agents(nodes); err != nil {
		return err
	}
	idle := sized(b, 20*time.Second, time.Second)
	if err := cmp.Or(c.finishChain(stages), b.sleep(idle/2), c.leaderFirst()); err != nil {
		return err
	}
	processes, resident := make([]*process, nodes), make([]float64, nodes)
	for i, n := range c.nodes {
		processes[i] = n.process
	}
	cores, err := coresDuring(func() error { return b.sleep(idle) }, processes...)
	if err != nil {
		return err
	}
	for i, p := range processes {
		u, err := p.usage()
		if err != nil {
			return err
		}
		resident[i] = u.resident
	}
	if status, err := c.survey(); err != nil || countAlive(status) != nodes {
		return cmp.Or(err, fmt.Errorf("%d of %d nodes are still alive", countAlive(status), nodes))
	}
	b.report(idleRows("the worst idle node", slices.Max(resident), slices.Max(cores))...)
	b.report(idleRows("the idle leader", resident[0], cores[0])...)
	return nil
}

func idleRows(who string, resident, cores float64) []row {
	return []row{
		{measure: "memory of " + who, figure: mebibytes(resident), target: "≤ 60 MiB", met: met(resident <= 60*mib)},
		{measure: "CPU of " + who, figure: fmt.Sprintf("%.2f%% of a core", 100*cores), target: "≤ 2%", met: met(cores <= 0.02)},
	}
}
