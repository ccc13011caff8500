package signal

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents/agenttest"
)

var noon = time.Date(2024, 5, 1, 12, 0, 0, 0, time.UTC)

// A device feeds a window, which is restarted before every step, and notes each sum with its time in seconds after noon.
type device struct {
	*agenttest.Agent
	sums []string
}

func newDevice(t *testing.T, options ...agenttest.Option) *device {
	return &device{Agent: agenttest.Start(t, windowClass, options...)}
}

func (d *device) note() {
	if d.Written("sum") {
		d.sums = append(d.sums, fmt.Sprintf("%v@%v", d.Get("sum"), d.Time().Sub(noon).Seconds()))
	}
}

// send gives a sample after some time on the clock.
func (d *device) send(after time.Duration, second int, x float64) {
	d.Update()
	d.Set("x", x)
	d.SetTime(noon.Add(time.Duration(second) * time.Second))
	d.Step(after)
	d.note()
}

// want takes the remaining steps, and compares what was written.
func (d *device) want(t *testing.T, sums string, late int) {
	t.Helper()
	for d.Update(); d.Next(); d.Update() {
		d.note()
	}
	if got := strings.Join(d.sums, " "); got != sums || d.Notes().Late != late {
		t.Errorf("got %s with %d late, want %s with %d", got, d.Notes().Late, sums, late)
	}
}

func TestTumblingSpansGoByOwnTimes(t *testing.T) {
	for late, want := range map[string]struct {
		sums string
		late int
	}{"0": {"3@10 4@20 16@50", 3}, "5s": {"64@0 11@10 4@20 16@50", 1}, "1m": {"64@0 43@10 4@20 16@50", 0}} {
		d := newDevice(t, param("span", "10s"), param("mode", "tumbling"), param("late", late))
		for _, s := range [][2]int{{0, 1}, {-1, 64}, {9, 2}, {12, 4}, {8, 8}, {45, 16}, {7, 32}} {
			d.send(time.Millisecond, s[0], float64(s[1]))
		}
		d.want(t, want.sums, want.late)
	}
}

func TestTheClockClosesASpanButLeavesLaterOnesForABacklog(t *testing.T) {
	d := newDevice(t, param("span", "10s"), param("mode", "tumbling"))
	d.send(0, 0, 1)
	if d.want(t, "1@10", 0); d.Elapsed() != 11*time.Second {
		t.Errorf("the span was closed after %v", d.Elapsed())
	}
	d.send(time.Hour, 5, 2)
	d.send(0, 15, 4)
	d.send(0, 25, 8)
	d.want(t, "1@10 4@20 8@30", 1)
}

func TestASpanWaitsForTheBacklogAfterAGap(t *testing.T) {
	for want, backlog := range map[string][]int{"3@10 2@20": {5, 15}, "1@10": nil} {
		d := newDevice(t, param("span", "10s"), param("mode", "tumbling"))
		d.send(0, 0, 1)
		d.Pause(time.Hour)
		if d.Next(); d.Written("sum") {
			t.Error("the span was closed as soon as the gap ended")
		}
		for _, second := range backlog {
			d.send(time.Second, second, 2)
		}
		d.want(t, want, 0)
	}
}

func TestAWindowFollowsAClockThatIsSetBack(t *testing.T) {
	d := newDevice(t, param("span", "2s"), param("mode", "tumbling"))
	d.send(0, 3600, 100)
	for second := 1; second <= 5; second++ {
		d.send(time.Second, second, 1)
	}
	if d.want(t, "100@2 1@4 2@6", 2); t.Failed() {
		t.Log(d.sums)
	}
}

func TestSlidingSpansGoByOwnTimes(t *testing.T) {
	d := newDevice(t, param("span", "10s"))
	for _, s := range [][2]int{{0, 1}, {6, 2}, {12, 4}, {11, 8}, {2, 16}} {
		d.send(time.Millisecond, s[0], float64(s[1]))
	}
	d.want(t, "1@0 3@6 6@12 14@12 12@16 0@22", 1)
}

func TestShuffledSamplesGiveTheSpansOfSortedOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	d := newDevice(t, param("span", "7s"), param("mode", "tumbling"), param("late", "30s"))
	seconds, sums := []int{0}, map[int]int{}
	for len(seconds) < 500 {
		seconds = append(seconds, seconds[len(seconds)-1]+random.IntN(10))
	}
	for i := 1; i+3 < len(seconds); i += 3 {
		random.Shuffle(3, func(a, b int) { seconds[i+a], seconds[i+b] = seconds[i+b], seconds[i+a] })
	}
	for i, second := range seconds {
		d.send(time.Millisecond, second, float64(i))
		sums[second/7*7+7] += i
	}
	var want []string
	for end := 7; end <= slices.Max(seconds)+7; end += 7 {
		if sum, ok := sums[end]; ok {
			want = append(want, fmt.Sprintf("%d@%d", sum, end))
		}
	}
	d.want(t, strings.Join(want, " "), 0)
}

func TestOneWrongTimeClosesNoSpan(t *testing.T) {
	for want, seconds := range map[string][]int{
		"13@10 2@7210":       {0, 7200, 5, 6},
		"1@10 6@7210 8@7220": {0, 7200, 7205, 7212},
	} {
		d := newDevice(t, param("span", "10s"), param("mode", "tumbling"))
		for i, second := range seconds {
			d.send(time.Millisecond, second, float64(int(1)<<i))
		}
		d.want(t, want, 0)
	}
}
