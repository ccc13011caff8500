package clustertest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/recording"
	"github.com/tsdlplatform/tsdl-platform/storage/history"
)

const mebibyte = 1 << 20

// A gauge is something that a node uses. It is flat unless it rises by a tenth and its slack.
type gauge struct {
	name  string
	slack float64
	// lasting says that a restart does not reset it.
	lasting bool
	read    func(n *node, metrics map[string]float64) float64
}

func metric(name string, unit float64) func(*node, map[string]float64) float64 {
	return func(_ *node, metrics map[string]float64) float64 { return metrics[name] / unit }
}

var gauges = []gauge{
	{"resident MiB", 4, false, metric("process_resident_memory_bytes", mebibyte)},
	{"heap MiB", 2, false, metric("go_memstats_next_gc_bytes", mebibyte)},
	{"plugin MiB", 4, false, func(n *node, _ map[string]float64) float64 { return n.pluginMemory() / mebibyte }},
	{"goroutines", 5, false, metric("go_goroutines", 1)},
	{"handles", 3, false, metric("process_open_fds", 1)},
	{"disk MiB", 1, true, func(n *node, _ map[string]float64) float64 { return n.diskUse() / mebibyte }},
}

// A reading holds a value for each of the gauges.
type reading struct {
	at      time.Duration
	process int
	values  []float64
}

// vitals follows what the nodes use.
type vitals struct {
	c        *cluster
	began    time.Time
	token    string
	csv      *os.File
	readings map[*node][]reading
}

func (c *cluster) newVitals() *vitals {
	c.t.Helper()
	csv, err := os.Create(filepath.Join(c.sh.Logs, "vitals.csv"))
	c.must(err)
	c.t.Cleanup(func() { csv.Close() })
	fmt.Fprint(csv, "seconds,node,process")
	for _, g := range gauges {
		fmt.Fprint(csv, ",", g.name)
	}
	return &vitals{c: c, began: time.Now(), token: strings.TrimSpace(c.sh.OK("token").Stdout), csv: csv, readings: map[*node][]reading{}}
}

// sample reads all nodes, which must be running.
func (v *vitals) sample() {
	v.c.t.Helper()
	for _, n := range v.c.nodes {
		var metrics map[string]float64
		v.c.await("the metrics of node "+n.name, func() (err error) {
			metrics, err = n.scrape(v.token)
			return err
		})
		r := reading{at: time.Since(v.began), process: n.process.Pid()}
		fmt.Fprintf(v.csv, "\n%.0f,%s,%d", r.at.Seconds(), n.name, r.process)
		for _, g := range gauges {
			r.values = append(r.values, g.read(n, metrics))
			fmt.Fprintf(v.csv, ",%.1f", r.values[len(r.values)-1])
		}
		v.readings[n] = append(v.readings[n], r)
	}
}

func (n *node) scrape(token string) (map[string]float64, error) {
	request, err := http.NewRequest(http.MethodGet, n.address()+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	client := http.Client{Transport: &http.Transport{DialContext: n.dial, DisableKeepAlives: true}, Timeout: platformtest.Patience}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	metrics := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		metrics[name], _ = strconv.ParseFloat(value, 64) // comments count as zero
	}
	if metrics["go_goroutines"] == 0 {
		err = errors.Join(err, fmt.Errorf("the answer is %.200s", text))
	}
	return metrics, err
}

// plugins returns the processes that the node has started.
func (n *node) plugins() (processes []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", n.process.Pid()))
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have ended
		for field := range strings.FieldsSeq(string(text)) {
			process, err := strconv.Atoi(field)
			n.c.must(err)
			processes = append(processes, process)
		}
	}
	return processes
}

func (n *node) pluginMemory() (bytes float64) {
	for _, process := range n.plugins() {
		var size, resident int
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", process)) // one that has ended uses none
		_, _ = fmt.Sscan(string(text), &size, &resident)
		bytes += float64(resident * os.Getpagesize())
	}
	return bytes
}

// diskUse counts at least a block for each file and folder, so that it shows a pile of empty ones too. It leaves out the
// history and the recordings, which are meant to grow up to their limits, and shrink on a full disk.
func (n *node) diskUse() (bytes float64) {
	_ = filepath.Walk(n.folder(), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && (info.Name() == history.FolderName || info.Name() == recording.FolderName) {
			return filepath.SkipDir
		} else if err == nil {
			bytes += float64(max(info.Size(), 4096))
		}
		return nil // files come and go
	})
	return bytes
}

// leastSpan is the least time that shows a trend, once its first third has gone on warming up.
const leastSpan = 5 * time.Minute

// trend returns the lower quartiles of a gauge in the third and in the last sixth of some readings.
// Faults and visiting agents make peaks, but a leak raises the floor.
func trend(readings []reading, gauge int) (early, late float64) {
	floor := func(sixth int) float64 {
		var values []float64
		from := len(readings) * sixth / 6
		for _, r := range readings[from:max(len(readings)*(sixth+1)/6, from+1)] {
			values = append(values, r.values[gauge])
		}
		slices.Sort(values)
		return values[len(values)/4]
	}
	return floor(2), floor(5)
}

func span(readings []reading) time.Duration { return readings[len(readings)-1].at - readings[0].at }

// longestLife returns the readings of the process that has the most.
func longestLife(readings []reading) (longest []reading) {
	for from, to := 0, 1; to <= len(readings); to++ {
		if readings[to-1].process != readings[from].process {
			from = to - 1
		}
		if to-from > len(longest) {
			longest = readings[from:to]
		}
	}
	return longest
}

// judge returns a node's row of the table, and the gauges that have grown.
func judge(all []reading) (row string, grown []string) {
	life := longestLife(all)
	row = span(life).Round(time.Second).String()
	for i, g := range gauges {
		readings := life
		if g.lasting {
			readings = all
		}
		early, late := trend(readings, i)
		cell := fmt.Sprintf("%.4g > %.4g", math.Round(10*early)/10, math.Round(10*late)/10)
		if span(readings) < leastSpan {
			cell = "(" + cell + ")"
		} else if late > early*1.1+g.slack {
			cell, grown = cell+" !", append(grown, g.name)
		}
		row += "\t" + cell
	}
	return row, grown
}

// check prints the table, and fails the test if anything has grown.
func (v *vitals) check() {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "node\tlongest life")
	for _, g := range gauges {
		fmt.Fprint(table, "\t", g.name)
	}
	for _, n := range v.c.nodes {
		if len(v.readings[n]) == 0 {
			return
		}
		row, grown := judge(v.readings[n])
		fmt.Fprintf(table, "\n%s\t%s", n.name, row)
		if len(grown) > 0 {
			v.c.t.Errorf("on node %s, these have grown: %s", n.name, strings.Join(grown, ", "))
		}
	}
	fmt.Fprintln(table)
	table.Flush()
	v.c.t.Logf("early > late, in brackets where less than %v is too short to judge:\n%s", leastSpan, &text)
}

func TestTheCheckOfVitalsFindsALeak(t *testing.T) {
	for name, test := range map[string]struct {
		use   func(minute int) (value, process int)
		grown int
	}{
		"a warm-up":               {func(m int) (int, int) { return 100 + 10*min(m, 9), 1 }, 0},
		"a leak":                  {func(m int) (int, int) { return 100 + 2*m, 1 }, len(gauges)},
		"a leak before a restart": {func(m int) (int, int) { return 100 + 4*(m%20), m / 20 }, len(gauges) - 1},
		"a leak through restarts": {func(m int) (int, int) { return 100 + 2*m, m / 2 }, 1},
	} {
		var readings []reading
		for minute := range 30 {
			value, process := test.use(minute)
			readings = append(readings, reading{time.Duration(minute) * time.Minute, process, slices.Repeat([]float64{float64(value)}, len(gauges))})
		}
		if row, grown := judge(readings); len(grown) != test.grown {
			t.Errorf("with %s: %s", name, row)
		}
	}
}
