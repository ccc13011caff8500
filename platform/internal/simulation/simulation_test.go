// The tests here run whole clusters in one process, on a simulated network, disk and clock. A seed chooses
// a schedule of faults, under which workloads run and check the platform's promises.
//
// To add a fault, add it to [faults]. To add a promise, add a [workload] to [workloads].
package simulation

import (
	"flag"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var (
	firstSeed = flag.Uint64("sim.seed", 1, "the seed of the first schedule")
	schedules = flag.Uint64("sim.schedules", 24, "how many schedules to run")
	only      = flag.String("sim.workload", "", "run only the workload of this name")
	traceDir  = flag.String("sim.traces", "", "the folder for the traces of failures, in place of a new temporary one")
	hangTime  = flag.Duration("sim.hang", time.Minute, "how long, on the real clock, a schedule may make no progress")
	debugLogs = flag.Bool("sim.debug", false, "put the nodes' debug logs in the traces")
)

// TestSchedules runs one schedule for each seed. Goroutines do not repeat exactly, so a seed that has
// failed may need several tries to fail again:
//
//	go test ./platform/internal/simulation -sim.seed 17 -sim.schedules 1 -count 20 -sim.debug
func TestSchedules(t *testing.T) {
	if *only != "" && workloads[*only] == nil {
		t.Fatalf("there is no workload %q", *only)
	}
	debug.SetGCPercent(400)
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := newSchedule(seed, *only)
			tr := newTrace(s)
			inBubble(t, tr, func() { simulate(s, tr) })
			tr.report(t)
		})
	}
}

func TestNewVotersKeepTheirLeader(t *testing.T) {
	s := schedule{nodes: 5}
	tr := newTrace(s)
	inBubble(t, tr, func() {
		c := newCluster(s, tr)
		defer c.close()
		c.form()
		for i := 0; i < 25 && !c.failed(); i++ {
			time.Sleep(200 * time.Millisecond)
			for _, h := range c.hosts {
				if p := h.running(); !p.Vitals(p.ctx).Raft.Led {
					c.failf("leader", "node %s has lost its leader, though nothing has failed", h.name)
				}
			}
		}
	})
	tr.report(t)
}

// inBubble runs a function on the simulated clock, and fails the trace if it leaves goroutines behind.
func inBubble(t *testing.T, tr *trace, run func()) {
	done := make(chan struct{})
	defer close(done)
	go watchForHang(t, tr, done)
	var bubble string
	defer func() {
		if cause := recover(); cause != nil {
			tr.failf("goroutines", "%v", cause)
			tr.attach("goroutines", stacks(bubble))
		}
	}()
	synctest.Test(t, func(*testing.T) {
		bubble = ownBubble()
		run()
	})
}

// watchForHang runs on the real clock. Nothing can end a bubble that hangs, so it ends the process.
func watchForHang(t *testing.T, tr *trace, done <-chan struct{}) {
	for size := -1; size != tr.size(); {
		size = tr.size()
		select {
		case <-time.After(*hangTime):
		case <-done:
			return
		}
	}
	tr.failf("progress", "the simulated clock stands still; look for a goroutine that spins, or waits for a mutex")
	tr.attach("goroutines", stacks(""))
	tr.report(t)
	panic(t.Name() + " hangs; the trace is in " + tr.path)
}

// ownBubble returns the words by which a stack names the caller's bubble.
func ownBubble() string {
	buffer := make([]byte, 128)
	return regexp.MustCompile(`synctest bubble \d+\]`).FindString(string(buffer[:runtime.Stack(buffer, false)]))
}

// stacks returns the stacks of all goroutines that contain some text.
func stacks(text string) string {
	buffer := make([]byte, 16<<20)
	var found []string
	for stack := range strings.SplitSeq(string(buffer[:runtime.Stack(buffer, true)]), "\n\n") {
		if strings.Contains(stack, text) {
			found = append(found, stack)
		}
	}
	return strings.Join(found, "\n\n")
}

// simulate forms a cluster, runs the workloads under the schedule's faults, and checks them once all is mended.
func simulate(s schedule, tr *trace) {
	c := newCluster(s, tr)
	defer c.close()
	if !c.form() {
		return
	}
	var running []workload
	for _, name := range s.workloads {
		running = append(running, workloads[name](c))
	}
	if tr.failed() {
		return
	}
	stop := c.runClients(running)
	c.play(s)
	stop()
	if !c.awaitWhole() {
		return
	}
	if running[0].movesDates {
		slices.Reverse(running)
	}
	for _, w := range running {
		w.check()
	}
	c.checkAgreement()
	c.checkEvents()
	c.checkLevel()
	c.checkWitness()
	c.awaitReady()
}
