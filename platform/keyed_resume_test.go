package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

func TestAKilledKeyedRunResumesToTheSameBytes(t *testing.T) {
	sh := shellWith(t, `<model clock="virtual" duration="20s" checkpoint="10ms" seed="7">
	  <plugin path="{PLUGIN}"/>
	  <agent name="noise" class="noise" period="1"/>
	  <agent name="fleet" class="expr">
	    <input name="noise" as="n"/>
	    <parameter name="id">int(abs(n) * 200)</parameter><parameter name="x">n</parameter>
	  </agent>
	  <agent name="brake" class="sum" timeout="10m">
	    <input name="noise"/>
	    <parameter name="work">10ms</parameter><parameter name="every">400</parameter>
	    <parameter name="gate">{GATE}</parameter><parameter name="stall-at">18000</parameter>
	  </agent>
	  <agent name="smooth" class="ewma" key="id" shards="3" max-keys="150" idle="300ms">
	    <input name="fleet" attribute="id"/><input name="brake" attribute="sum"/>
	  </agent>
	  <agent name="dog" class="watchdog" key="id" shards="2" idle="700ms">
	    <input name="fleet" attribute="id"/><input name="brake" attribute="sum"/>
	    <parameter name="after">300ms</parameter>
	  </agent>
	  <agent name="means" class="csv.write">
	    <input name="smooth" attribute="id"/><input name="smooth" attribute="value"/>
	    <parameter name="path">means.csv</parameter>
	  </agent>
	  <agent name="alarms" class="csv.write">
	    <input name="dog" attribute="id"/><input name="dog" attribute="silent"/>
	    <parameter name="path">alarms.csv</parameter>
	  </agent>
	  <agent name="starts" class="csv.write" period="19s">
	    <input name="brake" attribute="from"/>
	    <parameter name="path">starts.csv</parameter>
	  </agent>
	</model>`)
	run := sh.Start("run", "m.xml", "--data-dir", "data")
	platformtest.Eventually(t, "some rows", func() bool { return strings.Count(sh.Read("means.csv"), "\n") > 5000 })
	run.Kill()
	run = sh.Start("run", "m.xml", "--data-dir", "data")
	awaitStall(t, sh, "gate")
	run.Kill()
	openGate(t, sh)
	sh.OK("run", "m.xml", "--data-dir", "data")
	if from := numbers(t, sh, "starts.csv")[1][1]; from == 0 {
		t.Error("the run began again instead of resuming")
	}
	resumed := map[string]string{"means.csv": sh.Read("means.csv"), "alarms.csv": sh.Read("alarms.csv")}

	sh.OK("run", "m.xml", "--stats", "stats.json")
	for name, got := range resumed {
		if want := sh.Read(name); got != want {
			t.Errorf("the %d bytes of %s differ from the %d of an undisturbed run", len(got), name, len(want))
		}
	}
	stats := sh.Stats("stats.json")
	if stats.Agent("m/smooth#0").Evicted == 0 || stats.Agent("m/dog#0").Evicted == 0 || !strings.Contains(resumed["alarms.csv"], "true") {
		t.Errorf("want evictions and timers: %+v", stats.Models)
	}
}

func TestARunResumesWithAnotherNumberOfShards(t *testing.T) {
	sh := shellWith(t, `<model clock="virtual" duration="20s" checkpoint="10ms" seed="7">
	  <plugin path="{PLUGIN}"/>
	  <agent name="noise" class="noise" period="1"/>
	  <agent name="fleet" class="expr">
	    <input name="noise" as="n"/><parameter name="id">int(abs(n) * 200)</parameter>
	  </agent>
	  <agent name="brake" class="sum" timeout="10m">
	    <input name="noise"/><parameter name="work">10ms</parameter><parameter name="every">100</parameter>
	  </agent>
	  <agent name="smooth" class="ewma" key="id" shards="3" idle="300ms">
	    <input name="fleet" attribute="id"/><input name="brake" attribute="sum"/>
	  </agent>
	  <agent name="dog" class="watchdog" key="id" shards="3">
	    <input name="fleet" attribute="id"/><input name="brake" attribute="sum"/>
	    <parameter name="after">300ms</parameter>
	  </agent>
	  <agent name="means" class="csv.write">
	    <input name="smooth" attribute="id"/><input name="smooth" attribute="value"/><parameter name="path">means.csv</parameter>
	  </agent>
	  <agent name="alarms" class="csv.write">
	    <input name="dog" attribute="id"/><input name="dog" attribute="silent"/><parameter name="path">alarms.csv</parameter>
	  </agent>
	</model>`)
	model := sh.Read("m.xml")
	for i, shards := range []string{``, `shards="2"`, `shards="3"`, ``} {
		sh.Write("m.xml", strings.ReplaceAll(model, `shards="3"`, shards))
		run := sh.Start("run", "m.xml", "--data-dir", "data")
		platformtest.Eventually(t, "more rows", func() bool { return strings.Count(sh.Read("means.csv"), "\n") > 4000*(i+1) })
		run.Kill()
	}
	sh.Write("m.xml", model)
	wantMatch(t, sh.Start("run", "m.xml", "--data-dir", "data").Wait().Stderr, "restored the checkpoint")
	resumed := map[string]string{"means.csv": sh.Read("means.csv"), "alarms.csv": sh.Read("alarms.csv")}

	sh.OK("run", "m.xml")
	for name, got := range resumed {
		lines := strings.Split(got, "\n")
		for i, want := range strings.Split(sh.Read(name), "\n") {
			if lines[i] != want {
				t.Fatalf("line %d of %s is %q, and %q in an undisturbed run", i+1, name, lines[i], want)
			}
		}
	}
}

// fleetOf is the agent "fleet", which counts n up from 1 and takes each id from a formula.
func fleetOf(id string) string {
	return `<agent name="fleet" class="expr" period="2">
	  <input name="fleet" attribute="n" as="n"/>
	  <parameter name="n">n + 1</parameter><parameter name="id">` + id + `</parameter>
	</agent>`
}

func TestEveryKeyOutlivesAnUpdateAndItsPlugin(t *testing.T) {
	sh := shellWith(t, `<model checkpoint="30ms">
	  <plugin path="{PLUGIN}"/>`+fleetOf("int(n) % 50")+`
	  <agent name="total" class="sum" key="id"><input name="fleet" attribute="id"/><input name="fleet" attribute="n"/></agent>
	  {SINK}
	</model>`)
	run := sh.Start("run", "m.xml", "--stats", "stats.json")
	for round := range 2 {
		awaitSteps(sh, "m/out", 70)
		sh.OK("set", "m/total", fmt.Sprint("tag=", round+1))
		awaitSteps(sh, "m/out", 70)
		pid := sh.Get("m/total", "--key", "7")["pid"].Float()
		plugin, err := os.FindProcess(int(pid))
		noError(t, err)
		noError(t, plugin.Kill())
		sh.AwaitValue("m/total", "pid", func(v platformtest.Value) bool { return v.Good() && v.Float() != pid })
	}
	awaitSteps(sh, "m/out", 70)
	run.Stop()

	rows := numbers(t, sh, "out.csv")
	if counted := sh.Stats("stats.json").Agent("m/fleet").Steps; len(rows) != int(counted) {
		t.Errorf("%d samples gave %d rows", counted, len(rows))
	}
	var sums [50]float64
	for i, row := range rows {
		if sums[i%50] += float64(i + 1); row[0] != sums[i%50] {
			t.Fatalf("row %d has the sum %v, want %v", i+1, row[0], sums[i%50])
		}
	}
}

func TestACheckpointWritesOnlyTheKeysThatChanged(t *testing.T) {
	var keys []string
	for key := range 20_000 {
		keys = append(keys, fmt.Sprint(key))
	}
	sh := shellWith(t, `<model checkpoint="30ms">`+fleetOf("int(n) % 10")+`
	  <agent name="smooth" class="ewma" key="id" keys="`+strings.Join(keys, " ")+`">
	    <input name="fleet" attribute="id"/><input name="fleet" attribute="n"/>
	  </agent>
	</model>`)
	run := sh.Start("run", "m.xml", "--data-dir", "data")
	awaitCheckpoint(t, sh)
	before := sh.Read("data/checkpoint")
	awaitCheckpoint(t, sh)
	added, appended := strings.CutPrefix(sh.Read("data/checkpoint"), before)
	run.Stop()
	if !appended || len(added) > len(before)/4 {
		t.Errorf("to the %d bytes with all keys, some checkpoints have added %d", len(before), len(added))
	}

	sh.Write("data/checkpoint", "damaged")
	run = sh.Start("run", "m.xml", "--data-dir", "data")
	awaitSteps(sh, "m/smooth", 1)
	wantMatch(t, run.Stop().Stderr, `checkpoint is damaged .* from the other file`)
}

// In the sample, the keys 0 to 39 have had the samples 1 to 80 in turn. All later ones go to key -1.
func TestAStoredFolderWithKeysKeepsOpening(t *testing.T) {
	t.Parallel()
	sh := platformtest.New(t)
	noError(t, os.CopyFS(sh.Path("sample"), os.DirFS(filepath.Join("testdata", "keyed-folder"))))
	run := sh.Start("run", "sample/m.xml", "--data-dir", "sample")
	if keys := awaitSteps(sh, "m/smooth", 2).Keys; keys != 41 {
		t.Errorf("it has %d keys", keys)
	}
	for _, key := range []int{0, 17, 39} {
		if got := sh.Get("m/smooth", "--key", fmt.Sprint(key))["value"]; got.Float() != float64(key+21) {
			t.Errorf("key %d has the mean %v", key, got)
		}
	}
	wantMatch(t, run.Stop().Stderr, "restored the checkpoint")
}

func TestAShardThatHasNeverFinishedAStepIsInTheFirstCheckpoint(t *testing.T) {
	sh := shellWith(t, `<model clock="virtual" duration="50ms" checkpoint="10ms">
	  <plugin path="{PLUGIN}"/>`+fleetOf(`n == 3 ? 1 : 0`)+`
	  <agent name="each" class="sum" key="id" shards="2" timeout="10m">
	    <input name="fleet" attribute="id"/><input name="fleet" attribute="n"/>
	    <parameter name="work">1h</parameter><parameter name="every">3</parameter>
	  </agent>
	  <agent name="sums" class="csv.write">
	    <input name="each" attribute="id"/><input name="each" attribute="sum"/><parameter name="path">sums.csv</parameter>
	  </agent>
	</model>`)
	run := sh.Start("run", "m.xml", "--data-dir", "data")
	platformtest.Eventually(t, "a checkpoint", func() bool {
		info, err := os.Stat(sh.Path("data/checkpoint.copy"))
		return err == nil && info.Size() > 300
	})
	run.Kill()
	sh.Write("m.xml", strings.NewReplacer(`shards="2"`, `shards="3"`, ">1h<", ">1us<").Replace(sh.Read("m.xml")))
	if log := sh.Start("run", "m.xml", "--data-dir", "data").Wait().Stderr; !strings.Contains(log, "restored the checkpoint") || strings.Contains(log, "WARN") {
		t.Errorf("the run logs:\n%s", log)
	}
	resumed := sh.Read("sums.csv")
	sh.OK("run", "m.xml")
	if want := sh.Read("sums.csv"); resumed != want {
		t.Errorf("the resumed run wrote\n%s\nand an undisturbed one\n%s", resumed, want)
	}
}
