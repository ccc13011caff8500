package main

import (
	"fmt"
	"html"
	"os"
	"strconv"
	"strings"
	"time"
)

// The class and body of an agent that calculates scaled(x), built in and in the plugin.
var (
	exprStage   = stage{"expr", parameter("value", "x * 1.0001 + 1")}
	absStage    = stage{"expr", parameter("value", "abs(x) * 1.0001 + 1")}
	pluginStage = stage{class: "scale"}
)

type stage struct{ class, body string }

func scaled(x float64) float64 { return x*1.0001 + 1 }

// chained returns what n stages make of x.
func chained(x float64, n int) float64 {
	for range n {
		x = scaled(x)
	}
	return x
}

func model(name string, elements ...string) string {
	return fmt.Sprintf("<model name=%q>\n%s</model>\n", name, strings.Join(elements, ""))
}

// agent is triggered if its period is zero.
func agent(name, class string, period time.Duration, body ...string) string {
	clock := ""
	if period > 0 {
		clock = fmt.Sprintf(` period="%dms"`, period.Milliseconds())
	}
	return fmt.Sprintf("  <agent name=%q class=%q%s>%s</agent>\n", name, class, clock, strings.Join(body, ""))
}

func input(agent, attribute, as string) string {
	return fmt.Sprintf("<input name=%q attribute=%q as=%q/>", agent, attribute, as)
}

func parameter(name, value string) string {
	return fmt.Sprintf("<parameter name=%q>%s</parameter>", name, html.EscapeString(value))
}

func pluginElement(path string) string {
	return fmt.Sprintf("  <plugin path=\"%s\"/>\n", html.EscapeString(path))
}

// link names the i-th agent of a chain.
func link(i int) string { return "a" + strconv.Itoa(i) }

// chainOf returns link(0), which writes the time at each tick, and n stages that follow it.
func chainOf(n int, s stage, tick, period time.Duration) string {
	var text strings.Builder
	text.WriteString(agent(link(0), "expr", tick, parameter("value", "t")))
	for i := range n {
		text.WriteString(agent(link(i+1), s.class, period, input(link(i), "value", "x"), s.body))
	}
	return text.String()
}

// recorder returns a sink for an agent's value, in the form that parseSamples reads.
func recorder(of, path string, period time.Duration) string {
	return agent("out", "csv.write", period, input(of, "value", "x"), parameter("path", path), parameter("time", "seconds"),
		parameter("append", "false"))
}

type sample struct{ seconds, value float64 }

// parseSamples returns at least one sample.
func parseSamples(text string) ([]sample, error) {
	lines := strings.Fields(text)
	if len(lines) < 2 {
		return nil, fmt.Errorf("the output has no rows: %q", text)
	}
	samples := make([]sample, len(lines)-1)
	for i, line := range lines[1:] {
		if _, err := fmt.Sscanf(line, "%g,%g", &samples[i].seconds, &samples[i].value); err != nil {
			return nil, fmt.Errorf("output row %q: %w", line, err)
		}
	}
	return samples, nil
}

// samples reads what a recorder has written to out.csv.
func (b *bench) samples() ([]sample, error) { return b.samplesIn("out.csv") }

func (b *bench) samplesIn(file string) ([]sample, error) {
	text, err := os.ReadFile(b.path(file))
	if err != nil {
		return nil, err
	}
	return parseSamples(string(text))
}

// checkChain sees that each sample is what n stages make of its time. After a late or missed tick
// it may stem from an earlier one, so lag gives the period to go back by, or is zero.
func checkChain(samples []sample, n int, lag time.Duration) error {
	for _, s := range samples {
		want := chained(s.seconds, n)
		for t := s.seconds; lag > 0 && t > lag.Seconds()/2 && !near(s.value, want); {
			t -= lag.Seconds()
			want = chained(t, n)
		}
		if !near(s.value, want) {
			return fmt.Errorf("%d stages gave %v at %v s, want %v", n, s.value, s.seconds, chained(s.seconds, n))
		}
	}
	return nil
}
