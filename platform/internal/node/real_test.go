package node_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/container"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// counter writes 1, 2, 3 and so on. It catches up after any stall of a loaded machine.
const counter = `<agent name="counter" class="expr" period="2" max-lag="1m">
	<input name="counter" as="n"/><parameter name="value">n + 1</parameter></agent>`

func summing(name, class, more string) string {
	return fmt.Sprintf(`<agent name=%q class=%q %s><input name="counter"/></agent>`, name, class, more)
}

func model(agents ...string) string {
	return `<model name="m" checkpoint="50">` + strings.Join(agents, "") + `</model>`
}

func TestUpdatesLoseNoSample(t *testing.T) {
	stay := counter + summing("here", "sum", "") + summing("there", inPlugin+"sum", "")
	r := start(t, node.Config{}, model(stay))
	for i := range 10 {
		for _, agent := range []string{"here", "there"} {
			must(r.Set(t.Context(), "m", agent, []agents.Param{{Name: "hang-at", Value: fmt.Sprint(-2 - i)}}))(t)
			must(r.Unset(t.Context(), "m", agent, nil))(t)
		}
		extra := fmt.Sprint("extra", i)
		if change := r.apply(model(stay, summing(extra, "sum", ""))); len(change.Added) != 1 || len(change.Changed) != 0 {
			t.Fatalf("the change is %+v", change)
		}
		r.steps(extra, 3)
	}
	for _, agent := range []string{"here", "there"} {
		r.exactSum(agent)
		if a := r.agent(agent); a.Dropped+a.Failures > 0 {
			t.Errorf("%+v", a)
		}
	}
}

func TestANewReaderGetsAValueThatIsNeverWrittenAgain(t *testing.T) {
	constant := `<agent name="counter" class="constant"><parameter name="value">7</parameter></agent>`
	r := start(t, node.Config{}, model(constant))
	r.until("the constant is written", func() bool { return r.values("counter")["value"] == 7 })
	r.apply(model(constant, summing("reader", inPlugin+"sum", `period="2"`)))
	r.until("it reaches the plugin", func() bool { return r.values("reader")["last"] == 7 })
}

func TestAHungStepIsAbandonedAndItsLaneReplayed(t *testing.T) {
	hanging := `<agent name="hung" class="sum" timeout="200"><input name="counter"/><parameter name="hang-at">60</parameter></agent>`
	release = make(chan struct{})
	r := start(t, node.Config{Isolate: func(agent string) int { return map[string]int{"counter": 1}[agent] }},
		model(counter, hanging, summing("bystander", "sum", "")))
	r.until("the step times out", func() bool { return strings.Contains(r.agent("hung").Error, "longer than 200ms") })
	close(release)
	r.until("both go on", func() bool { return r.values("hung")["last"] > 60 && r.values("bystander")["last"] > 60 })
	r.exactSum("hung")
	r.exactSum("bystander")
}

func TestASlowAgentGetsALaneOfItsOwn(t *testing.T) {
	slow := `<agent name="slow" class="sum" period="10"><input name="counter"/><parameter name="work">200</parameter></agent>`
	r := start(t, node.Config{}, model(counter, slow, summing("quick", "sum", "")))
	r.steps("slow", 8)
	// In one lane, the two would have taken a few steps for each of the slow agent's.
	if quick := r.agent("quick"); quick.Steps < 400 || r.agent("slow").Missed == 0 {
		t.Errorf("quick is %+v, and slow %+v", quick, r.agent("slow"))
	}
	r.exactSum("quick")
}

func TestAReaderWaitsOnlySoLongForASlowProducer(t *testing.T) {
	slow := `<agent name="slow" class="plugin.sum" period="20"><input name="counter"/><parameter name="work">100</parameter></agent>`
	reader := `<agent name="reader" class="sum" period="4" max-lag="1m"><input name="slow"/></agent>`
	r := start(t, node.Config{}, model(counter, slow, reader))
	r.steps("slow", 5)
	if a := r.agent("reader"); a.Steps < 50 || a.Late == 0 {
		t.Errorf("%+v", a)
	}
}

func TestPathsFromALiveSourceMeetInOneInstant(t *testing.T) {
	r := start(t, node.Config{}, model(
		`<agent name="counter" class="pulse"><parameter name="every">2</parameter></agent>`,
		`<agent name="quiet" class="plugin.pulse"><parameter name="every">1h</parameter></agent>`,
		summing("far", inPlugin+"sum", ""),
		`<agent name="meet" class="assert">
			<input name="counter" wait="1m"/><input name="far" attribute="last" wait="1m"/><input name="quiet" initial="0" wait="1m"/>
			<parameter name="that">counter == far + quiet</parameter>
		</agent>`))
	r.steps("meet", 100)
	if a := r.agent("meet"); a.Late+a.Failures > 0 {
		t.Errorf("%+v", a)
	}
}

func TestAHeldAgentKeepsItsStateAndCountsWhatItMisses(t *testing.T) {
	r := start(t, node.Config{}, model(counter, summing("total", "sum", "")))
	r.steps("total", 3)
	for range 2 { // asking again is no error
		must(r.Request(t.Context(), managers.Request{Action: managers.Hold, Model: "m", Agent: "total"}))(t)
	}
	held := r.agent("total")
	r.steps("counter", 10)
	if a := r.agent("total"); a.State != "holding" || a.Steps != held.Steps || a.Dropped == 0 {
		t.Errorf("%+v, after %+v", a, held)
	}
	r.exactSum("total")
	must(r.Request(t.Context(), managers.Request{Action: managers.Resume, Model: "m"}))(t)
	r.steps("total", 3)
}

func TestAWatchSeesEverySample(t *testing.T) {
	r := start(t, node.Config{}, model(counter))
	ctx, cancel := context.WithCancel(t.Context())
	var seen []float64
	_ = r.Watch(ctx, "m", node.Watching{Agents: []string{"counter"}}, func(updates []container.Update) error { // it ends by being cancelled
		for _, u := range updates {
			for _, s := range u.Samples {
				seen = append(seen, s.Readings[0].Value.Float)
			}
		}
		if len(seen) > 150 {
			cancel()
		}
		return nil
	})
	if cancel(); len(seen) <= 150 || seen[len(seen)-1]-seen[0] != float64(len(seen)-1) {
		t.Errorf("saw %v", seen)
	}
}

func TestTheDateJumpsBetweenTwoRuns(t *testing.T) {
	const text = `<model name="m"><agent name="clock" class="expr" period="10"><parameter name="value">t</parameter></agent></model>`
	data, date, reached := t.TempDir(), time.Now(), 0.0
	for _, jump := range []time.Duration{0, 8 * time.Hour, -time.Hour} {
		date = date.Add(jump)
		began := time.Now()
		r := start(t, node.Config{DataDir: data, Date: dated(date)}, text)
		before := r.agent("clock").Steps
		r.steps("clock", 5) // no stall
		// No burst: only the ticks within max-lag are caught up.
		if steps, most := r.agent("clock").Steps-before, uint64(time.Since(began)/(10*time.Millisecond))+12; steps > most {
			t.Errorf("after a jump of %v: %d steps, where at most %d were due", jump, steps, most)
		}
		if now := r.values("clock")["value"]; now <= reached {
			t.Errorf("after a jump of %v the run is at %v s, and was at %v s", jump, now, reached)
		} else {
			reached = now
		}
		r.close()
	}
}

func TestASlowFormulaGetsALaneOfItsOwn(t *testing.T) {
	slow := `<agent name="slow" class="expr" period="10"><input name="counter"/>
		<parameter name="value">sum(map(1..200000, # * counter))</parameter></agent>`
	r := start(t, node.Config{}, model(counter, slow))
	r.until("the counter no longer waits for it", func() bool {
		slow := r.agent("slow")
		return slow.Missed > 50 && r.agent("counter").Steps > 5*(slow.Steps+slow.Missed)
	})
}

func TestARunEndsWithAFileThatWasSpedUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.csv")
	if err := os.WriteFile(path, []byte("time,value\n2026-01-01 00:00,1\n2026-01-01 01:00,2\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	r := start(t, node.Config{}, model(
		`<agent name="counter" class="csv.read"><parameter name="path">`+path+`</parameter><parameter name="time">time</parameter></agent>`,
		summing("total", inPlugin+"sum", "")))
	r.until("the first row is read", func() bool { return r.values("total")["value"] == 1 })
	must(r.Set(t.Context(), "m", "counter", []agents.Param{{Name: "speed", Value: "36000"}}))(t)
	r.until("the run ends", func() bool { return r.Status(t.Context()).Models[0].Ended })
	if total := r.values("total")["value"]; total != 3 {
		t.Errorf("the total is %v", total)
	}
}
