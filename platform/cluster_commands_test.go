package main_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

func TestClusterCommands(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct {
		name string
		test func(*testing.T, *site)
	}{
		{"apply", applyChangesWhatDiffers},
		{"failed start", startErrorIsNotRepeated},
		{"wrong model", wrongModelChangesNothing},
		{"plan", planChangesNothing},
		{"placement", agentsGoWhereTheyCan},
		{"hidden class", builtinClassNeverStandsIn},
		{"set with the key", setCannotBringTheKeyIn},
		{"from any node", anyNodeAnswers},
		{"move", watchFollowsMove},
		{"drain", drainEmptiesNode},
		{"trace", traceShowsConversation},
		{"send", sendReachesPlugin},
		{"other models", inputsFromAnotherModel},
		{"run", runOnCluster},
		{"run with watch", func(t *testing.T, s *site) { savesAreApplied(t, use(t, s.b), "--addr", s.b.HTTP) }},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, s) })
	}
}

func sumAgent(name, attributes string, tag int) string {
	return fmt.Sprintf(`<agent name=%q class="sum" period="10ms" %s><parameter name="tag">%d</parameter></agent>`, name, attributes, tag)
}

func applyChangesWhatDiffers(t *testing.T, s *site) {
	sh := use(t, s.b)
	first := []string{sumAgent("same", "", 1), sumAgent("tuned", "", 1), sumAgent("old", "", 1)}
	wantMatch(t, sh.OK("apply", "--dry-run", writeModel(sh, "m", first...)).Stdout, `^\+ same on [abc]$`)
	if models := sh.Status().Models; len(models) > 0 {
		t.Fatalf("a dry run has deployed %+v", models)
	}
	wantMatch(t, deploy(t, sh, "m", first...).Stdout, `^m: 3 added, 0 changed, 0 removed$`)
	had, before := sh.AwaitValue("m/tuned", "steps", atLeast(5)).Float(), sh.Status()
	wantMatch(t, sh.OK("apply", "m.xml").Stdout, `\Am: 0 added, 0 changed, 0 removed$`)

	writeModel(sh, "m", first[0], sumAgent("tuned", "", 2), sumAgent("new", "", 1))
	const diff = `\A\+ new on [abc]\n~ tuned \(restarted: its parameters have changed\)\n    tag: 1 -> 2\n- old\n.*set aside the state of old.*\nm: 1 added, 1 changed, 1 removed`
	wantMatch(t, sh.OK("apply", "m.xml", "--dry-run").Stdout, diff+` \(a dry run`)
	if got, want := sh.Status().Models[0].Version, before.Models[0].Version; got != want {
		t.Errorf("the version has gone from %d to %d with no change", want, got)
	}
	wantMatch(t, sh.OK("apply", "m.xml").Stdout, diff+`$`)
	sh.AwaitValue("m/tuned", "tag", equals("2"))
	wantSumKept(t, sh, "m/tuned", had)
	if same := awaitSteps(sh, "m/same", 2); same.Epoch != before.Agent("m/same").Epoch || sh.Get("m/same")["from"].Float() != 0 {
		t.Errorf("an agent that did not differ was started again: %+v", same)
	}
	wantMatch(t, sh.Expect(2, "get", "m/old").Stderr, `"old"`)

	sh.OK("stop", "m")
	wantMatch(t, sh.Expect(2, "stop", "m").Stderr, `"m"`)
	sh.OK("apply", "m.xml")
	if from := sh.AwaitValue("m/tuned", "from", atLeast(0)); from.Float() != 0 {
		t.Errorf("a stopped model has kept %v steps", from)
	}
}

func startErrorIsNotRepeated(t *testing.T, s *site) {
	sh := use(t, s.a)
	deploy(t, sh, "m", counting)
	sh.Write("files/a/blocked", "a file, where the sink needs a folder")
	writeModel(sh, "m", counting, `<agent name="log" class="csv.write" container="a"><input name="total"/><parameter name="path">blocked/log.csv</parameter></agent>`)
	wantMatch(t, sh.Expect(2, "apply", "m.xml").Stderr, `agent "log" cannot run on node a, so nothing has changed: .*blocked`)
	writeModel(sh, "m", counting, `<agent name="log" class="sum" period="10ms"><parameter name="blocker">`+sh.Path("files/a/blocked")+`</parameter></agent>`)
	wantMatch(t, sh.Expect(1, "apply", "m.xml").Stderr, `agent "log" failed to start`)
	platformtest.Eventually(t, "a note on the failed agent", func() bool {
		return strings.Contains(sh.OK("apply", "m.xml").Stderr, `agent "log" has failed: `)
	})
	noError(t, os.Remove(sh.Path("files/a/blocked")))
	awaitSteps(sh, "m/log", 1)
	if r := sh.OK("apply", "m.xml"); r.Stderr != "" {
		t.Errorf("once the agent runs, apply says %q", r.Stderr)
	}
}

func wrongModelChangesNothing(t *testing.T, s *site) {
	sh := use(t, s.c)
	deploy(t, sh, "m", counting)
	version := sh.Status().Models[0].Version
	for pattern, element := range map[string]string{
		`.*"nothing"`:            `<agent name="x" class="nothing" period="1s"/>`,
		`.*"nobody"`:             `<agent name="x" class="sum"><input name="nobody"/></agent>`,
		`.*no node can run`:      sumAgent("x", `where='zone == "z"'`, 1),
		`.*has no class meter`:   `<agent name="x" class="meter" period="1s" container="a"/>`,
		`.*absent\.csv.*--files`: `<agent name="x" class="csv.read"><parameter name="path">absent.csv</parameter></agent>`,
		`.*still open`:           `<agent name="x" class="sum"></agnet>`,
	} {
		wantMatch(t, sh.Expect(2, "apply", writeModel(sh, "m", counting, element)).Stderr, `^(platform: )?m\.xml:4:\d+: `+pattern)
	}
	if m := sh.Status().Models[0]; m.Version != version || len(m.Agents) != 2 {
		t.Errorf("wrong models have changed version %d into %+v", version, m)
	}
	awaitSteps(sh, "m/total", 2)
}

func agentsGoWhereTheyCan(t *testing.T, s *site) {
	sh := use(t, s.a)
	sh.Write("files/b/log.csv", "level\n"+strings.Repeat("7\n", 10_000))
	applied := deploy(t, sh, "m",
		`<agent name="meter" class="meter" period="10ms"/>`,
		`<agent name="log" class="csv.read" period="50ms"><parameter name="path">log.csv</parameter></agent>`,
		sumAgent("zoned", `where='zone == "c"'`, 1), sumAgent("away", `container="z"`, 1))
	wantMatch(t, applied.Stderr, `"away" waits for node z`)
	wantOn(t, sh, "m/meter", "c")
	wantOn(t, sh, "m/zoned", "c")
	wantOn(t, sh, "m/log", "b")
	sh.AwaitValue("m/log", "level", atLeast(7))
	wantMatch(t, sh.OK("status").Stdout, `^m/away: .*waits for node z`)
	for agent, why := range map[string]string{"meter": "has no class meter", "log": "has no file log.csv", "zoned": "does not match", "away": "pinned"} {
		wantMatch(t, sh.Expect(2, "move", "m/"+agent, "a").Stderr, why)
	}
	wantMatch(t, sh.Expect(2, "move", "m/zoned", "z").Stderr, "not in the cluster")
}

func builtinClassNeverStandsIn(t *testing.T, s *site) {
	sh := use(t, s.a)
	deploy(t, sh, "m", `<agent name="own" class="fft" period="10ms"/>`)
	wantOn(t, sh, "m/own", "c")
	awaitSteps(sh, "m/own", 1)
	wantMatch(t, sh.Expect(2, "move", "m/own", "a").Stderr, "has another class in place of your own fft")
	wantMatch(t, use(t, s.c).OK("apply", "m.xml").Stdout, `0 added, 0 changed`)
}

func setCannotBringTheKeyIn(t *testing.T, s *site) {
	sh := use(t, s.a)
	deploy(t, sh, "m", `<agent name="one" class="constant" period="1s"><parameter name="value">1</parameter></agent>`,
		`<agent name="x" class="expr" key="id"><input name="one" as="id"/><input name="one"/><parameter name="value">one</parameter></agent>`)
	wantMatch(t, sh.Expect(2, "set", "m/x", "value=one+id").Stderr, `to begin using the key "id", change the model's file`)
}

func anyNodeAnswers(t *testing.T, s *site) {
	deploy(t, use(t, s.a), "m", sumAgent("x", `container="b"`, 0))
	nodes := []*platformtest.Node{s.a, s.b, s.c}
	for i, n := range nodes {
		sh, next := use(t, n), use(t, nodes[(i+1)%len(nodes)])
		wantMatch(t, sh.OK("status").Stdout, `(?s)^c +alive +(voter|leader)( +\S+){4} +zone=c$.*^m/x +sum +b +running`)
		sh.OK("set", "m/x", fmt.Sprint("tag=", i+1))
		next.AwaitValue("m/x", "tag", equals(fmt.Sprint(i+1)))
		sh.OK("hold", "m/x")
		held := next.Status().Agent("m/x")
		watch := sh.Start("watch", "m")
		watch.Await(fmt.Sprint("tag=", i+1))
		if now := sh.Status().Agent("m/x"); held.State != "holding" || now.Steps != held.Steps {
			t.Errorf("after a hold through node %s the agent was %+v, and then %+v", n.Name, held, now)
		}
		next.OK("resume", "m")
		awaitSteps(sh, "m/x", 2)
		watch.Stop()
		wantMatch(t, sh.Expect(2, "set", "m/x", "tag=many").Stderr, "many")
	}
}

func watchFollowsMove(t *testing.T, s *site) {
	sh := use(t, s.a)
	deploy(t, sh, "m", counting)
	sh.OK("move", "m/total", "b")
	sh.AwaitValue("m/total", "sum", atLeast(1))
	watch := sh.Start("watch", "m/total", "--json")
	watch.Await("sum")
	for _, node := range []string{"c", "a", "b"} {
		before := sh.Get("m/total")
		sh.OK("move", "m/total", node)
		wantOn(t, sh, "m/total", node)
		pid := sh.AwaitValue("m/total", "pid", func(v platformtest.Value) bool { return v.String() != before["pid"].String() })
		wantSumKept(t, sh, "m/total", before["steps"].Float())
		watch.Await(`"steps":{"value":` + fmt.Sprint(sh.Get("m/total")["steps"].Float()+10) + ",")
		watch.Await(`"pid":{"value":` + pid.String())
	}
	var sums []float64
	for line := range strings.Lines(watch.Stop().Stdout) {
		var sample platformtest.Attributes
		noError(t, json.Unmarshal([]byte(line), &sample))
		sums = append(sums, sample["sum"].Float())
	}
	if !slices.IsSorted(sums) {
		t.Errorf("the watch went back in time: %v", sums)
	}
	sh.OK("hold", "m/one")
	sh.AwaitStatus("each sample to be added once", func(s platformtest.Status) bool {
		return sh.Get("m/total")["sum"].Float() == float64(s.Agent("m/one").Steps)
	})
}

func drainEmptiesNode(t *testing.T, s *site) {
	sh := use(t, s.c)
	deploy(t, sh, "m", counting)
	sh.OK("move", "m/total", "a")
	had := sh.AwaitValue("m/total", "steps", atLeast(5)).Float()
	wantMatch(t, sh.OK("drain", "a").Stderr, "m/one stays on node a: it is pinned")
	if status := sh.Status(); status.Node("a").State != "draining" || status.Agent("m/total").Node == "a" {
		t.Errorf("after a drain of node a: %+v", status)
	}
	sh.AwaitValue("m/total", "from", atLeast(had))
	wantMatch(t, sh.Expect(2, "move", "m/total", "a").Stderr, "draining")
	sh.OK("drain", "a", "--undo")
	sh.OK("move", "m/total", "a")
	wantOn(t, sh, "m/total", "a")
	wantMatch(t, sh.Expect(2, "drain", "z").Stderr, `no node "z"`)
	wantMatch(t, sh.Expect(2, "remove", "a").Stderr, "is alive")
}

func traceShowsConversation(t *testing.T, s *site) {
	sh := use(t, s.b)
	deploy(t, sh, "traced", counting)
	follower := use(t, s.c).Start("trace", "--follow")
	follower.Await("(deploy :model traced")
	sh.OK("hold", "traced")
	follower.Await("(hold :model traced)")
	wantMatch(t, follower.Stop().Stdout, `^\(request :sender \(agent-identifier :name \S+\) .*\(hold :model traced\).* :ontology management :protocol fipa-request`)
	var conversation string
	var said []string
	for line := range strings.Lines(use(t, s.a).OK("trace", "--json").Stdout) {
		var m managers.Traced
		noError(t, json.Unmarshal([]byte(line), &m))
		if conversation == "" && m.Content == "(hold :model traced)" {
			conversation = m.ConversationID
		}
		if m.ConversationID == conversation {
			said = append(said, string(m.Performative))
		}
	}
	if slices.Sort(said); !slices.Equal(said, []string{"agree", "inform", "request"}) {
		t.Errorf("the conversation about the hold was %q", said)
	}
}

func sendReachesPlugin(t *testing.T, s *site) {
	sh := use(t, s.a)
	deploy(t, sh, "m", counting, `<agent name="meter" class="meter" period="10ms"/>`)
	wantMatch(t, sh.OK("send", "m/meter", "--ontology", "maintenance", "wax").Stdout, `^\(inform .*"sealed with wax" :ontology maintenance`)
	sh.AwaitValue("m/meter", "value", equals(`"wax"`))
	wantMatch(t, sh.Expect(1, "send", "m/meter", "--ontology", "cooking", "salt").Stdout, `^\(not-understood .*it has maintenance`)
	wantMatch(t, sh.Expect(1, "send", "m/one", "--ontology", "maintenance", "wax").Stdout, `^\(not-understood `)
	sh.Expect(2, "send", "m/nobody", "--ontology", "maintenance", "wax")
}

func inputsFromAnotherModel(t *testing.T, s *site) {
	sh := use(t, s.c)
	reader := func(node string) string {
		return fmt.Sprintf(`<agent name="on-%s" class="expr" period="10ms" container=%[1]q>
			<input name="plant/boiler" as="x"/><parameter name="value">2 * x</parameter></agent>`, node)
	}
	deploy(t, sh, "office", reader("a"), reader("b"))
	for _, value := range []int{21, 4} {
		deploy(t, sh, "plant", fmt.Sprintf(`<agent name="boiler" class="expr" period="10ms" container="a"><parameter name="value">%d</parameter></agent>`, value))
		for _, target := range []string{"office/on-a", "office/on-b"} {
			sh.AwaitValue(target, "value", func(v platformtest.Value) bool { return v.Good() && v.Float() == float64(2*value) })
		}
		sh.OK("stop", "plant")
		sh.AwaitValue("office/on-a", "value", platformtest.Value.Stale)
		sh.AwaitValue("office/on-b", "value", platformtest.Value.Stale)
	}
}

func runOnCluster(t *testing.T, s *site) {
	sh := use(t, s.b)
	writeModel(sh, "m", counting, strings.Replace(sumSink, "<agent ", `<agent container="c" `, 1))
	wantMatch(t, sh.OK("run", "m.xml", "--addr", s.b.HTTP, "--virtual", "--for", "10s").Stderr, "^m: 3000 steps")
	if rows := numbers(t, sh, "files/c/out.csv"); len(rows) != 1000 || rows[999][0] != 1000 {
		t.Errorf("the run wrote %d rows, want 1000 that end in that sum", len(rows))
	}
	run := sh.Start("run", "m.xml", "--addr", s.b.HTTP)
	awaitSteps(sh, "m/out", 2)
	wantMatch(t, sh.Expect(2, "run", "m.xml", "--addr", s.c.HTTP).Stderr, "running already")
	if run.Stop(); len(sh.Status().Models) > 0 {
		t.Error("an interrupted run has left its model behind")
	}
}
