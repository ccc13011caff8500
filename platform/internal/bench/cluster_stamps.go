package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// A stamp is one step of the plugin's class of that name.
type stamp struct {
	step int
	wall time.Time
	pid  int
}

// counter returns the agent "count", which writes 1, 2, 3 and so on.
func counter(on *node, period time.Duration) string {
	return pinned(on, agent("count", "expr", period, `<input name="count" as="n" initial="0"/>`, parameter("value", "n + 1")))
}

// stamper returns an agent that the counter triggers, and that records its steps in the file of its name.
func stamper(name string) string {
	return agent(name, "stamp", 0, input("count", "value", "x"), parameter("path", name))
}

// stamps returns at least one of a stamper's steps, in the order of their wall times.
func (b *bench) stamps(name string) ([]stamp, error) {
	text, err := os.ReadFile(b.path(name))
	if err != nil {
		return nil, err
	}
	return parseStamps(string(text))
}

// parseStamps sees that the n-th step, as the agent's state counts them, had the n-th sample.
func parseStamps(text string) (stamps []stamp, err error) {
	for line := range strings.Lines(text[:strings.LastIndexByte(text, '\n')+1]) {
		var s stamp
		var sample float64
		var wall int64
		if _, err := fmt.Sscan(line, &s.step, &sample, &wall, &s.pid); err != nil {
			return nil, fmt.Errorf("stamp %q: %w", line, err)
		}
		if sample != float64(s.step) {
			return nil, fmt.Errorf("step %d had sample %v", s.step, sample)
		}
		s.wall = time.Unix(0, wall)
		stamps = append(stamps, s)
	}
	if len(stamps) == 0 {
		return nil, fmt.Errorf("the agent has not stepped: %q", text)
	}
	slices.SortFunc(stamps, func(a, b stamp) int { return cmp.Or(a.wall.Compare(b.wall), a.step-b.step) })
	return stamps, nil
}

// finalStamps is for a stamper that has ended, and must have taken each step exactly once.
func (b *bench) finalStamps(name string) ([]stamp, error) {
	stamps, err := b.stamps(name)
	for i, s := range stamps {
		if s.step != i+1 {
			return nil, fmt.Errorf("agent %q took step %d in place of step %d", name, s.step, i+1)
		}
	}
	return stamps, err
}
