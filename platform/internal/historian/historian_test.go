package historian_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/disk/simdisk"
	"github.com/tsdlplatform/tsdl-platform/internal/harness"
	"github.com/tsdlplatform/tsdl-platform/internal/instant"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/internal/wire"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/clock"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/historian"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/trend"
	"github.com/tsdlplatform/tsdl-platform/storage/history"
)

const dataDir = "/data"

// A node records one agent, m/a, on the clock of a bubble. Times are written as durations since the bubble began.
type node struct {
	*historian.Historian
	t     *testing.T
	drive *simdisk.Drive
	clock *clock.Clock
	tap   *historian.Tap
}

var began = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func start(t *testing.T, drive *simdisk.Drive) *node { return startWith(t, drive, 0) }

func startWith(t *testing.T, drive *simdisk.Drive, skew time.Duration) *node {
	mount := drive.Mount()
	harness.Must(t, disk.MakeFolder(mount, dataDir))
	store, err := history.OpenStore(mount, dataDir, historian.DefaultLimit)
	harness.Must(t, err)
	n := &node{t: t, drive: drive, clock: clock.New(time.Now().Add(skew), skew)}
	n.Historian = historian.Start(store, n.clock, slog.New(slog.DiscardHandler))
	t.Cleanup(n.Close)
	return n
}

func (n *node) open(m historian.Member) *node {
	m.Name, m.Key = "a", historian.NoKey
	if m.Attributes == nil {
		m.Attributes = []agents.Attribute{{Name: "x", Type: agents.Float}}
	}
	n.tap = n.Open("m", 1, func(int) historian.Member { return m }, func() {})
	return n
}

// The flags of a sample, as a lane encodes them.
const quiet, dated = 1, 8

func sample(at time.Duration, flags byte, x float64, own time.Duration) []byte {
	data := append(instant.Append(nil, lane.Instant{Time: began.Add(at).UnixNano()}), flags)
	if flags == dated {
		data = binary.AppendVarint(data, began.Add(own).UnixNano())
	}
	if data = wire.AppendFloat(append(data, 2), x); flags == quiet {
		data = binary.AppendVarint(data, began.Add(at).UnixNano())
	}
	return lane.AppendCaptured(nil, 0, &lane.Chunk{Data: append(data, 0)})
}

func (n *node) give(captured []byte) {
	now, skew := n.clock.Read()
	n.tap.Write(now, int64(skew), captured)
}

// write gives each value, and lets a period pass after it.
func (n *node) write(period time.Duration, values ...float64) {
	for _, x := range values {
		n.give(sample(time.Since(began), 0, x, 0))
		time.Sleep(period)
	}
}

func (n *node) source() trend.Source {
	return trend.Views(func(s history.Subject, allKeys bool) (*history.View, error) { return n.View(s, allKeys), nil })
}

func ask(t *testing.T, nodes ...*node) *trend.Trend {
	t.Helper()
	return askFor(t, trend.Question{}, nodes...)
}

func askFor(t *testing.T, q trend.Question, nodes ...*node) *trend.Trend {
	t.Helper()
	q.Model, q.Agent, q.Since = "m", "a", cmp.Or(q.Since, began.Format(time.RFC3339))
	sources := trend.Sources{Now: nodes[0].clock.Date(), ByNode: map[string]trend.Source{}}
	for i, n := range nodes {
		sources.ByNode[fmt.Sprint(i)] = n.source()
	}
	got, err := sources.Trend(t.Context(), q)
	harness.Must(t, err)
	return got
}

func expect(t *testing.T, want string, nodes ...*node) {
	t.Helper()
	answer := ask(t, nodes...)
	var words []string
	for _, s := range answer.Series {
		for _, p := range s.Points {
			word := fmt.Sprintf("%v=%s", p.Time.Sub(began), p.Value)
			if p.Min != nil {
				word += fmt.Sprintf("(%s..%s,%s,%d)", p.Min, p.Max, p.Mean, p.Count)
			}
			words = append(words, strings.TrimSuffix(word+":"+p.Quality, ":good"))
		}
	}
	for _, g := range answer.Gaps {
		words = append(words, fmt.Sprintf("gap:%v-%v", g.From.Sub(began), g.To.Sub(began)))
	}
	if got := strings.Join(words, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestASlowSignalKeepsEachSampleAndAFastOneItsSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, simdisk.New()).open(historian.Member{})
		n.write(990*time.Millisecond, 0.123456789, 2, 3)
		time.Sleep(1030 * time.Millisecond)
		n.write(250*time.Millisecond, 1, 9.87654321, -3, 2, 5, 5, 5, 5)
		const want = "0s=0.123456789 990ms=2 1.98s=3 4.75s=2(-3..9.876543,2.469136,4) 5.75s=5(5..5,5,4)"
		expect(t, want, n)
		time.Sleep(time.Minute)
		expect(t, want, n)
	})
}

func TestFullKeepsEverySampleAlsoOfOneTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, simdisk.New()).open(historian.Member{Mode: spec.FullHistory})
		n.write(0, 1, 1, 0.1+1e-16)
		n.write(time.Millisecond, 4, 5)
		expect(t, "0s=1 1ns=1 2ns=0.1000000000000001 3ns=4 1ms=5", n)
	})
}

func TestSamplesGoByTheirOwnTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, simdisk.New()).open(historian.Member{})
		time.Sleep(time.Minute)
		for _, own := range []time.Duration{30, 10, 20, 40} {
			n.give(sample(time.Minute, dated, float64(own), own*time.Second))
		}
		time.Sleep(time.Minute)
		expect(t, "10s=10 20s=20 30s=30 40s=40", n)
	})
}

func TestAPowerCutLosesUnderTenSecondsAndLeavesAGap(t *testing.T) {
	for life := 11; life < 17; life++ {
		synctest.Test(t, func(t *testing.T) {
			n := start(t, simdisk.New()).open(historian.Member{})
			n.write(10*time.Millisecond, make([]float64, life*100-1)...)
			n.drive.CutPower(rand.New(rand.NewPCG(uint64(life), 0)))
			cut := time.Now()
			time.Sleep(time.Minute)
			got := ask(t, start(t, n.drive))
			points := got.Series[0].Points
			if len(got.Gaps) != 1 || cut.Sub(got.Gaps[0].From) > 7*time.Second || len(points) < int(got.Gaps[0].From.Sub(began).Seconds()) {
				t.Errorf("after a cut at %v, there are %d seconds and the gaps %v", cut, len(points), got.Gaps)
			}
		})
	}
}

func TestLateSamplesOutlastAPowerCutOnceTheyAreWritten(t *testing.T) {
	const now = 2*time.Minute + time.Second
	for name, ahead := range map[string][]byte{"nothing": nil, "a present value": sample(0, quiet, 1, 0), "a sample in time": sample(now, 0, 3, 0)} {
		synctest.Test(t, func(t *testing.T) {
			n := start(t, simdisk.New()).open(historian.Member{})
			n.write(now, 1)
			n.give(append(ahead, sample(10*time.Second, 0, 2, 0)...))
			n.WriteLate()
			n.drive.CutPower(rand.New(rand.NewPCG(1, 0)))
			got := ask(t, start(t, n.drive)).Series[0].Points
			if len(got) < 2 || string(got[1].Value) != "2" {
				t.Errorf("with %s ahead of the late sample, the history has %v", name, got)
			}
		})
	}
}

func TestSilenceIsRecordedAndWritesLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, simdisk.New()).open(historian.Member{})
		n.write(time.Minute, 9)
		written := n.drive.Written()
		time.Sleep(time.Hour)
		if more := n.drive.Written() - written; more > 300e3 || written == 0 {
			t.Errorf("it wrote %d bytes, and %d more while idle", written, more)
		}
		halted := n.tap.Close(n.clock.Now())
		time.Sleep(time.Second)
		n.open(historian.Member{Halted: halted}).give(sample(0, quiet, 9, 0))
		time.Sleep(59 * time.Second)
		expect(t, "0s=9", n)
		n.tap.Close(n.clock.Now())
		n.Close()

		time.Sleep(time.Minute)
		n = start(t, n.drive).open(historian.Member{})
		n.give(sample(0, quiet, 9, 0))
		time.Sleep(time.Minute)
		expect(t, "0s=9 1h3m0s=9:held gap:1h2m0s-1h3m0s", n)
		sources := trend.Sources{Now: time.Now(), ByNode: map[string]trend.Source{"": n.source()}}
		day, err := sources.Trend(t.Context(), trend.Question{Model: "m", Agent: "a", Since: "2000-01-01", Every: "1d"})
		if err != nil || !day.Series[0].Points[0].Time.Equal(day.Gaps[0].To) {
			t.Errorf("the day's value must follow its gap, or it would not hold: %+v, %v", day, err)
		}
	})
}

func TestTheLaterOwnerSpeaksForTheTimeThatBothRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old := start(t, simdisk.New()).open(historian.Member{Epoch: 1})
		old.write(time.Second, 1, 2, 3, 4)
		heir := start(t, simdisk.New()).open(historian.Member{Epoch: 2})
		heir.give(sample(time.Second, quiet, 2, 0))
		old.write(20*time.Second, 5)
		heir.give(sample(2*time.Second, 0, 30, 0))
		heir.write(time.Second, 60)
		expect(t, "0s=1 1s=2 2s=30 24s=60", heir, old)

		// The first node gets the agent back, and replays from before the other had it.
		old.tap.Close(old.clock.Now())
		heir.tap.Close(heir.clock.Now())
		old.open(historian.Member{Epoch: 3}).give(sample(2*time.Second, 0, 3, 0))
		expect(t, "0s=1 1s=2 2s=3 3s=4 4s=5", heir, old)
	})
}

func TestASecondThatAFailoverSplitsLacksNoSampleWithoutAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old := start(t, simdisk.New()).open(historian.Member{Epoch: 1})
		old.write(250*time.Millisecond, 1, 1, 1, 1, 50, 1, 1, 1)
		heir := start(t, simdisk.New()).open(historian.Member{Epoch: 2})
		heir.give(sample(1750*time.Millisecond, 0, 1, 0))
		expect(t, "750ms=1(1..1,1,4) 1.75s=1 gap:1s-1.75s", heir, old)
	})
}

func TestWhatADeadNodeWroteAfterItsLastWindowCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const period = 100 * time.Millisecond
		old := start(t, simdisk.New()).open(historian.Member{Epoch: 1, Mode: spec.FullHistory})
		old.write(period, make([]float64, 60)...)
		old.drive.CutPower(rand.New(rand.NewPCG(1, 0)))
		heir := start(t, simdisk.New()).open(historian.Member{Epoch: 2, Mode: spec.FullHistory})
		for i := 45; i < 60; i++ {
			heir.give(sample(time.Duration(i)*period, 0, 0, 0))
		}
		if got := askFor(t, trend.Question{Every: "1h"}, heir, start(t, old.drive)).Series[0].Points[0]; got.Count != 60 {
			t.Errorf("it counts %d samples", got.Count)
		}
	})
}

func TestALateSampleWithdrawsTheValuesThatSeemedToHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, simdisk.New()).open(historian.Member{})
		n.write(3*time.Second, 1)
		for range 2 {
			n.open(historian.Member{Halted: n.tap.Close(n.clock.Now())}).give(sample(0, quiet, 1, 0))
			time.Sleep(10 * time.Second)
		}
		n.give(sample(2*time.Second, 0, 2, 0))
		expect(t, "0s=1 2s=2", n)
	})
}

func TestACorrectedDateLeavesAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, simdisk.New()).open(historian.Member{})
		n.write(1500*time.Millisecond, 1)
		n.clock.SetSkew(time.Hour)
		time.Sleep(time.Second)
		if wanted := n.tap.Wanted(); len(wanted) != 1 {
			t.Errorf("the lane is asked for the values of %v", wanted)
		}
		n.write(time.Second, 2)
		expect(t, "0s=1 1h0m2.5s=2 gap:1s-1h0m2s", n)
	})
}

func TestAnAgentThatStartsJustAfterTheDateWasSetBackClaimsNoFuture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, simdisk.New())
		n.clock.Shift(time.Hour)
		time.Sleep(1500 * time.Millisecond)
		n.clock.Shift(-time.Hour)
		n.open(historian.Member{}).write(10*time.Second, 1)
		n.tap.Close(n.clock.Now())
		time.Sleep(time.Minute)
		if got := ask(t, n).Gaps; len(got) == 0 || got[len(got)-1].From.Sub(began) != 11500*time.Millisecond {
			t.Errorf("the gaps are %v", got)
		}
	})
}

func TestWhatTheQueueHasNoRoomForIsAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, simdisk.New()).open(historian.Member{})
		n.write(1500*time.Millisecond, 1)
		rush := []byte(strings.Repeat(string(sample(1500*time.Millisecond, 0, 2, 0)), 1<<19))
		for n.Stats().Gaps == 0 {
			n.give(rush)
		}
		time.Sleep(time.Second)
		n.give(nil)
		time.Sleep(time.Second)
		n.write(time.Second, 3)
		if got := ask(t, n); len(got.Gaps) != 1 || got.Gaps[0].From.Sub(began) != 1500*time.Millisecond || got.Gaps[0].To.Sub(began) != 2500*time.Millisecond {
			t.Errorf("the gaps are %v", got.Gaps)
		}
	})
}

func TestRecordingGoesOnAfterAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, simdisk.New()).open(historian.Member{})
		n.drive.SetFull(true)
		n.write(time.Second, make([]float64, 900)...)
		n.drive.SetFull(false)
		n.write(time.Second, make([]float64, 60)...)
		got, recorded := ask(t, n), time.Since(began)
		for _, g := range got.Gaps {
			recorded -= g.To.Sub(g.From)
		}
		points := len(got.Series[0].Points)
		if len(got.Gaps) == 0 || n.Stats().Gaps == 0 || points < int(recorded.Seconds()) || time.Since(got.Gaps[len(got.Gaps)-1].To) < 50*time.Second {
			t.Errorf("%v count as recorded, with %d samples and the gaps %v", recorded, points, got.Gaps)
		}
	})
}

func TestAPowerCutInASilenceLosesAboutAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, simdisk.New()).open(historian.Member{})
		n.write(time.Hour, 9)
		n.drive.CutPower(rand.New(rand.NewPCG(1, 0)))
		if got := ask(t, start(t, n.drive)); len(got.Gaps) != 1 || time.Since(got.Gaps[0].From) > 70*time.Second {
			t.Errorf("the gaps are %v", got.Gaps)
		}
	})
}

func TestReplayedSamplesCountOnce(t *testing.T) {
	const period, last = 100 * time.Millisecond, 89
	for _, mode := range []spec.History{0, spec.FullHistory} {
		for _, powerCut := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				n := start(t, simdisk.New()).open(historian.Member{Mode: mode})
				for i := range 75 {
					n.write(period, float64(i))
				}
				if powerCut {
					n.drive.CutPower(rand.New(rand.NewPCG(1, 0)))
					n = start(t, n.drive)
				} else {
					n.tap.Close(n.clock.Now())
				}
				time.Sleep(10 * time.Second)
				n.open(historian.Member{Mode: mode})
				for i := 23; i <= last; i++ {
					n.give(sample(time.Duration(i)*period, 0, float64(i), 0))
				}
				time.Sleep(10 * time.Second)
				got := askFor(t, trend.Question{Every: "1h"}, n).Series[0].Points
				if len(got) != 1 || got[0].Count != last+1 || string(got[0].Mean) != "44.5" {
					t.Errorf("mode %v, power cut %t: got %d points, the first with a count of %d and a mean of %s", mode, powerCut, len(got), got[0].Count, got[0].Mean)
				}
			})
		}
	}
}

func TestAValueEndsWithItsAttribute(t *testing.T) {
	for change, successor := range map[string]historian.Member{
		"reset":   {Reset: true},
		"renamed": {Attributes: []agents.Attribute{{Name: "y", Type: agents.Float}}},
		"retyped": {Attributes: []agents.Attribute{{Name: "x", Type: agents.Bool}}},
	} {
		t.Run(change, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := start(t, simdisk.New()).open(historian.Member{})
				n.write(time.Second, 9)
				successor.Halted = n.tap.Close(n.clock.Now())
				time.Sleep(time.Second)
				n.open(successor)
				time.Sleep(time.Minute)
				expect(t, "0s=9 gap:1s-1.000000001s", n)
				if got := askFor(t, trend.Question{Since: "1s"}, n); len(got.Series) > 0 {
					t.Errorf("it still has %+v", got.Series)
				}
			})
		})
	}
}

func TestAValueFromBeforeTheDateWasSetBackDoesNotHoldOn(t *testing.T) {
	for _, restart := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			n := start(t, simdisk.New()).open(historian.Member{})
			time.Sleep(time.Minute)
			n.write(10*time.Second, 9)
			if restart {
				n.tap.Close(n.clock.Now())
				n.Close()
				n = startWith(t, n.drive, -time.Minute).open(historian.Member{})
			} else {
				n.clock.SetSkew(-time.Minute)
			}
			time.Sleep(5 * time.Second)
			n.tap.Wanted()
			set := time.Since(began)
			n.write(2*time.Minute, 20)
			if n.tap.Wanted() != nil {
				n.give(sample(set, quiet, 20, 0))
			}
			if got := askFor(t, trend.Question{Since: "1s"}, n); len(got.Series) != 1 || string(got.Series[0].Points[0].Value) != "20" {
				t.Errorf("restart %t: got %+v", restart, got.Series)
			}
		})
	}
}

func TestNoValueHoldsIntoTheFuture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, simdisk.New()).open(historian.Member{})
		n.write(time.Minute, 9)
		if got := askFor(t, trend.Question{Until: "2000-01-02"}, n); len(got.Gaps) != 1 || !got.Gaps[0].From.Equal(time.Now()) || !got.Gaps[0].To.Equal(got.Until) {
			t.Errorf("the gaps are %v", got.Gaps)
		}
	})
}

func TestSamplesThatHaveWaitedThroughAStopCoverOnlyTheirOwnTime(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		restart bool
		waiting []time.Duration
		want    string
	}{
		{true, []time.Duration{9 * s}, "0s=1 9s=2 gap:10s-1m0s"},
		{false, []time.Duration{9 * s}, "0s=1 9s=2 gap:10s-1m0s"},
		{true, []time.Duration{9 * s, 12 * s, 15 * s}, "0s=1 9s=2 12s=2 15s=2 gap:15.000000001s-1m0s"},
		{true, []time.Duration{9 * s, 54 * s, 57 * s}, "0s=1 9s=2 54s=2 57s=2 gap:10s-54s"},
		{true, []time.Duration{9 * s, 13 * s, 20 * s, 30 * s, 45 * s}, "0s=1 9s=2 13s=2 20s=2 30s=2 45s=2"},
	} {
		synctest.Test(t, func(t *testing.T) {
			n := start(t, simdisk.New()).open(historian.Member{})
			n.write(10*s, 1)
			n.tap.Close(n.clock.Now())
			if c.restart {
				n.Close()
			}
			if time.Sleep(50 * s); c.restart {
				n = start(t, n.drive)
			}
			n.open(historian.Member{})
			for _, at := range c.waiting {
				n.give(sample(at, 0, 2, 0))
				time.Sleep(3 * s)
			}
			expect(t, c.want, n)
			time.Sleep(time.Minute)
			expect(t, c.want, n)
		})
	}
}
