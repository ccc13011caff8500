package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness"
	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/content"
)

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func summersModel(name string) string {
	return `<model name="` + name + `"><plugin path="summer"/>
	  <agent name="count" class="expr" period="20" container="a"><input name="count" as="n"/><parameter name="value">n + 1</parameter></agent>
	  <agent name="spare" class="expr" period="20" container="c"><input name="spare" as="n"/><parameter name="value">n + 1</parameter></agent>
	  <agent name="first" class="summer" container="a"><input name="count" as="n"/></agent>
	  <agent name="second" class="summer" container="b" on-failure="escalate"><input name="first" attribute="last" as="n"/></agent>
	</model>`
}

// TestApplySendsTablesAndPlugins has the nodes a and b, which accept plugins, and c, which does not.
func TestApplySendsTablesAndPlugins(t *testing.T) {
	t.Parallel()
	sh := platformtest.New(t)
	sh.Write("files/own.csv", "x,y\n0,7\n1,7\n")
	start := func(name string, flags ...string) *platformtest.Node {
		return sh.StartNode(name, append(flags, "--files", "files", fmt.Sprint("--accept-plugins=", name != "c"))...)
	}
	nodes := platformtest.FormCluster(3, start)
	c := nodes[2].Client
	program, err := os.ReadFile(platformtest.Build(t, "platform/testdata/summer"))
	harness.Must(t, err)
	build := func(edition string) string {
		text := string(program) + "\nedition " + edition
		sh.Write("work/summer", text)
		return content.Sum([]byte(text))
	}
	runs := func(t *testing.T, model, edition, hash string) {
		t.Helper()
		goal := c.For(t).Get(model + "/count")["value"].Float() + 3
		for _, agent := range []string{model + "/first", model + "/second"} {
			got := c.For(t).AwaitAttributes(agent, "last", func(v platformtest.Value) bool { return v.Float() >= goal })
			if last := got["last"].Float(); got["sum"].Float() != last*(last+1)/2 || got["edition"].String() != strconv.Quote(edition) {
				t.Fatalf("%s is not edition %s with an exact sum: %v", agent, edition, got)
			}
			c.For(t).AwaitAgent(agent, "its build", func(a managers.AgentStatus) bool { return a.Build == hash && a.State == "running" })
		}
	}

	t.Run("tables", func(t *testing.T) {
		c := c.For(t)
		lookup := func(name, path string) string {
			return fmt.Sprintf(`<agent name=%q class="lookup" period="20"><parameter name="path">%s</parameter></agent>`, name, path)
		}
		has := func(agent, attribute string, want float64) {
			t.Helper()
			c.AwaitValue("t/"+agent, attribute, func(v platformtest.Value) bool { return v.Float() == want })
		}
		sh.Write("work/t.xml", `<model name="t"><include>lib/more.xml</include>`+lookup("sent", "curve.csv")+lookup("own", "own.csv")+`
		  <agent name="limits" class="table"><input name="own"/><parameter name="path">limits.csv</parameter><parameter name="by">id</parameter></agent></model>`)
		sh.Write("work/lib/more.xml", "<model>"+lookup("included", "curve.csv")+"</model>")
		sh.Write("work/curve.csv", "x,y\n0,1\n1,1\n")
		sh.Write("work/lib/curve.csv", "x,y\n0,2\n1,2\n")
		sh.Write("work/limits.csv", "\ufeffid;limit\r\n7;70,5\r\n")
		c.OK("apply", "work/t.xml", "--dry-run")
		if stored, _ := filepath.Glob(sh.Path("data/*/content/*")); len(stored) > 0 {
			t.Errorf("a dry run has left %v", stored)
		}
		applied := c.OK("apply", "work/t.xml")
		wantIn(t, applied.Stdout, "+ table curve.csv\n+ table lib/curve.csv\n+ table limits.csv\n")
		if want := "the file own.csv is not sent; the model reads the one in the --files folder of node a or b or c\n"; applied.Stderr != want {
			t.Errorf("it notes %q, want %q", applied.Stderr, want)
		}
		has("sent", "value", 1)
		has("included", "value", 2)
		has("own", "value", 7)
		has("limits", "limit", 70.5)
		sh.Write("work/curve.csv", "x,y\n0,3\n1,3\n")
		wantIn(t, c.OK("apply", "work/t.xml").Stdout, "~ table curve.csv\n~ sent (restarted: its file has changed)\n", "0 added, 1 changed")
		for _, n := range nodes {
			n.Client.For(t).OK("move", "t/sent", n.Name)
		}
		c.OK("set", "t/included", "decimal=.")
		has("sent", "value", 3)
		has("included", "value", 2)
		sh.Write("work/limits.csv", "id,limit\n7,1\n7,2\n")
		wantIn(t, c.Expect(2, "apply", "work/t.xml").Stderr, "limits.csv: lines 2 and 3 have the same key")
		sh.Write("work/feed.xml", `<model name="feed"><agent name="r" class="csv.read" period="20"><parameter name="path">curve.csv</parameter></agent></model>`)
		wantIn(t, c.Expect(2, "apply", "work/feed.xml").Stderr, "copy it there")
	})

	sh.Write("work/m.xml", summersModel("m"))
	one := build("1")
	applied := c.OK("apply", "work/m.xml")
	wantIn(t, applied.Stdout, "+ plugin summer (build "+one[:12]+")")
	wantIn(t, applied.Stderr, "node c cannot run the agents of summer: it was not started with --accept-plugins")
	runs(t, "m", "1", one)
	wantIn(t, c.OK("apply", "work/m.xml").Stdout, "0 added, 0 changed")

	two := build("2")
	wantIn(t, c.OK("apply", "work/m.xml", "--dry-run").Stdout, "~ plugin summer (build "+one[:12]+" -> "+two[:12]+")", "2 changed")
	sh.Write("work/other.xml", summersModel("other"))
	c.OK("apply", "work/other.xml")
	runs(t, "other", "2", two)
	runs(t, "m", "1", one)
	c.OK("stop", "other")
	c.OK("apply", "work/m.xml")
	runs(t, "m", "2", two)
	wantIn(t, c.OK("diff", "m").Stderr, "the plugin summer is another build")
	c.OK("rollback", "m")
	runs(t, "m", "1", one)
	c.OK("rollback", "m")
	runs(t, "m", "2", two)
	wantIn(t, strings.Join(strings.Fields(c.OK("status").Stdout), " "), "m/summer "+two[:12]+" 2 a b")

	build("exits")
	wantIn(t, c.Expect(1, "apply", "work/m.xml").Stderr, "does not start on node a, so nothing has changed")
	build("3 fails second")
	sh.Write("work/m.xml", strings.ReplaceAll(summersModel("m"), "spare", "mistyped"))
	spared := c.Get("m/spare")["value"].Float()
	wantIn(t, c.Expect(1, "apply", "work/m.xml").Stderr, `on node b: agent "second" failed to start`, "the sensor is unknown", "the earlier build goes on")
	runs(t, "m", "2", two)
	if got := c.AwaitValue("m/spare", "value", platformtest.Value.Good).Float(); got < spared {
		t.Errorf("the agent that the change removed had counted to %v, and is back with %v", spared, got)
	}
	wantIn(t, c.OK("events", "m").Stdout, "took a change back", "plugin summer")
	sh.Write("work/m.xml", summersModel("m"))

	harness.Must(t, os.Remove(sh.Path("work/summer")))
	wantIn(t, c.OK("apply", "work/m.xml").Stderr, "the plugin summer keeps its build "+two[:12])
	nodes[1].Kill()
	harness.Must(t, os.Remove(sh.Path("data/b/content/"+two)))
	sh.Write("data/b/content/"+two, "damaged")
	start("b", "--join", nodes[0].Bind)
	runs(t, "m", "2", two)
	harness.Eventually(t, "only one build is left running", func() bool {
		running, _ := filepath.Glob(sh.Path("data/*/content/running-plugins/*/summer"))
		return len(running) == 2
	})

	build("retyped")
	wantIn(t, c.OK("apply", "work/m.xml").Stderr, `first: its state field "sum" has changed type`, `second: its state field "sum"`)
}

func TestApplySaysThatARunKeepsItsPlugins(t *testing.T) {
	sh := shellWith(t, `<model period="10"><plugin path="{PLUGIN}"/><agent name="total" class="sum"/></model>`)
	sh.Start("run", "m.xml")
	sh.AwaitValue("m/total", "steps", atLeast(1))
	wantIn(t, sh.OK("apply", "m.xml").Stderr, "was not sent, because a run keeps the builds that it started with")
}
