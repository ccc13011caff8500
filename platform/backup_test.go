package main_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/mosquittotest"
	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

const sampleBackup = "internal/backup/testdata/version-1.backup"

var addSampleBackup = flag.Bool("add-sample-backup", false, "write "+sampleBackup+", if there is none")

// runningSum counts and adds up the samples of an attribute.
func runningSum(name, source, attribute, more string) string {
	return fmt.Sprintf(`<agent name=%[1]q class="expr" %[4]s>
	  <input name=%[2]q attribute=%[3]q as="n"/><input name=%[1]q attribute="samples" as="k"/><input name=%[1]q attribute="sum" as="s"/>
	  <parameter name="when">!stale(n)</parameter>
	  <parameter name="samples">k + 1</parameter><parameter name="sum">s + n</parameter><parameter name="last">n</parameter>
	</agent>`, name, source, attribute, more)
}

// plantAgents has a counter at 500 Hz, with sums in a chain and by key. The agent "fixed" is pinned to a node.
func plantAgents(pin string) []string {
	return []string{
		`<agent name="count" class="expr" period="2"><input name="count" attribute="value" as="n"/>
		  <parameter name="value">n + 1</parameter><parameter name="id">string(int(n) % 5)</parameter></agent>`,
		runningSum("far", "count", "value", ""), runningSum("back", "far", "last", ""), runningSum("fixed", "count", "value", `container="`+pin+`"`),
		`<agent name="each" class="expr" key="id" shards="2"><input name="count" attribute="id"/><input name="count" attribute="value" as="n"/>
		  <input name="each" attribute="samples" as="k"/><parameter name="samples">k + 1</parameter><parameter name="last">n</parameter></agent>`,
		`<agent name="go" class="button"><parameter name="pulse">10ms</parameter></agent>`,
		`<agent name="presses" class="expr"><input name="go" as="x"/><input name="presses" as="n"/><parameter name="value">x ? n + 1.0 : n</parameter></agent>`,
		`<agent name="level" class="constant"><parameter name="value">1</parameter></agent>`,
		`<agent name="wave" class="sine" period="100" max-lag="1000h"/>`, `<agent name="idle" class="sine" period="100"/>`, setpoint("20"),
	}
}

// wantEverySample waits until a [runningSum] has passed a count, and checks that it has had each sample once.
func wantEverySample(t *testing.T, sh *platformtest.Shell, agent string, beyond float64) {
	t.Helper()
	got := sh.AwaitAttributes("m/"+agent, "last", atLeast(beyond))
	if last := got["last"].Float(); got["samples"].Float() != last || got["sum"].Float() != last*(last+1)/2 {
		t.Errorf("of the samples 1 to %v, %s has had %v, with the sum %v", last, agent, got["samples"], got["sum"])
	}
}

// wantPlantRestored checks all but the pinned agent. The counter had reached a count before the backup.
func wantPlantRestored(t *testing.T, sh *platformtest.Shell, count float64) {
	t.Helper()
	now := sh.AwaitValue("m/count", "value", atLeast(0)).Float()
	if now < count {
		t.Errorf("the count is back at %v, from %v", now, count)
	}
	wantEverySample(t, sh, "far", now+50)
	wantEverySample(t, sh, "back", now+50)
	for key := range 5 {
		got := sh.AwaitAttributes("m/each", "last", atLeast(now+50), "--key", fmt.Sprint(key))
		if want := (int(got["last"].Float()) + 4) / 5; got["samples"].Float() != float64(want) {
			t.Errorf("key %d has had %v samples of %d", key, got["samples"], want)
		}
	}
	for target, want := range map[string]string{"m/presses": "1", "m/sp": "65", "m/level": "7"} {
		if got := sh.AwaitValue(target, "value", atLeast(0)); got.String() != want {
			t.Errorf("%s is %v, want %s", target, got, want)
		}
	}
	status := sh.Status()
	if idle := status.Agent("m/idle"); idle.State != "holding" {
		t.Errorf("the agent that was held is %s", idle.State)
	}
	if wave := status.Agent("m/wave"); wave.Missed > 0 || wave.Steps > 10_000 {
		t.Errorf("the time away has left %d steps, and %d missed ticks", wave.Steps, wave.Missed)
	}
}

func newNode(t *testing.T, name string) *platformtest.Node {
	t.Helper()
	n := platformtest.New(t).StartNode(name, "--bootstrap") // it has a key of its own
	n.Client.AwaitNodes(1, 1)
	return n
}

func TestABackupUnderLoadRestoresOntoOtherNodes(t *testing.T) {
	t.Parallel()
	nodes := platformtest.New(t).StartCluster(3, "--strategy", "none")
	old := nodes[0].Client
	old.OK("apply", writeModel(old, "m", append(plantAgents("c"), runningSum("gone", "count", "value", ""))...))
	gone := old.AwaitValue("m/gone", "samples", atLeast(20)).Float()
	old.OK("apply", writeModel(old, "m", plantAgents("c")...))
	for agent, node := range map[string]string{"count": "a", "far": "b", "back": "a"} {
		old.OK("move", "m/"+agent, node)
	}
	old.OK("set", "m/sp", "value=65")
	old.OK("hold", "m/idle")
	old.OK("force", "m/level", "value=7")
	old.OK("press", "m/go")
	old.AwaitValue("m/presses", "value", equals("1"))
	token := strings.TrimSpace(old.OK("token", "create", "night-shift", "--role", "engineer").Stdout)
	count := old.AwaitValue("m/fixed", "last", atLeast(100)).Float()

	file := old.Path("plant.backup")
	if saved := nodes[1].Client.OK("backup", file); saved.Stderr != "" {
		t.Errorf("the backup has notes: %s", saved.Stderr)
	}
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the file is %v: %v", info, err)
	}
	whole := old.Read("plant.backup")
	if _, err := os.Stat(sampleBackup); *addSampleBackup && err != nil {
		noError(t, os.WriteFile(sampleBackup, []byte(whole), 0o666))
	}
	wantMatch(t, old.Expect(2, "backup", "m.xml").Stderr, "not a backup, so it is not replaced")
	wantMatch(t, old.Expect(2, "restore", file).Stderr, `has the model "m".*nothing has changed`)
	apiUser{t, nodes[0].HTTP, token}.expect(403, "GET /v1/backup", "", "")
	wantEverySample(t, old, "back", count+100)

	nodes[2].Kill()
	wantMatch(t, old.OK("backup", "without-c.backup").Stderr, `1 of the agents of model "m" wait for a node; their state is from copies`)
	nodes[1].Kill()

	t.Run("one node", func(t *testing.T) {
		t.Parallel()
		solo := newNode(t, "solo")
		sh := solo.Client
		user := apiUser{t, solo.HTTP, strings.TrimSpace(sh.OK("token").Stdout)}
		for cause, text := range map[string]string{"cut short": whole[:len(whole)-1], "damaged": whole[:200] + string(^whole[200]&127) + whole[201:]} {
			sh.Write("bad.backup", text)
			wantMatch(t, sh.Expect(2, "restore", "bad.backup").Stderr, cause)
			wantMatch(t, user.expect(400, "POST /v1/restore", text, ""), "nothing has changed.*"+cause)
		}
		if models := sh.Status().Models; len(models) > 0 {
			t.Fatalf("a refused file has left %+v", models)
		}
		notes := sh.OK("restore", file).Stderr
		wantMatch(t, notes, "m/fixed is waiting, with its state, because it is pinned to node c, which is not in the cluster")
		wantMatch(t, notes, "m/far is placed afresh, not on node b")
		wantPlantRestored(t, sh, count)
		apiUser{t, user.url, token}.expect(200, "GET /v1/status", "", "")
		wantMatch(t, sh.OK("events", "m/sp").Stdout, `set .*20.*65`)
		wantMatch(t, sh.OK("diff", "m", "1").Stdout, `"gone"`)

		sh.OK("rollback", "m", "1")
		if now := sh.AwaitValue("m/gone", "samples", atLeast(0)).Float(); now < gone {
			t.Errorf("the state that was set aside has %v samples, and had %v", now, gone)
		}
		sh.OK("apply", writeModel(sh, "m", plantAgents("solo")...))
		wantEverySample(t, sh, "fixed", sh.Get("m/count")["value"].Float())
	})
	t.Run("three nodes, from copies", func(t *testing.T) {
		t.Parallel()
		sh := platformtest.New(t).StartCluster(3, "--strategy", "none")[2].Client
		var summary struct{ Models, Notes []string }
		noError(t, json.Unmarshal([]byte(sh.OK("restore", old.Path("without-c.backup"), "--json").Stdout), &summary))
		if notes := strings.Join(summary.Notes, "\n"); len(summary.Models) != 1 || strings.Contains(notes, "is waiting") {
			t.Errorf("got %+v", summary)
		}
		wantPlantRestored(t, sh, count)
		wantOn(t, sh, "m/far", "b")
		wantEverySample(t, sh, "fixed", sh.Get("m/count")["value"].Float())
	})
	t.Run("no majority", func(t *testing.T) {
		t.Parallel()
		wantMatch(t, old.For(t).Expect(1, "backup", file).Stderr, "majority")
		if old.Read("plant.backup") != whole {
			t.Error("a backup that has failed has replaced the good one")
		}
		if drafts, _ := filepath.Glob(old.Path(".backup-*")); len(drafts) > 0 {
			t.Errorf("it has left %v", drafts)
		}
	})
}

func TestARestoreLosesNoSampleOnItsWayToAnotherModel(t *testing.T) {
	t.Parallel()
	old := newNode(t, "old").Client
	old.OK("apply", writeModel(old, "m", `<agent name="count" class="expr" period="2"><input name="count" as="n"/><parameter name="value">n + 1</parameter></agent>`))
	old.OK("apply", writeModel(old, "office", `<agent name="audit" class="expr"><input name="m/count" as="n"/>
	  <input name="audit" attribute="last" as="before"/><input name="audit" attribute="skips" as="k"/>
	  <parameter name="last">n</parameter><parameter name="skips">before > 0 and n != before + 1 ? k + 1.0 : k</parameter></agent>`))
	old.AwaitValue("office/audit", "last", atLeast(50))
	old.OK("backup", "plant.backup")
	count := old.AwaitValue("m/count", "value", atLeast(0)).Float()

	sh := newNode(t, "new").Client
	sh.OK("restore", old.Path("plant.backup"))
	if got := sh.AwaitAttributes("office/audit", "last", atLeast(count+50)); got["skips"].Float() > 0 {
		t.Errorf("the reader has %v", got)
	}
}

func TestABackupOfTheFirstVersionStillRestores(t *testing.T) {
	t.Parallel()
	sh := newNode(t, "c").Client
	path, err := filepath.Abs(sampleBackup)
	noError(t, err)
	sh.OK("restore", path)
	wantPlantRestored(t, sh, 100)
	wantEverySample(t, sh, "fixed", sh.Get("m/count")["value"].Float())
}

func TestABackupMovesARunOntoACluster(t *testing.T) {
	t.Parallel()
	old := platformtest.New(t)
	run := old.Start("run", writeModel(old, "m", plantAgents("a")[0], runningSum("far", "count", "value", ""), runningSum("waits", "count", "value", `where="zone == 'north'"`)))
	count := old.AwaitValue("m/far", "last", atLeast(50)).Float()
	old.OK("backup", "run.backup")
	wantMatch(t, old.Expect(2, "restore", "run.backup").Stderr, "run on one machine")
	run.Stop()

	sh := platformtest.New(t)
	a := sh.StartNode("a", "--bootstrap")
	a.Client.AwaitNodes(1, 1)
	wantMatch(t, a.Client.OK("restore", old.Path("run.backup")).Stderr, "m/waits is waiting.*a does not match")
	if now := a.Client.AwaitValue("m/count", "value", atLeast(0)).Float(); now < count {
		t.Errorf("the count is back at %v, from %v", now, count)
	}
	wantEverySample(t, a.Client, "far", count+100)
	sh.StartNode("b", "--join", a.Bind, "--label", "zone=north")
	a.Client.AwaitAgent("m/waits", "to run", func(s managers.AgentStatus) bool { return s.Node == "b" })
	wantEverySample(t, a.Client, "waits", count+200)
}

func TestABackupHasTheMessagesThatWaitInOutboxes(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"cluster", "run"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			const sent, waiting = 400, 200
			in, out, old := mosquittotest.Start(t, "log_type debug"), mosquittotest.New(t, "log_type debug"), platformtest.New(t)
			model := writeModel(old, "m", fmt.Sprintf(`<agent name="in" class="mqtt.subscribe"><parameter name="broker">%s</parameter>
			  <parameter name="topic">in</parameter><parameter name="fields">n:int pad:string</parameter><parameter name="qos">1</parameter></agent>
			<agent name="out" class="mqtt.publish"><input name="in" attribute="pad"/><parameter name="broker">%s</parameter>
			  <parameter name="topic">out</parameter><parameter name="qos">1</parameter></agent>`, in.Address, out.Address), runningSum("sum", "in", "n", ""))
			var lose func()
			if source == "run" {
				run := old.Start("run", model, "--data-dir", "data")
				lose = func() { run.Stop() }
			} else {
				nodes := old.StartCluster(2, "--strategy", "none")
				old, lose = nodes[0].Client, func() { nodes[0].Kill(); nodes[1].Kill() }
				old.OK("apply", model)
				old.OK("move", "m/in", "b")
				old.OK("move", "m/out", "b")
			}
			random, n := rand.New(rand.NewPCG(1, 2)), 0
			publish := func(count int) {
				var readings []string
				for range count {
					pad := ""
					for range 20 {
						pad += fmt.Sprintf("%x", random.Uint64())
					}
					n++
					readings = append(readings, fmt.Sprintf(`{"n":%d,"pad":%q}`, n, pad))
				}
				in.Publish("in", readings...)
				in.AwaitLog("Received PUBACK", n)
			}
			in.AwaitSubscription("in")
			publish(sent)
			wantEverySample(t, old, "sum", sent)
			old.OK("hold", "m/in")
			publish(waiting)
			old.OK("backup", "first.backup") // its checkpoint moves the backlog to the outbox
			old.OK("backup", "plant.backup")
			lose()

			sh := newNode(t, "solo").Client
			sh.OK("restore", old.Path("plant.backup"))
			sh.OK("resume", "m/in")
			wantEverySample(t, sh, "sum", sent+waiting)
			out.Start()
			out.AwaitLog("Received PUBLISH", sent+waiting)
			if dropped := sh.Status().Agent("m/out").Dropped; dropped > 0 {
				t.Errorf("the sender has dropped %d messages", dropped)
			}
		})
	}
}
