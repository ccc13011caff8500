package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// watchedSpacing sets the agents' values apart: agent i writes t + i*watchedSpacing.
const watchedSpacing = 1_000_000

func watched(b *bench) error {
	length := cmp.Or(b.watchFor, sized(b, 10*time.Minute, 2*time.Second))
	agents := make([]string, crowd)
	for i := range agents {
		agents[i] = agent(link(i), "expr", slowPeriod, parameter("value", fmt.Sprintf("t + %d", i*watchedSpacing)))
	}
	if err := b.write("model.xml", model("watched", agents...)); err != nil {
		return err
	}
	run, err := b.serve("model.xml")
	if err != nil {
		return err
	}
	var stream watchStream
	watch, err := b.platform(&stream, "watch", "watched", "--json")
	if err != nil {
		return err
	}
	var u usage
	resident := make([]float64, 200)
	for i := range resident {
		if err := b.sleep(length / time.Duration(len(resident))); err != nil {
			return err
		}
		if _, err := watch.usage(); err != nil {
			return cmp.Or(watch.stop(), err)
		}
		if u, err = run.usage(); err != nil {
			return err
		}
		resident[i] = u.resident
	}
	if err := cmp.Or(watch.stop(), stream.err, run.stop()); err != nil {
		return err
	}
	if stream.checked == 0 {
		return fmt.Errorf("the watch printed nothing in %v", length)
	}
	quarter := len(resident) / 4
	second, last := median(resident[quarter:2*quarter]), median(resident[3*quarter:])
	b.report(
		row{measure: fmt.Sprintf("peak memory in %v", length), figure: mebibytes(u.peak), target: "≤ 100 MiB", met: met(u.peak <= 100*mib)},
		row{
			measure: "median memory, from the second quarter to the last", figure: mebibytes(second) + " to " + mebibytes(last),
			target: "flat: ≤ 5% more", met: met(last <= 1.05*second),
		},
		row{
			measure: "samples watched a second", figure: grouped(float64(stream.lines) / watch.wall.Seconds()),
			peer: grouped(crowd/slowPeriod.Seconds()) + " written",
		},
	)
	return nil
}

// A watchStream drains `watch --json`. To stay cheap it decodes one line in 97, which is prime so
// that every agent gets its turn.
type watchStream struct {
	rest           []byte
	lines, checked int
	latest         [crowd]float64
	err            error
}

func (w *watchStream) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if w.lines%97 == 0 {
			w.rest = append(w.rest, part...)
		}
		if part[len(part)-1] != '\n' {
			break
		}
		if len(w.rest) > 0 && w.err == nil {
			w.err = w.check(w.rest)
			w.checked++
		}
		w.rest = w.rest[:0]
		w.lines++
	}
	return len(p), nil
}

// check wants the value of one of the agent's ticks, and none older than the one before.
func (w *watchStream) check(line []byte) error {
	var s struct {
		Agent      string
		Attributes map[string]struct{ Value json.RawMessage }
	}
	if err := json.Unmarshal(line, &s); err != nil {
		return fmt.Errorf("the watch printed %q: %w", line, err)
	}
	i, nameErr := strconv.Atoi(strings.TrimPrefix(s.Agent, "a"))
	value, valueErr := strconv.ParseFloat(string(s.Attributes["value"].Value), 64)
	t := value - float64(i)*watchedSpacing
	if nameErr != nil || valueErr != nil || i < 0 || i >= crowd || t < w.latest[i] || t >= watchedSpacing ||
		math.Abs(math.Remainder(t, slowPeriod.Seconds())) > 1e-6 {
		return fmt.Errorf("the watch printed a wrong sample: %s", line)
	}
	w.latest[i] = t
	return nil
}
