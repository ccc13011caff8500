package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const mib = 1 << 20

type result struct {
	workload string
	rows     []row
	notes    []string
}

// A row is one figure. Its peer is another program's figure or a floor, from the same run.
type row struct {
	measure, figure, peer, target string
	met                           verdict
}

// A verdict is empty where there is no target, or nothing to compare with.
type verdict string

func met(ok bool) verdict {
	if ok {
		return "yes"
	}
	return "**no**"
}

func markdown(results []result) string {
	var table, notes strings.Builder
	table.WriteString("| Workload | Measure | Figure | Peer or floor | Target | Met |\n|---|---|---|---|---|---|\n")
	for _, result := range results {
		for _, r := range result.rows {
			fmt.Fprintf(&table, "| %s | %s | %s | %s | %s | %s |\n", result.workload, r.measure, r.figure, r.peer, r.target, r.met)
		}
		for _, note := range result.notes {
			fmt.Fprintf(&notes, "- %s: %s\n", result.workload, note)
		}
	}
	if notes.Len() > 0 {
		table.WriteString("\n" + notes.String())
	}
	return table.String()
}

// grouped rounds to a whole number, and puts commas between thousands.
func grouped[T int | uint64 | float64](n T) string {
	text := strconv.FormatFloat(math.Abs(float64(n)), 'f', 0, 64)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	if float64(n) < -0.5 {
		return "-" + text
	}
	return text
}

func mebibytes(bytes float64) string { return fmt.Sprintf("%.1f MiB", bytes/mib) }

func micros(us float64) string { return grouped(us) + " µs" }

// percentile returns the least value that p percent of the values do not exceed, or NaN for none.
func percentile(values []float64, p float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	rank := int(math.Ceil(p * float64(len(values)) / 100))
	return slices.Sorted(slices.Values(values))[max(rank, 1)-1]
}

func median(values []float64) float64 { return percentile(values, 50) }

// near allows for another order of rounding. It is false for NaN.
func near(got, want float64) bool { return math.Abs(got-want) <= 1e-9*max(1, math.Abs(want)) }
