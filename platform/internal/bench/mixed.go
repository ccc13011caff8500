package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A mix is a model as people write them, and a Go program that works out the same numbers.
type mix struct {
	// about begins the row of the report.
	about string
	// model has a sink that writes resultFile, with a row at the given time. The period is that of its instants.
	model  func(last time.Duration) string
	period time.Duration
	// byHand returns the program, ready for its first instant.
	byHand   func() handWritten
	instants int
	// limit is how many times the program's CPU the model may take.
	limit float64
}

// A handWritten program makes one interface call a step, on plain structs.
type handWritten interface {
	// instant takes the steps of one instant.
	instant(elapsed time.Duration)
	// results returns what the model's sink would write now, after its time. True is 1.
	results() []float64
}

const resultFile = "results.csv"

// resultSink writes its inputs at the start, and at the given time.
func resultSink(last time.Duration, inputs ...string) string {
	return agent("results", "csv.write", last, strings.Join(inputs, ""), parameter("path", resultFile), parameter("time", "seconds"))
}

// measure sets the CPU time of the model beside that of the program. The model's is net of a run of one instant.
func (m mix) measure(b *bench) error {
	last := time.Duration(m.instants) * m.period
	if err := b.write("mix.xml", m.model(last)); err != nil {
		return err
	}
	var ours, theirs, ratios []float64
	for range sized(b, 5, 1) {
		short, err := b.simulate("mix.xml", "--for", m.period.String())
		if err != nil {
			return err
		}
		long, err := b.simulate("mix.xml", "--for", (last + m.period).String(), "--stats", statsFile)
		if err != nil {
			return err
		}
		agents, err := b.stats()
		if err != nil {
			return err
		}
		floor, want, err := m.runByHand()
		if err != nil {
			return err
		}
		written, err := os.ReadFile(b.path(resultFile))
		if err != nil {
			return err
		}
		if err := checkResults(string(written), want); err != nil {
			return err
		}
		steps := 0.0
		for _, a := range agents {
			steps += float64(a.Steps)
		}
		ours, theirs = append(ours, float64(long.cpu-short.cpu)/steps), append(theirs, float64(floor)/steps)
		ratios = append(ratios, float64(long.cpu-short.cpu)/float64(max(floor, 1)))
	}
	b.report(row{
		measure: m.about + ": CPU a step", figure: fmt.Sprintf("%.1f ns, %.1f times", median(ours), median(ratios)),
		peer: fmt.Sprintf("hand-written Go %.1f ns", median(theirs)), target: fmt.Sprintf("≤ %v times", m.limit), met: met(median(ratios) <= m.limit),
	})
	return nil
}

func (m mix) runByHand() (cpu time.Duration, results []float64, err error) {
	program := m.byHand()
	runtime.GC()
	before, err := cpuTime(os.Getpid())
	if err != nil {
		return 0, nil, err
	}
	for i := range m.instants + 1 {
		program.instant(time.Duration(i) * m.period)
	}
	after, err := cpuTime(os.Getpid())
	return after - before, program.results(), err
}

// checkResults compares the last row of resultFile with what the hand-written program has.
func checkResults(text string, want []float64) error {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		return err
	}
	if len(rows) < 2 {
		return fmt.Errorf("%s has no rows", resultFile)
	}
	last := rows[len(rows)-1][1:]
	if !slices.EqualFunc(last, want, func(cell string, want float64) bool {
		got, err := strconv.ParseFloat(strings.NewReplacer("true", "1", "false", "0").Replace(cell), 64)
		return err == nil && near(got, want)
	}) {
		return fmt.Errorf("the model gives %v for %v, and the hand-written program %v", last, rows[0][1:], want)
	}
	return nil
}
