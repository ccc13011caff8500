package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

func TestAKilledHostLeavesNoPlugin(t *testing.T) {
	t.Parallel()
	for _, gate := range []string{"start-gate", "gate"} {
		t.Run(gate, func(t *testing.T) {
			sh := shellWith(t, backlogModel)
			sh.Write(gate, "")
			run := sh.Start("run", "m.xml")
			plugin := awaitStall(t, sh, gate)
			gone := func() bool {
				state := procStatus(t, plugin, "State")
				return state == "" || state == "Z"
			}
			if gone() {
				t.Fatal("the plugin has ended by itself")
			}
			run.Kill()
			platformtest.Eventually(t, "the plugin to end", gone)
		})
	}
}

func TestAPluginThatBlocksIsRestartedFromItsState(t *testing.T) {
	sh := shellWith(t, `<model period="10" checkpoint="50ms">
	  <plugin path="{PLUGIN}"/>
	  <agent name="stuck" class="sum" timeout="1s">
	    <parameter name="gate">{GATE}</parameter>
	    <parameter name="stall-at">50</parameter>
	  </agent>
	  <agent name="reader" class="ewma"><input name="stuck" attribute="steps"/></agent>
	  <agent name="bystander" class="sine"/>
	</model>`)
	run := sh.Start("run", "m.xml", "--stats", "stats.json")
	failed := sh.AwaitAgent("m/stuck", "to fail", func(a managers.AgentStatus) bool { return a.State == "failed" })
	wantMatch(t, failed.Error, "longer than 1s")
	sh.AwaitValue("m/stuck", "steps", platformtest.Value.Stale)
	sh.AwaitValue("m/reader", "value", platformtest.Value.Stale)

	openGate(t, sh)
	sh.AwaitValue("m/stuck", "steps", atLeast(51))
	sh.AwaitValue("m/reader", "value", platformtest.Value.Good)
	if from := sh.Get("m/stuck")["from"]; from.Float() == 0 {
		t.Error("it was restarted without its state")
	}
	wantMatch(t, run.Stop().Stderr, `^agent "stuck" had \d+ failures?, the last: `)
	// Had they waited for the plugin, they would have missed about half of their ticks.
	for _, name := range []string{"m/bystander", "m/reader"} {
		if a := sh.Stats("stats.json").Agent(name); a.Failures > 0 || a.Missed > a.Steps/2 {
			t.Errorf("%s has suffered: %+v", name, a)
		}
	}
}

func TestAKilledPluginKeepsAnExactSum(t *testing.T) {
	sh := shellWith(t, `<model checkpoint="200ms">
	  <plugin path="{PLUGIN}"/>
	  <agent name="count" class="expr" period="2"><input name="count" as="n"/><parameter name="value">n + 1</parameter></agent>
	  <agent name="total" class="sum"><input name="count"/></agent>
	  {SINK}
	</model>`)
	run := sh.Start("run", "m.xml", "--stats", "stats.json")
	var pid float64
	for range 3 {
		pid = sh.AwaitValue("m/total", "pid", func(v platformtest.Value) bool { return v.Good() && v.Float() != pid }).Float()
		awaitSteps(sh, "m/out", 150)
		plugin, err := os.FindProcess(int(pid))
		noError(t, err)
		noError(t, plugin.Kill())
	}
	sh.AwaitValue("m/total", "pid", func(v platformtest.Value) bool { return v.Good() && v.Float() != pid })
	run.Stop()

	stats, rows := sh.Stats("stats.json"), numbers(t, sh, "out.csv")
	if counted, total := stats.Agent("m/count").Steps, stats.Agent("m/total"); len(rows) != int(counted) || total.Failures != 3 {
		t.Errorf("%d samples gave %d rows: %+v", counted, len(rows), total)
	}
	for i, row := range rows {
		if want := float64((i + 1) * (i + 2) / 2); row[0] != want {
			t.Fatalf("the sum of 1 to %d is %v, want %v", i+1, row[0], want)
		}
	}
}

func TestALoopThroughAPluginIsExactInVirtualTimeAndTimesOut(t *testing.T) {
	sh := shellWith(t, `<model period="1">
	  <plugin path="{PLUGIN}"/>
	  <agent name="count" class="expr"><input name="total" attribute="steps" as="n"/><parameter name="value">n + 1</parameter></agent>
	  <agent name="total" class="sum" timeout="1s">
	    <input name="count"/>
	    <parameter name="gate">{GATE}</parameter>
	    <parameter name="stall-at">2001</parameter>
	  </agent>
	  {SINK}
	</model>`)
	sh.OK("run", "m.xml", "--virtual", "--for", "2s")
	rows := numbers(t, sh, "out.csv")
	if len(rows) != 2000 {
		t.Errorf("got %d rows", len(rows))
	}
	for i, row := range rows {
		if want := float64((i + 1) * (i + 2) / 2); row[0] != want {
			t.Fatalf("the sum of 1 to %d is %v, want %v", i+1, row[0], want)
		}
	}
	wantMatch(t, sh.Expect(1, "run", "m.xml", "--virtual", "--for", "3s").Stderr, "longer than 1s")
}

func TestWhatAPluginPrintsGoesToTheLog(t *testing.T) {
	sh := shellWith(t, `<model clock="virtual" period="1s" duration="2s">
	  <plugin path="{PLUGIN}"/>
	  <agent name="talker" class="sum"><parameter name="say">hello from inside</parameter></agent>
	  <agent name="show" class="print"><input name="talker" attribute="steps" as="n"/></agent>
	</model>`)
	r := sh.OK("run", "m.xml")
	wantMatch(t, r.Stdout, `\A0 n=1\n1 n=2\n\z`)
	wantMatch(t, r.Stderr, `hello from inside.* plugin=faulty`)
}

func TestABusyAgentDoesNotDrift(t *testing.T) {
	sh := shellWith(t, `<model>
	  <plugin path="{PLUGIN}"/>
	  <agent name="busy" class="sum" period="10"><parameter name="work">3ms</parameter></agent>
	</model>`)
	limit := 3 * time.Second
	if os.Getenv("CI") == "true" {
		limit = time.Minute
	}
	sh.OK("run", "m.xml", "--for", limit.String(), "--stats", "stats.json")
	if a, want := sh.Stats("stats.json").Agent("m/busy"), uint64(limit/(10*time.Millisecond)); a.Steps+a.Missed != want || a.Steps == 0 {
		t.Errorf("%d steps and %d missed ticks, want %d in all", a.Steps, a.Missed, want)
	}
}

func TestAnAgentReplacedAHundredTimesIsHealthy(t *testing.T) {
	sh := shellWith(t, `<model>
	  <plugin path="{PLUGIN}"/>
	  <agent name="one" class="constant" period="5"><parameter name="value">1</parameter></agent>
	  <agent name="total" class="sum"><input name="one"/></agent>
	  {SINK}
	</model>`)
	run := sh.Start("run", "m.xml", "--stats", "stats.json")
	awaitSteps(sh, "m/total", 1)
	for i := 1; i <= 100; i++ {
		sh.OK("set", "m/total", fmt.Sprint("tag=", i))
	}
	sh.AwaitValue("m/total", "tag", atLeast(100))
	if a := awaitSteps(sh, "m/total", 10); a.State != "running" || a.Failures > 0 {
		t.Errorf("the last one is not healthy: %+v", a)
	}
	run.Stop()
	wantAllOnesAdded(t, sh)
}

func TestAPluginNeitherFloodsTheLogNorPutsASecretInIt(t *testing.T) {
	sh := shellWith(t, `<model name="m"><agent name="loud" class="sum" period="1"><parameter name="say" env="SECRET"/></agent></model>`)
	sh.Env = append(sh.Env, "SECRET=swordfish")
	plugins := filepath.Dir(platformtest.Build(t, "platform/testdata/faulty"))
	log := sh.OK("run", "m.xml", "--plugins", plugins, "--virtual", "--for", "100s").Stderr
	if len(log) > 1<<20 || strings.Contains(log, "swordfish") || !strings.Contains(log, "$SECRET plugin=faulty") {
		t.Fatalf("the log has %d bytes, and begins with %.200s", len(log), log)
	}
	wantMatch(t, log[len(log)-2000:], `lines were left out count=\d+ plugin=faulty`)
}
