package node_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

func (r *rig) rollBack(revision int) *managers.Change {
	r.Helper()
	return must(r.Rollback(r.Context(), "m", node.RollbackOptions{Revision: revision}))(r.T)
}

func TestARollbackUndoesNoChangeThatItsCallerHasNotSeen(t *testing.T) {
	t.Parallel()
	valued := func(value int) string {
		return model(fmt.Sprintf(`<agent name="limit" class="constant"><parameter name="value">%d</parameter></agent>`, value), `<agent name="tick" class="sine" period="1s"/>`)
	}
	r := start(t, node.Config{DataDir: t.TempDir()}, valued(1))
	preview := func() uint64 {
		return must(r.Rollback(r.Context(), "m", node.RollbackOptions{Revision: 1, DryRun: true}))(t).Version
	}
	stop := func() { must(r.Stop(r.Context(), "m"))(t) }
	for _, c := range []struct {
		what              string
		before, meanwhile func()
	}{
		{"an apply", func() { r.submit(valued(2)) }, func() { r.submit(valued(3)) }},
		{"a set", func() { r.submit(valued(2)) }, func() { r.set("limit", "value", "4") }},
		{"a stop", func() {}, stop},
		{"a start", stop, func() { r.submit(valued(5)) }},
		{"a start and a stop", stop, func() { r.submit(valued(6)); stop() }},
	} {
		c.before()
		seen := preview()
		c.meanwhile()
		if _, err := r.Rollback(r.Context(), "m", node.RollbackOptions{Revision: 1, Base: seen}); managers.FaultOf(err) != managers.Outdated {
			t.Fatalf("after %s, the rollback gives %v", c.what, err)
		}
		must(r.Rollback(r.Context(), "m", node.RollbackOptions{Revision: 1, Base: preview()}))(t)
	}
}

func (r *rig) submit(text string) *managers.Change {
	r.Helper()
	return must(r.Apply(r.Context(), &node.Submission{Path: "m.xml", Files: map[string][]byte{"m.xml": []byte(text)}}))(r.T)
}

func (r *rig) wantNoLoss(names ...string) {
	r.Helper()
	for _, name := range names {
		if a := r.agent(name); a.Dropped+a.Missed+a.Skipped > 0 {
			r.Errorf("%s has dropped %d samples, skipped %d and missed %d ticks", name, a.Dropped, a.Skipped, a.Missed)
		}
	}
}

// renamedDeal is [dealt] with a number after each name, and a sum in a plugin. It renames the edition before.
func renamedDeal(edition int, options string) string {
	text := strings.Replace(dealt(options), `class="sum"`, `class="plugin.sum"`, 1)
	for _, name := range []string{"deal", "each", "total"} {
		text = strings.ReplaceAll(text, fmt.Sprintf("agent name=%q", name), fmt.Sprintf(`agent name="%s%d" was="%[1]s%[3]d"`, name, edition, edition-1))
		text = strings.ReplaceAll(text, fmt.Sprintf("input name=%q", name), fmt.Sprintf(`input name="%s%d"`, name, edition))
	}
	return text
}

func TestRenamesAndRollbacksKeepKeysWhateverTheShards(t *testing.T) {
	r, shards := start(t, node.Config{}, renamedDeal(0, "")), []string{"", `shards="2"`, `shards="2"`, `shards="3"`, ""}
	for edition := 1; edition < len(shards); edition++ {
		r.steps(fmt.Sprint("total", edition-1), 20)
		if change := r.submit(renamedDeal(edition, shards[edition])); len(change.Renamed) != 3 || len(change.SetAside)+len(change.Notes) > 0 {
			t.Fatalf("edition %d gives %+v", edition, change)
		}
	}
	for _, edition := range []int{1, 0, 3} {
		before := slices.Clone(r.Status(t.Context()).Models[0].Agents)
		r.steps(before[len(before)-1].Name, 20)
		if change := r.submit(model(`<agent name="other" class="sine" period="10"/>`)); len(change.SetAside) != 3 {
			t.Fatalf("the mistake gives %+v", change)
		}
		r.steps("other", 5)
		if change := r.rollBack(edition + 1); len(change.Restored) != 3 || len(change.Notes) > 0 {
			t.Fatalf("the rollback to edition %d gives %+v", edition, change)
		}
	}
	r.steps("total3", 20)
	r.exactSum("total3")
	r.wantNoLoss("deal3", "each3", "total3")
	if v := r.values("total3"); v["last"] < 160 {
		t.Errorf("the sum has started afresh: %v", v)
	}
}

const undoCounter = `<agent name="count" class="expr" period="1" max-lag="1m"><input name="count" as="n"/><parameter name="value">n + 1</parameter></agent>`

func TestAnAgentThatComesBackReadsOnFromThen(t *testing.T) {
	const total = `<agent name="total" class="sum"><input name="count"/></agent><agent name="copy" class="sum"><input name="total" attribute="last"/></agent>`
	r := start(t, node.Config{}, model(undoCounter+total))
	must(r.Set(t.Context(), "m", "total", []agents.Param{{Name: "work", Value: "1us"}}))(t)
	r.steps("total", 100)
	r.submit(model(undoCounter + strings.Replace(total, `class="sum"`, `class="plugin.sum"`, 1)))
	r.steps("total", 20)
	had := r.values("count")["value"]
	change := r.rollBack(0)
	r.steps("copy", 20)
	r.wantNoLoss("total", "copy")
	if a := r.agent("total"); a.Steps < 100 || float64(a.Steps) > r.values("count")["value"]-15 || !slices.Equal(change.Restored, []string{"total"}) {
		t.Errorf("at %v the rollback gives %+v, and the agent is %+v", had, change, a)
	}
	if d := must(r.Deployment("m"))(t); len(d.Settings) != 1 {
		t.Errorf("the settings are %+v", d.Settings)
	}
}

func TestAResumedRunFollowsWas(t *testing.T) {
	const component = `<component name="c"><port name="in"/><agent name=%s class="sum"><input name="in"/></agent></component>`
	text := func(agent, use string) string {
		return model(undoCounter + fmt.Sprintf(component, agent) + fmt.Sprintf(`<use name=%s component="c"><input name="count" as="in"/></use>`, use))
	}
	config := node.Config{DataDir: t.TempDir()}
	for _, run := range []struct{ agent, use, name string }{
		{`"a"`, `"u"`, "u.a"}, {`"b" was="a"`, `"u"`, "u.b"}, {`"b" was="a"`, `"v" was="u"`, "v.b"}, {`"b" was="a"`, `"v" was="u"`, "v.b"},
		{`"a" was="b"`, `"w" was="v"`, "w.a"},
	} {
		t.Run(run.name, func(t *testing.T) {
			r := start(t, config, text(run.agent, run.use))
			if run.name == "u.a" {
				must(r.Set(t.Context(), "m", "u.a", []agents.Param{{Name: "work", Value: "1us"}}))(t)
			}
			r.steps(run.name, 20)
			r.exactSum(run.name)
			if d := must(r.Deployment("m"))(t); len(d.Settings) != 1 || d.Settings[0].Agent != run.name {
				t.Errorf("the settings are %+v", d.Settings)
			}
		})
	}
}

// marked is an agent that keeps the first mark that it was given, and so tells which state it has.
func marked(name, was string, mark int) string {
	if was != "" {
		was = fmt.Sprintf("was=%q", was)
	}
	return fmt.Sprintf(`<agent name=%[1]q %[2]s class="expr" period="5"><input name=%[1]q attribute="mark" as="m"/>
	  <parameter name="mark">m == 0 ? %[3]d.0 : m</parameter></agent>`, name, was, mark)
}

func (r *rig) wantMark(name string, mark float64) {
	r.Helper()
	r.steps(name, 2)
	if got := r.values(name)["mark"]; got != mark {
		r.Fatalf("%s has the state with the mark %v, want %v", name, got, mark)
	}
}

func TestUndoOutlastsTheProcessOfARun(t *testing.T) {
	t.Parallel()
	config := node.Config{DataDir: t.TempDir()}
	process := func(name, agents string, then func(*rig)) {
		if !t.Run(name, func(t *testing.T) { then(start(t, config, model(agents))) }) {
			t.FailNow()
		}
	}
	process("a mistyped name", marked("hours", "", 1), func(r *rig) {
		r.wantMark("hours", 1)
		r.submit(model(marked("huors", "", 2)))
		r.wantMark("huors", 2)
		if change := r.submit(model(marked("hours", "", 3))); !strings.Contains(strings.Join(change.Notes, "\n"), "earlier state of theirs is set aside: hours") {
			r.Errorf("the correction gives %+v", change)
		}
		r.wantMark("hours", 3)
	})
	process("a rollback after a restart", marked("hours", "", 3), func(r *rig) {
		r.wantMark("hours", 3)
		r.rollBack(1)
		r.wantMark("hours", 1)
	})
	process("a mistyped class", `<agent name="hours" class="sine" period="5"/>`, func(r *rig) { r.steps("hours", 2) })
	process("its correction", marked("hours", "", 4), func(r *rig) { r.wantMark("hours", 1) })
	process("a stop", marked("hours", "", 5), func(r *rig) {
		r.wantMark("hours", 1)
		must(r.Stop(r.Context(), "m"))(r.T)
	})
	process("a rollback of the stop", marked("hours", "", 6), func(r *rig) {
		r.wantMark("hours", 6)
		r.rollBack(0)
		r.wantMark("hours", 1)
	})
	process("the run goes on", marked("hours", "", 7), func(r *rig) { r.wantMark("hours", 1) })
}

func TestARunThatFailsToStartLeavesEachAgentItsState(t *testing.T) {
	t.Parallel()
	config, both := node.Config{DataDir: t.TempDir()}, model(marked("a", "", 1)+marked("b", "", 2))
	var swapped *spec.Model
	check := func(t *testing.T) {
		r := start(t, config, both)
		r.wantMark("a", 1)
		r.wantMark("b", 2)
		swapped = r.check(model(marked("a", "b", 3) + marked("b", "a", 3) + fmt.Sprintf(
			`<agent name="log" class="csv.write"><input name="a" attribute="mark"/><parameter name="path">%s</parameter></agent>`, filepath.Join(os.Args[0], "log.csv"))))
	}
	t.Run("before", check)
	n := must(node.Open(node.Config{Name: "here", DataDir: config.DataDir, Classes: newClasses(t), Log: logger(t)}))(t)
	if _, err := n.Run(t.Context(), swapped, nil, 0); err == nil || !strings.Contains(err.Error(), "failed to start") {
		t.Errorf("the start gives %v", err)
	}
	if err := n.Close(); err != nil {
		t.Fatal(err)
	}
	t.Run("after", check)
}

func TestItsOwnNameInWasGivesAnAgentBackItsState(t *testing.T) {
	t.Parallel()
	r := start(t, node.Config{}, model(marked("hours", "", 1)))
	r.wantMark("hours", 1)
	r.submit(model(marked("huors", "", 2) + marked("later", "", 2)))
	r.wantMark("later", 2)
	r.submit(model(marked("hours", "", 3) + marked("later", "", 3)))
	r.wantMark("hours", 3)
	for mark := 4; mark <= 5; mark++ { // it acts once
		r.submit(model(marked("hours", "hours", mark) + marked("later", "", mark)))
		r.wantMark("hours", 1)
		r.wantMark("later", 2)
	}
}
