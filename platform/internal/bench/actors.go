package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// actorChain returns the nanoseconds of CPU that protoactor-go takes for a step of a chain. It
// runs on one core and on all, and the better counts.
func actorChain(b *bench, program string, n, instants int) (float64, error) {
	var costs []float64
	for _, procs := range []string{"1", ""} {
		var steps []float64
		for range sized(b, 3, 1) {
			short, err := runActors(b, program, procs, n, 1)
			if err != nil {
				return 0, err
			}
			long, err := runActors(b, program, procs, n, 1+instants)
			if err != nil {
				return 0, err
			}
			steps = append(steps, float64(long.cpu-short.cpu)/float64(n*instants))
		}
		costs = append(costs, median(steps))
	}
	return min(costs[0], costs[1]), nil
}

func runActors(b *bench, program, procs string, n, instants int) (usage, error) {
	var out strings.Builder
	p, err := b.start(&out, "env", "GOMAXPROCS="+procs, program, strconv.Itoa(n), strconv.Itoa(instants))
	if err != nil {
		return usage{}, err
	}
	u, err := p.finish()
	got, _ := strconv.ParseFloat(strings.TrimSpace(out.String()), 64)
	if want := chained(float64(instants-1), n); err == nil && !near(got, want) {
		err = fmt.Errorf("protoactor-go gave %q, want %v", out.String(), want)
	}
	return u, err
}

// buildActors builds the peer's own module, for which Go may have to download protoactor-go.
func buildActors(b *bench) (string, error) {
	dir, err := goCommand(b.ctx, "list", "-f", "{{.Dir}}", platformPackage+"/internal/bench")
	if err != nil {
		return "", err
	}
	program := filepath.Join(b.root, "bin", "protoactor")
	_, err = goCommand(b.ctx, "build", "-C", filepath.Join(dir, "protoactor"), "-o", program, ".")
	return program, err
}
