package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

// A round is the four tasks for one window of a sensor's readings.
const forecastSensors, forecastHistory, forecastEvery = 20, 1000, 20

func forecast(b *bench) error {
	cores, err := b.severalCores()
	if cores == nil {
		return err
	}
	each := sized(b, 15, 1)
	if err := b.writeReadings(forecastHistory + (each-1)*forecastEvery); err != nil {
		return err
	}
	rounds := each * forecastSensors
	var seconds, cpu [2][]float64
	var shares []float64
	var first string
	for i := range sized(b, 6, 2) {
		nodes := 1 + i%2
		b.cores = cores[:nodes]
		r, err := b.clearBacklog(nodes, fmt.Sprintf("out%d.csv", i), rounds)
		if err != nil {
			return err
		}
		if first = cmp.Or(first, r.out); r.out != first {
			return fmt.Errorf("run %d, on %d nodes, gave other forecasts than the first", i+1, nodes)
		}
		cpu[nodes-1] = append(cpu[nodes-1], r.cores*r.took.Seconds())
		if seconds[nodes-1] = append(seconds[nodes-1], r.took.Seconds()); nodes == 2 {
			shares = append(shares, r.share)
		}
	}
	one, two := median(seconds[0]), median(seconds[1])
	b.report(row{
		measure: fmt.Sprintf("%s tasks on two nodes", grouped(rounds*len(arimaOrders))),
		figure:  fmt.Sprintf("%.1f s, %.2f times as fast", two, one/two), peer: fmt.Sprintf("one node %.1f s", one),
		target: "≥ 1.7 times", met: met(one/two >= 1.7),
	}, row{
		measure: "CPU of both nodes", figure: fmt.Sprintf("%.1f s", median(cpu[1])), peer: fmt.Sprintf("one node %.1f s", median(cpu[0])),
	}, row{measure: "tasks that ran on the second node", figure: fmt.Sprintf("%.0f%%", 100*median(shares))})
	b.note("Every agent is pinned to the first node, so the second gets work only by offloading. " +
		"The time runs from `apply` to the last forecast, and every run writes the same bytes.")
	return nil
}

// writeReadings writes that many of each sensor, a microsecond apart.
func (b *bench) writeReadings(each int) error {
	random, sensors, text := rand.New(rand.NewPCG(1, 2)), make([]drifter, forecastSensors), []byte("time,id,value\n")
	for i := range each * forecastSensors {
		id := i % forecastSensors
		text = fmt.Appendf(text, "%.6f,s%d,%.3f\n", float64(i)/1e6, id, sensors[id].next(random))
	}
	return b.write("readings.csv", string(text))
}

// forecastModel is the forecast example, with files in place of MQTT.
func forecastModel(path string) string {
	return fmt.Sprintf(`<model name="forecast" container="n1">
  <agent name="sensors" class="csv.read">
    <parameter name="path">readings.csv</parameter><parameter name="time">time</parameter><parameter name="format">seconds</parameter>
  </agent>
  <agent name="recent" class="window" key="id">
    <input name="sensors" attribute="id"/><input name="sensors" attribute="value"/>
    <parameter name="size">%d</parameter><parameter name="warmup">%[1]d</parameter><parameter name="every">%d</parameter>
  </agent>
  <agent name="fit{i}" class="arima" each=%q key="id" mode="task">
    <input name="recent" attribute="id"/><input name="recent" attribute="samples"/><parameter name="orders">{item}</parameter>
  </agent>
  <agent name="best" class="least" key="id">
    <input name="fit*" wait="10m"/><parameter name="by">aic</parameter><parameter name="with">order next</parameter>
  </agent>
  <agent name="out" class="csv.write">
    <input name="best"/><parameter name="path">%s</parameter><parameter name="time">none</parameter>
  </agent>
</model>
`, forecastHistory, forecastEvery, strings.Join(arimaOrders, " "), path)
}

// A backlogRun is one run of the forecasts.
type backlogRun struct {
	took time.Duration
	// cores is what all nodes used meanwhile, and share that of the tasks that left the first.
	cores, share float64
	out          string
}

// clearBacklog runs the model on a new cluster.
func (b *bench) clearBacklog(nodes int, path string, rounds int) (r backlogRun, err error) {
	c, err := b.form(nodes)
	if err != nil {
		return r, err
	}
	defer c.disband()
	var processes []*process
	for _, n := range c.nodes {
		processes = append(processes, n.process)
	}
	finished := func() error {
		text, err := os.ReadFile(b.path(path))
		if r.out = string(text); strings.Count(r.out, "\n") != 1+rounds {
			return errors.Join(err, fmt.Errorf("%s has %d lines, for %d rounds", path, strings.Count(r.out, "\n"), rounds))
		}
		return nil
	}
	cores, err := coresDuring(func() error {
		began := time.Now()
		defer func() { r.took = time.Since(began) }()
		if err := c.deploy(forecastModel(path)); err != nil {
			return err
		}
		return b.await(processes[0], finished)
	}, processes...)
	if err != nil {
		return r, err
	}
	for _, used := range cores {
		r.cores += used
	}
	var all, away uint64
	err = b.await(c.nodes[0].process, func() error {
		status, err := c.survey()
		all, away = 0, 0
		for _, m := range status.Models {
			for _, a := range m.Agents {
				if a.Tasks != nil {
					all, away = all+a.Tasks.Ran["n1"]+a.Tasks.Ran["n2"], away+a.Tasks.Ran["n2"]
				}
			}
		}
		if want := uint64(rounds * len(arimaOrders)); err == nil && all != want {
			err = fmt.Errorf("status counts %d tasks, not %d", all, want)
		}
		return err
	})
	r.share = float64(away) / float64(all)
	return r, err
}

// confined starts the measured binary, on the next of the bench's cores alone if there is one.
func (b *bench) confined(args []string) (*process, error) {
	if len(b.cores) == 0 {
		return b.platform(nil, args...)
	}
	core := b.cores[:1]
	b.cores = b.cores[1:]
	return b.confine(core, args...)
}
