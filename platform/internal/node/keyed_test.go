package node_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/catalogue"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// A fleetAgent is an agent to try with and without a key. It reads the columns x and y of src.
type fleetAgent struct{ name, class, options, body, attribute string }

const inputX, inputY = `<input name="src" attribute="x" as="x"/>`, `<input name="src" attribute="y" as="y"/>`

var fleetAgents = []fleetAgent{
	{"smooth", "ewma", "", inputX, "value"},
	{"mean", "window", "", inputX + `<parameter name="span">40s</parameter>`, "mean"},
	{"hot", "threshold", "", inputX + `<parameter name="above">5</parameter><parameter name="for">20s</parameter>`, "event"},
	{"both", "expr", "", inputX + inputY + `<parameter name="value">x * 10 + y + dt</parameter>`, "value"},
	{"aged", "expr", "", inputX + `<input name="src" attribute="y" as="y" max-age="15s" fallback="-1"/><parameter name="value">x + y</parameter>`, "value"},
	{"change", "expr", "", inputX + `<input name="src" attribute="y" as="before" delay="true" initial="3"/><parameter name="value">x - before</parameter>`, "value"},
	{"count", "expr", "", inputX + `<input name="count" as="n" attribute="value"/><parameter name="value">n + 1 + 0 * x</parameter>`, "value"},
	{"shifted", "expr", "", inputX + `<input name="offset"/><parameter name="value">x + offset</parameter>`, "value"},
	{"joined", "expr", "", `<input name="smooth" attribute="value" as="a"/><input name="both" attribute="value" as="b"/><parameter name="value">a - b</parameter>`, "value"},
	{"unlucky", "flaky", `on-failure="resume"`, inputX + `<parameter name="every">4</parameter>`, "value"},
}

// These depend on when their instance was made or restarted, or on the timers of other keys, so they have no twin without a key.
var fleetExtras = []fleetAgent{
	{"silent", "watchdog", `keys="k0 absent"`, inputX + `<parameter name="after">30s</parameter>`, "silent"},
	{"timed", "expr", "", `<input name="smooth" attribute="value" as="a"/><input name="hot" attribute="active" as="b"/><parameter name="value">b ? a : -a</parameter>`, "value"},
	{"random", "noise", "", "", "value"},
	{"restarted", "flaky", `on-failure="restart"`, inputX + `<parameter name="every">5</parameter>`, "value"},
	{"stopped", "flaky", `on-failure="stop"`, inputX + `<parameter name="every">7</parameter>`, "value"},
}

const fleetKeys = 6

// fleetRows returns rows of a time, a key and two readings, of which one may be empty. With ties,
// rows share their times, and with them their timers.
func fleetRows(random *rand.Rand, ties bool) (rows []string) {
	at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range 150 {
		if gap := random.IntN(3); ties {
			at = at.Add(time.Duration(gap/2) * 10 * time.Second)
		} else {
			at = at.Add(time.Duration(gap+1) * time.Second)
		}
		key, cells := random.IntN(fleetKeys), []string{fmt.Sprint(random.IntN(10)), fmt.Sprint(random.IntN(10))}
		if empty := random.IntN(5); empty < 2 && i > 0 {
			cells[empty] = ""
		}
		rows = append(rows, fmt.Sprintf("%s,k%d,%s,%s", at.Format(time.RFC3339), key, cells[0], cells[1]))
	}
	return rows
}

// A fleet is one way to run some agents on some rows.
type fleet struct {
	agents []fleetAgent
	// options is empty for agents without a key, and prefix comes before their classes.
	options, prefix string
	isolate         func(string) int
}

// run returns the rows that each agent's sink has written.
func (f fleet) run(t *testing.T, classes *catalogue.Catalogue, rows []string) map[string][]string {
	dir := t.TempDir()
	model := `<model clock="virtual" duration="10m">
		<agent name="offset" class="constant"><parameter name="value">100</parameter></agent>
		<agent name="src" class="csv.read"><parameter name="path">in.csv</parameter><parameter name="time">time</parameter></agent>`
	for _, a := range f.agents {
		key, keyColumn := "", ""
		if f.options != "" {
			key, keyColumn = `<input name="src" as="id"/>`, fmt.Sprintf(`<input name=%q attribute="id" as="id"/>`, a.name)
		}
		model += fmt.Sprintf(`<agent name=%q class=%q %s %s>%s%s</agent>
			<agent name="%[1]s-out" class="csv.write"><input name=%[1]q attribute=%[7]q as="v"/>%s<parameter name="path">%[1]s.csv</parameter></agent>`,
			a.name, f.prefix+a.class, a.options, f.options, key, a.body, a.attribute, keyColumn)
	}
	for name, text := range map[string]string{"m.xml": model + "</model>", "in.csv": "time,id,x,y\n" + strings.Join(rows, "\n")} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	runToEnd(t, node.Config{Classes: classes, Isolate: f.isolate}, filepath.Join(dir, "m.xml"), 0)
	written := map[string][]string{}
	for _, a := range f.agents {
		written[a.name] = strings.Fields(string(must(os.ReadFile(filepath.Join(dir, a.name+".csv")))(t)))[1:]
	}
	return written
}

func TestEachKeyBehavesLikeAnAgentOfItsOwn(t *testing.T) {
	classes := newClasses(t)
	for seed := range seeds(5) {
		rows := fleetRows(rand.New(rand.NewPCG(seed, 3)), false)
		together := fleet{agents: fleetAgents, options: `key="id"`}.run(t, classes, rows)
		for k := range fleetKeys {
			key := fmt.Sprint(",k", k)
			own := slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return !strings.Contains(row, key) })
			alone := fleet{agents: fleetAgents}.run(t, classes, own)
			for _, a := range fleetAgents {
				var got []string
				for _, row := range together[a.name] {
					if rest, mine := strings.CutSuffix(row, key); mine {
						got = append(got, rest)
					}
				}
				if len(got) == 0 && a.name != "hot" {
					t.Fatalf("%s wrote nothing for %s", a.name, key)
				}
				sameText(t, fmt.Sprintf("seed %d, %s%s", seed, a.name, key), strings.Join(got, "\n"), strings.Join(alone[a.name], "\n"))
			}
		}
	}
}

func TestKeyedOutputDependsOnNeitherShardsNorLanes(t *testing.T) {
	classes, all := newClasses(t), slices.Concat(fleetAgents, fleetExtras)
	for seed := range seeds(6) {
		random := rand.New(rand.NewPCG(seed, 4))
		rows, options := fleetRows(random, true), `key="id" `+[]string{`max-keys="5"`, `idle="40s"`, ""}[seed%3]
		want := fleet{agents: all, options: options, isolate: oneLane}.run(t, classes, rows)
		for way, f := range map[string]fleet{
			"in a lane for each agent":         {isolate: func(string) int { return random.IntN(1000) }},
			"in a plugin":                      {prefix: inPlugin},
			"in one shard":                     {options: ` shards="1"`},
			"in four shards":                   {options: ` shards="4"`},
			"in three shards, split at random": {options: ` shards="3"`, isolate: func(string) int { return random.IntN(3) }},
			"in two shards in a plugin":        {options: ` shards="2"`, prefix: inPlugin},
		} {
			f.agents, f.options = all, options+f.options
			for name, got := range f.run(t, classes, rows) {
				sameText(t, fmt.Sprintf("seed %d, %s %s", seed, name, way), strings.Join(got, "\n"), strings.Join(want[name], "\n"))
			}
		}
		if len(want["silent"]) < fleetKeys || !strings.Contains(strings.Join(want["silent"], " "), "true,absent") {
			t.Errorf("the watchdogs wrote only %q", want["silent"])
		}
	}
}
