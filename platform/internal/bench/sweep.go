package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

const sweepRuns, sweepChain = 100, 100

// sweep compares one sweep with the same runs as a script would make them, a process each.
func sweep(b *bench) error {
	cores, err := b.severalCores()
	if cores == nil {
		return err
	}
	length := sized(b, 100*time.Second, 100*time.Millisecond)
	out := fmt.Sprintf(`<agent name="out" class="csv.write" period="%v"><input name="%s"/><parameter name="path">sweep{RUN}.csv</parameter></agent>`,
		length, link(sweepChain))
	if err := b.write("sweep.xml", model("sweep", `<constant name="RUN">1</constant>`, chainOf(sweepChain, exprStage, time.Millisecond, 0), out)); err != nil {
		return err
	}
	var script [][]string
	for i := range sweepRuns {
		script = append(script, []string{"--set", "RUN=" + strconv.Itoa(i+1)})
	}
	all := [][]string{{"--sweep", fmt.Sprintf("RUN=1:%d:%[1]d", sweepRuns), "--report", link(sweepChain)}}
	ways := []struct {
		cores    []int
		commands [][]string
		seconds  []float64
	}{{cores: cores[:2], commands: all}, {cores: cores[:1], commands: all}, {cores: cores[:2], commands: script}}
	for i := range sized(b, 3, 1) * len(ways) {
		way := &ways[i%len(ways)]
		took, err := runInTurn(b, way.cores, way.commands, length)
		if err != nil {
			return err
		}
		way.seconds = append(way.seconds, took.Seconds())
	}
	two, one, apart := median(ways[0].seconds), median(ways[1].seconds), median(ways[2].seconds)
	b.report(row{
		measure: fmt.Sprintf("A sweep of %d runs of %d agents on two cores, start included", sweepRuns, sweepChain),
		figure:  fmt.Sprintf("%.2f s, %.2f times as fast", two, one/two),
		peer:    fmt.Sprintf("one core %.2f s; %d processes in turn %.2f s", one, sweepRuns, apart),
		target:  "≥ 1.8 times", met: met(one/two >= 1.8),
	})
	return nil
}

// runInTurn runs the sweep's model once for each list of arguments, and checks that every run has reached its end.
func runInTurn(b *bench, cores []int, commands [][]string, length time.Duration) (took time.Duration, err error) {
	for _, args := range commands {
		p, err := b.confine(cores, append([]string{"run", "sweep.xml", "--virtual", "--for", (length + time.Millisecond).String()}, args...)...)
		if err != nil {
			return 0, err
		}
		if err := p.wait(); err != nil {
			return 0, err
		}
		took += p.wall
	}
	for i := range sweepRuns {
		path := b.path(fmt.Sprintf("sweep%d.csv", i+1))
		text, err := os.ReadFile(path)
		if err != nil {
			return 0, err
		}
		if lines := strings.Count(string(text), "\n"); lines != 3 {
			return 0, fmt.Errorf("%s has %d lines, and not a header, the start and the end", path, lines)
		}
		if err := os.Remove(path); err != nil {
			return 0, err
		}
	}
	return took, nil
}
